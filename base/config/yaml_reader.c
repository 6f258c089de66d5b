#include "base/config/yaml_reader.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/sizes.h"

/* Far above real use. Aliases multiply both nodes and text, and readers look keys up one by one. */
enum { MAX_DEPTH = 32, MAX_NODES = 1000000, MAX_KEYS = 10000, MAX_REPEATED_TEXT = 32 << 20 };

#define UNKNOWN "\xef\xbf\xbd" /* U+FFFD */

/* A map being built, with a search tree of its items. */
typedef struct growing_map {
    value *map;
    void *tree;
} growing_map;

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    value_origin origin;
    growing_map anchors; /* copies */
    size_t nodes, repeated_text;
    bool masked; /* the text is in some 8-bit code, and each byte past ASCII is now UNKNOWN */
    stoker_error *err;
} reader;

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const value *)a)->key, ((const value *)b)->key);
}

static value *find_item(const growing_map *m, const char *key)
{
    value **found = tfind(&(value){.key = (char *)key}, &m->tree, compare_keys);
    return found ? *found : NULL;
}

/* Takes `item` in any case. It hides an earlier one of the same key. */
static bool add_item(growing_map *m, const char *key, value *item)
{
    value **found = value_append(m->map, key, item) ? tsearch(item, &m->tree, compare_keys) : NULL;
    if (found)
        *found = item;
    return found != NULL;
}

static void keep_item(void *item)
{
    (void)item;
}

static value *finish_map(growing_map *m)
{
    tdestroy(m->tree, keep_item);
    m->tree = NULL;
    return m->map;
}

static value *new_node(const reader *r, value_type type, const char *text)
{
    value *v = value_new_beside(r->anchors.map, type, text);
    if (v)
        v->line = r->origin.line;
    return v;
}

static stoker_status fail_here(const reader *r, const char *problem, const char *detail)
{
    stoker_fail(r->err, STOKER_ERROR_CONFIG, "%s%s", problem, detail);
    if (r->origin.file)
        error_prefix(r->err, "%s:%d", r->origin.file, r->origin.line);
    return STOKER_ERROR_CONFIG;
}

static stoker_status fail_syntax(reader *r)
{
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return FAIL_MEMORY(r->err);
    if (parser->error == YAML_READER_ERROR)
        return fail_here(r, "not a text file in UTF-8 or UTF-16: ", parser->problem);
    r->origin.line = (int)parser->problem_mark.line + 1;
    if (parser->buffer.pointer && *parser->buffer.pointer == '\t')
        return fail_here(r, "a tab cannot indent YAML; use spaces", "");
    fail_here(r, "not valid YAML: ", parser->problem);
    if (parser->context)
        error_append(r->err, " %s from line %zu", parser->context, parser->context_mark.line + 1);
    return STOKER_ERROR_CONFIG;
}

static stoker_status advance(reader *r)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event))
        return fail_syntax(r);
    r->origin.line = (int)r->event.start_mark.line + 1;
    return STOKER_OK;
}

static bool means_null(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0 ||
           strcmp(text, "Null") == 0 || strcmp(text, "NULL") == 0;
}

static stoker_status check_encoding(const reader *r, const char *text)
{
    if (r->masked && strstr(text, UNKNOWN))
        return fail_here(r, "this text is not in UTF-8; save the file as UTF-8", "");
    return STOKER_OK;
}

static stoker_status read_scalar(reader *r, value **out)
{
    const char *text = (const char *)r->event.data.scalar.value;
    bool quoted = r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (strlen(text) != r->event.data.scalar.length)
        return fail_here(r, "a text holds a NUL character", "");
    TRY(check_encoding(r, text));
    bool null = !quoted && means_null(text);
    *out = new_node(r, null ? VALUE_NULL : VALUE_TEXT, null ? NULL : text);
    if (!*out)
        return FAIL_MEMORY(r->err);
    (*out)->quoted = quoted;
    return STOKER_OK;
}

static stoker_status count_node(reader *r, int depth)
{
    if (depth > MAX_DEPTH)
        return fail_here(r, "nested too deeply", "");
    if (++r->nodes > MAX_NODES)
        return fail_here(r, "too many values; keep long lists in a .npy file", "");
    return STOKER_OK;
}

static stoker_status count_copy(reader *r, const value *v, int depth)
{
    TRY(count_node(r, depth));
    r->repeated_text += (v->text ? strlen(v->text) : 0) + (v->key ? strlen(v->key) : 0);
    if (r->repeated_text > MAX_REPEATED_TEXT)
        return fail_here(r, "anchors and aliases repeat more text than the limit of ",
                         format_bytes(MAX_REPEATED_TEXT).text);
    for (size_t i = 0; i < v->count; i++)
        TRY(count_copy(r, v->items[i], depth + 1));
    return STOKER_OK;
}

static stoker_status read_alias(reader *r, int depth, value **out)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    const value *anchored = find_item(&r->anchors, name);
    if (!anchored)
        return fail_here(r, "quote a text that begins with *; there is no anchor named ", name);
    TRY(count_copy(r, anchored, depth));
    *out = value_copy(anchored);
    return *out ? STOKER_OK : FAIL_MEMORY(r->err);
}

/* Reads the node that begins at the current event. Even on failure the caller frees `*out`. */
static stoker_status read_node(reader *r, int depth, value **out);

/* The same, but a failure leaves nothing to free. */
static stoker_status read_item(reader *r, int depth, int line, value **out)
{
    *out = NULL;
    stoker_status status = read_node(r, depth + 1, out);
    if (status == STOKER_OK) {
        (*out)->line = line;
    } else {
        value_free(*out);
        *out = NULL;
    }
    return status;
}

static stoker_status read_list(reader *r, int depth, value **out)
{
    if (!(*out = new_node(r, VALUE_LIST, NULL)))
        return FAIL_MEMORY(r->err);
    for (value *item;;) {
        TRY(advance(r));
        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return STOKER_OK;
        TRY(read_item(r, depth, r->origin.line, &item));
        if (!value_append(*out, NULL, item))
            return FAIL_MEMORY(r->err);
    }
}

/* Takes `item` in any case. */
static stoker_status add_entry(reader *r, growing_map *m, const char *key, value *item)
{
    if (!add_item(m, key, item))
        return FAIL_MEMORY(r->err);
    return m->map->count > MAX_KEYS ? fail_here(r, "too many keys in one map", "") : STOKER_OK;
}

/* What a merge key ("<<") holds goes to `*defaults`. */
static stoker_status read_entry(reader *r, int depth, growing_map *m, value **defaults)
{
    if (r->event.type != YAML_SCALAR_EVENT)
        return fail_here(r, "a key must be plain text; quote a text that begins with { or [", "");
    const char *name = (const char *)r->event.data.scalar.value;
    bool merges = strcmp(name, "<<") == 0;
    TRY(check_encoding(r, name));
    if (merges ? *defaults : find_item(m, name))
        return fail_here(r, "this key is given twice: ", name);
    int line = r->origin.line;
    char *key = strdup(name);
    value *item = NULL;
    stoker_status status = key ? advance(r) : FAIL_MEMORY(r->err);
    if (status == STOKER_OK)
        status = read_item(r, depth, line, merges ? defaults : &item);
    if (status == STOKER_OK && !merges)
        status = add_entry(r, m, key, item);
    free(key);
    return status;
}

/* Gives the map whatever it does not say itself. */
static stoker_status merge(reader *r, growing_map *m, const value *defaults)
{
    for (size_t i = 0; i < value_list_count(defaults); i++) {
        const value *other = value_list_at(defaults, i);
        if (other->type != VALUE_MAP)
            return fail_here(r, "'<<' takes a map or a list of maps", "");
        for (size_t k = 0; k < other->count; k++)
            if (!find_item(m, other->items[k]->key))
                TRY(add_entry(r, m, other->items[k]->key, value_copy(other->items[k])));
    }
    return STOKER_OK;
}

static stoker_status read_map(reader *r, int depth, value **out)
{
    growing_map m = {new_node(r, VALUE_MAP, NULL)};
    value *defaults = NULL;
    stoker_status status = m.map ? advance(r) : FAIL_MEMORY(r->err);
    while (status == STOKER_OK && r->event.type != YAML_MAPPING_END_EVENT)
        if ((status = read_entry(r, depth, &m, &defaults)) == STOKER_OK)
            status = advance(r);
    if (status == STOKER_OK)
        status = merge(r, &m, defaults);
    value_free(defaults);
    *out = finish_map(&m);
    return status;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                   : event->data.sequence_start.anchor;
}

static stoker_status remember_anchor(reader *r, const char *name, const value *v)
{
    if (r->anchors.map->count >= MAX_KEYS && !find_item(&r->anchors, name))
        return fail_here(r, "too many anchors", "");
    TRY(count_copy(r, v, 0));
    return add_item(&r->anchors, name, value_copy(v)) ? STOKER_OK : FAIL_MEMORY(r->err);
}

static stoker_status read_node(reader *r, int depth, value **out)
{
    yaml_event_type_t type = r->event.type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(r, depth, out);
    TRY(count_node(r, depth));
    const char *written = (const char *)anchor_of(&r->event);
    char *anchor = written ? strdup(written) : NULL;
    if (written && !anchor)
        return FAIL_MEMORY(r->err);
    stoker_status status = type == YAML_SCALAR_EVENT          ? read_scalar(r, out)
                           : type == YAML_MAPPING_START_EVENT ? read_map(r, depth, out)
                                                              : read_list(r, depth, out);
    if (status == STOKER_OK && anchor)
        status = remember_anchor(r, anchor, *out);
    free(anchor);
    return status;
}

static stoker_status read_document(reader *r, value **root)
{
    TRY(advance(r)); /* the stream's start */
    TRY(advance(r));
    if (r->event.type == YAML_STREAM_END_EVENT) {
        *root = value_new(VALUE_NULL, NULL, r->origin);
        return *root ? STOKER_OK : FAIL_MEMORY(r->err);
    }
    TRY(advance(r));
    TRY(read_node(r, 0, root));
    TRY(advance(r)); /* the document's end */
    TRY(advance(r));
    if (r->event.type != YAML_STREAM_END_EVENT)
        return fail_here(r, "a second document begins here, and a config is only one", "");
    return STOKER_OK;
}

/* libyaml goes by the byte order mark alone. Without one, the first character is surely ASCII. */
static yaml_encoding_t encoding_of(span text)
{
    if (text.size < 2 || (text.data[0] && text.data[1]))
        return YAML_ANY_ENCODING;
    return text.data[0] ? YAML_UTF16LE_ENCODING : YAML_UTF16BE_ENCODING;
}

/* Text copied from a web page has them, and they look like the spaces that YAML wants. */
static void point_out_no_break_space(span text, stoker_error *err)
{
    const uint8_t *found = text.data ? memmem(text.data, text.size, "\xc2\xa0", 2) : NULL;
    int line = 1;
    for (const uint8_t *c = text.data; found && c < found; c++)
        line += *c == '\n';
    if (found)
        error_append(err, "; line %d has a no-break space, so type a plain one there", line);
}

/* Sets `r->masked` if masking might help. */
static stoker_status read_text(reader *r, span text, value **root)
{
    r->origin.line = 1;
    r->anchors.map = value_new(VALUE_MAP, NULL, r->origin);
    if (!r->anchors.map || !yaml_parser_initialize(&r->parser)) {
        value_free(r->anchors.map);
        return FAIL_MEMORY(r->err);
    }
    yaml_parser_set_input_string(&r->parser, text.data, text.size);
    yaml_parser_set_encoding(&r->parser, encoding_of(text));
    stoker_status status = read_document(r, root);
    if (r->parser.encoding == YAML_UTF8_ENCODING &&
        (r->parser.error == YAML_SCANNER_ERROR || r->parser.error == YAML_PARSER_ERROR))
        point_out_no_break_space(text, r->err);
    r->masked = r->parser.error == YAML_READER_ERROR && r->parser.encoding == YAML_UTF8_ENCODING;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
    value_free(finish_map(&r->anchors));
    if (status != STOKER_OK) {
        value_free(*root);
        *root = NULL;
    }
    return status;
}

stoker_status yaml_read(const void *text, size_t size, value_origin origin, value **root,
                        stoker_error *err)
{
    reader r = {.origin = origin, .err = err};
    *root = NULL;
    stoker_status status = read_text(&r, (span){text, size}, root);
    if (!r.masked)
        return status;
    /* Which code it is cannot be known, but in a comment that does not matter. */
    buffer masked = {0};
    bool ok = true;
    for (const char *c = text; ok && c < (const char *)text + size; c++)
        ok = *c & 0x80 ? buffer_append(&masked, UNKNOWN, strlen(UNKNOWN))
                       : buffer_append(&masked, c, 1);
    status = ok ? read_text(&r, (span){masked.data, masked.size}, root) : FAIL_MEMORY(err);
    buffer_free(&masked);
    return status;
}
