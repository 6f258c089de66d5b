#include "base/config/value.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"

typedef struct origin_texts {
    atomic_size_t references;
    char *file, *directory;
} origin_texts;

static bool copy_text(char **to, const char *from)
{
    *to = from ? strdup(from) : NULL;
    return *to || !from;
}

value *value_new_beside(const value *other, value_type type, const char *text)
{
    value *v = malloc(sizeof *v);
    if (!v)
        return NULL;
    *v = (value){.type = type,
                 .file = other->file,
                 .line = other->line,
                 .directory = other->directory,
                 .texts = other->texts};
    atomic_fetch_add(&v->texts->references, 1);
    if (copy_text(&v->text, text))
        return v;
    value_free(v);
    return NULL;
}

static void release_texts(origin_texts *texts)
{
    if (atomic_fetch_sub(&texts->references, 1) > 1)
        return;
    free(texts->file);
    free(texts->directory);
    free(texts);
}

value *value_new(value_type type, const char *text, value_origin origin)
{
    value *v = malloc(sizeof *v);
    origin_texts *texts = calloc(1, sizeof *texts);
    if (!v || !texts) {
        free(v);
        free(texts);
        return NULL;
    }
    texts->references = 1;
    *v = (value){.type = type, .line = origin.line, .texts = texts};
    if (!copy_text(&v->text, text) || !copy_text(&texts->file, origin.file) ||
        !copy_text(&texts->directory, origin.directory)) {
        value_free(v);
        return NULL;
    }
    v->file = texts->file;
    v->directory = texts->directory;
    return v;
}

void value_free(value *v)
{
    if (!v)
        return;
    for (size_t i = 0; i < v->count; i++)
        value_free(v->items[i]);
    free(v->items);
    free(v->key);
    free(v->text);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer cannot count references */
    release_texts(v->texts);
    free(v);
}

static size_t position_of(const value *map, const char *key)
{
    size_t at = 0;
    while (at < map->count && strcmp(map->items[at]->key, key) != 0)
        at++;
    return at;
}

static bool make_room(value *parent)
{
    bool full = (parent->count & (parent->count - 1)) == 0; /* capacities are powers of two */
    if (!full)
        return true;
    value **items = realloc(parent->items, (parent->count ? 2 * parent->count : 1) * sizeof *items);
    if (items)
        parent->items = items;
    return items != NULL;
}

bool value_append(value *parent, const char *key, value *item)
{
    if (!item || !copy_text(&item->key, key) || !make_room(parent)) {
        value_free(item);
        return false;
    }
    parent->items[parent->count++] = item;
    item->parent = parent;
    return true;
}

bool value_put(value *parent, const char *key, value *item)
{
    size_t at = key ? position_of(parent, key) : parent->count;
    if (!value_append(parent, key, item))
        return false;
    if (at < parent->count - 1) {
        value_free(parent->items[at]);
        parent->items[at] = item;
        parent->count--;
    }
    return true;
}

value *value_copy(const value *v)
{
    value *copy = value_new_beside(v, v->type, v->text);
    if (!copy)
        return NULL;
    copy->quoted = v->quoted;
    copy->set_later = v->set_later;
    for (size_t i = 0; i < v->count; i++) {
        if (!value_append(copy, v->items[i]->key, value_copy(v->items[i]))) {
            value_free(copy);
            return NULL;
        }
    }
    return copy;
}

const value *value_get_written(const value *map, const char *key)
{
    if (!map || map->type != VALUE_MAP)
        return NULL;
    size_t at = position_of(map, key);
    return at < map->count ? map->items[at] : NULL;
}

const value *value_get(const value *map, const char *key)
{
    const value *item = value_get_written(map, key);
    return item && item->type != VALUE_NULL ? item : NULL;
}

bool value_is(const value *v, const char *word)
{
    return v && v->type == VALUE_TEXT && strcasecmp(v->text, word) == 0;
}

size_t value_list_count(const value *v)
{
    if (!v)
        return 0;
    return v->type == VALUE_LIST ? v->count : 1;
}

const value *value_list_at(const value *v, size_t index)
{
    return v->type == VALUE_LIST ? v->items[index] : v;
}

char *value_path(const value *v)
{
    const char *home = getenv("HOME");
    buffer path = {0};
    if (v->text[0] == '/' || !v->directory)
        buffer_printf(&path, "%s", v->text);
    else if (home && strncmp(v->text, "~/", 2) == 0)
        buffer_printf(&path, "%s%s", home, v->text + 1);
    else
        buffer_printf(&path, "%s/%s", v->directory, v->text);
    return (char *)path.data;
}

/* Writes the dotted key that stoker_config_set would take. */
static void write_key_path(const value *v, char *text, size_t capacity)
{
    if (!v->parent)
        return;
    write_key_path(v->parent, text, capacity);
    size_t used = strlen(text), index = 0;
    while (!v->key && v->parent->items[index] != v)
        index++;
    if (v->key)
        snprintf(text + used, capacity - used, "%s%s", used ? "." : "", v->key);
    else
        snprintf(text + used, capacity - used, "%s%zu", used ? "." : "", index);
}

void value_locate(const value *v, stoker_error *err)
{
    if (!v)
        return;
    char path[256] = "";
    write_key_path(v, path, sizeof path);
    if (path[0])
        error_prefix(err, "%s", path);
    if (v->file)
        error_prefix(err, "%s:%d", v->file, v->line);
}

typedef struct packed_node {
    int32_t type, quoted, line;
    int32_t has_own_origin; /* else its parent's */
    uint32_t count;
} packed_node;

static bool pack_text(const char *text, buffer *out)
{
    size_t size = text ? strlen(text) + 1 : 0;
    return buffer_append(out, &size, sizeof size) && buffer_append(out, text, size);
}

static const char *unpack_text(span *in)
{
    size_t size;
    return span_read(in, &size, sizeof size) && size > 0 ? span_skip(in, size) : NULL;
}

static bool pack_node(const value *v, const value *parent, buffer *out)
{
    packed_node node = {v->type, v->quoted, v->line, !parent || parent->texts != v->texts,
                        (uint32_t)v->count};
    bool ok = buffer_append(out, &node, sizeof node) && pack_text(v->text, out);
    if (node.has_own_origin)
        ok = ok && pack_text(v->file, out) && pack_text(v->directory, out);
    for (size_t i = 0; ok && i < v->count; i++)
        ok = pack_text(v->items[i]->key, out) && pack_node(v->items[i], v, out);
    return ok;
}

bool value_pack(const value *v, buffer *out)
{
    return pack_node(v, NULL, out);
}

static value *unpack_node(span *in, const value *parent)
{
    packed_node node;
    if (!span_read(in, &node, sizeof node))
        return NULL;
    const char *text = unpack_text(in);
    const char *file = node.has_own_origin ? unpack_text(in) : NULL;
    value *v = parent && !node.has_own_origin
                   ? value_new_beside(parent, node.type, text)
                   : value_new(node.type, text, (value_origin){file, 0, unpack_text(in)});
    if (!v)
        return NULL;
    v->line = node.line;
    v->quoted = node.quoted;
    for (uint32_t i = 0; i < node.count; i++) {
        const char *key = unpack_text(in);
        if (!value_append(v, key, unpack_node(in, v))) {
            value_free(v);
            return NULL;
        }
    }
    return v;
}

value *value_unpack(span *in)
{
    return unpack_node(in, NULL);
}
