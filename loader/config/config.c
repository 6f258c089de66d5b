#include "loader/config/config.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config/yaml_reader.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/text/numbers.h"
#include "loader/config/settings.h"
#include "storage/paths/paths.h"

#define MAX_CONFIG_BYTES (16 * MIB)
enum { MAX_KEY_PARTS = 16, MAX_STRUCT_BYTES = 4096 };

/* Takes `root`. */
static stoker_status config_from(stoker_config **config, value *root, stoker_error *err)
{
    settings unused;
    stoker_status status = root ? settings_read(root, &unused, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK && !(*config = calloc(1, sizeof **config)))
        status = FAIL_MEMORY(err);
    if (status != STOKER_OK) {
        value_free(root);
        return status;
    }
    root->type = VALUE_MAP; /* an empty file gives a null */
    (*config)->root = root;
    (*config)->is_whole = root->file != NULL;
    return STOKER_OK;
}

stoker_status stoker_config_new(stoker_config **config, stoker_error *err)
{
    if (!config)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_config_new: `config` is NULL");
    *config = NULL;
    return config_from(config, value_new(VALUE_MAP, NULL, (value_origin){0}), err);
}

/* The absolute folder of a file, as it was named: a link to a config does not move its data. */
static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    int length = slash ? (int)(slash - path) : 0;
    char room[PATH_MAX], *here = path[0] == '/' ? NULL : getcwd(room, sizeof room);
    buffer folder = {0};
    if (here)
        buffer_printf(&folder, "%s%s%.*s", here, slash ? "/" : "", length, path);
    else
        buffer_printf(&folder, "%.*s", slash ? length : 1, slash ? path : ".");
    return (char *)folder.data;
}

stoker_status config_parse(stoker_config **config, span text, value_origin origin,
                           stoker_error *err)
{
    value *root = NULL;
    TRY(yaml_read(text.data, text.size, origin, &root, err));
    return config_from(config, root, err);
}

stoker_status stoker_config_load(stoker_config **config, const char *path, stoker_error *err)
{
    if (!config || !path)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_config_load: an argument is NULL");
    *config = NULL;
    TRY(path_check_local(path, err));
    buffer text = {0};
    char *folder = folder_of(path);
    stoker_status status =
        folder ? file_read_all(path, MAX_CONFIG_BYTES, &text, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = config_parse(config, (span){text.data, text.size}, (value_origin){path, 1, folder},
                              err);
    buffer_free(&text);
    free(folder);
    if (status == STOKER_OK)
        return STOKER_OK;
    if (status != STOKER_ERROR_MEMORY)
        status = STOKER_ERROR_CONFIG;
    if (err)
        err->status = status;
    return status;
}

/* Text that only looks like YAML, such as the pattern "{a,b}.tar" or "{0..9}", stands as it is. */
static stoker_status parse_setting(const char *text, value_origin origin, value **out,
                                   stoker_error *err)
{
    size_t length = strlen(text);
    bool null = strcmp(text, "null") == 0;
    bool is_range = text[0] == '{' && strstr(text, "..") && !strchr(text, ':');
    if (length > 1 && !is_range && strchr("[{", text[0]) && strchr("]}", text[length - 1]))
        return yaml_read(text, length, origin, out, err);
    *out = value_new(null ? VALUE_NULL : VALUE_TEXT, null ? NULL : text, origin);
    return *out ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status find_in_list(value *list, const char *part, value ***item_at,
                                  stoker_error *err)
{
    int64_t index;
    if (!parse_integer(part, &index) || index < 0 || (size_t)index >= list->count)
        return FAIL_AT(list, err, "this list has %zu items, counted from 0, and no item '%s'",
                       list->count, part);
    *item_at = &list->items[index];
    return STOKER_OK;
}

static bool means_append(const char *part)
{
    return strcmp(part, "+") == 0;
}

/* Goes one level down, and makes a map there if there is nothing yet; or a list, to append to. */
static stoker_status descend(value **node, const char *part, const char *rest, value_origin origin,
                             stoker_error *err)
{
    value *parent = *node, **item_at;
    if (parent->type == VALUE_LIST) {
        TRY(find_in_list(parent, part, &item_at, err));
        *node = *item_at;
    } else if (!(*node = (value *)value_get(parent, part))) {
        *node = value_new(means_append(rest) ? VALUE_LIST : VALUE_MAP, NULL, origin);
        if (!value_put(parent, part, *node))
            return FAIL_MEMORY(err);
    }
    if ((*node)->type != VALUE_MAP && (*node)->type != VALUE_LIST)
        return FAIL_AT(*node, err, "this is a single value, with no keys below it");
    return STOKER_OK;
}

static stoker_status put_at(value *node, char *key, value *item, value_origin origin,
                            stoker_error *err)
{
    int parts = 1;
    for (char *dot; (dot = strchr(key, '.')); key = dot + 1) {
        *dot = '\0';
        if (++parts > MAX_KEY_PARTS)
            return FAIL(err, STOKER_ERROR_CONFIG, "a key has too many parts");
        TRY(descend(&node, key, dot + 1, origin, err));
    }
    if (means_append(key) &&
        (value_get(node, "from") || value_get(node, "follow") || value_get(node, "steps")))
        TRY(descend(&node, "steps", key, origin, err));
    if (node->type != VALUE_LIST && means_append(key))
        return FAIL_AT(node, err, "this is no list, so nothing can be appended");
    if (node->type == VALUE_MAP || means_append(key))
        return value_put(node, means_append(key) ? NULL : key, value_copy(item)) ? STOKER_OK
                                                                                 : FAIL_MEMORY(err);
    value **item_at, *copy;
    TRY(find_in_list(node, key, &item_at, err));
    if (!(copy = value_copy(item)))
        return FAIL_MEMORY(err);
    value_free(*item_at);
    copy->parent = node;
    *item_at = copy;
    return STOKER_OK;
}

static void mark_as_later(value *v)
{
    v->set_later = true;
    for (size_t i = 0; i < v->count; i++)
        mark_as_later(v->items[i]);
}

static stoker_status set_in_tree(value *root, const char *key, const char *text, bool is_later,
                                 stoker_error *err)
{
    char here[PATH_MAX], *parts = strdup(key);
    value_origin origin = {NULL, 0, getcwd(here, sizeof here)};
    value *item = NULL;
    stoker_status status = parts ? parse_setting(text, origin, &item, err) : FAIL_MEMORY(err);
    if (status == STOKER_ERROR_CONFIG)
        error_prefix(err, "%s", key);
    if (status == STOKER_OK && is_later)
        mark_as_later(item);
    if (status == STOKER_OK)
        status = put_at(root, parts, item, origin, err);
    value_free(item);
    free(parts);
    return status;
}

stoker_status stoker_config_set(stoker_config *config, const char *key, const char *text,
                                stoker_error *err)
{
    if (!config || !key || !text)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_config_set: an argument is NULL");
    value *root = value_copy(config->root);
    settings unused;
    stoker_status status =
        root ? set_in_tree(root, key, text, config->is_whole, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = settings_read(root, &unused, err);
    value_free(status == STOKER_OK ? config->root : root);
    if (status == STOKER_OK)
        config->root = root;
    return status;
}

static const value *item_below(const value *v, const char *part)
{
    int64_t index;
    if (v->type != VALUE_LIST)
        return value_get(v, part);
    bool is_there = parse_integer(part, &index) && index >= 0 && (size_t)index < v->count;
    return is_there ? v->items[index] : NULL;
}

const char *stoker_config_get(const stoker_config *config, const char *key)
{
    char parts[PATH_MAX], *rest = parts; /* so that no lack of memory makes an option seem unset */
    const value *v = snprintf(parts, sizeof parts, "%s", key) < PATH_MAX ? config->root : NULL;
    while (v && rest)
        v = item_below(v, strsep(&rest, "."));
    return !v ? NULL : v->text ? v->text : "";
}

stoker_status copy_sized_struct(void *to, size_t size, size_t least, const void *from,
                                const char *type, stoker_error *err)
{
    size_t given = from ? *(const size_t *)from : 0;
    if (given < least || given > MAX_STRUCT_BYTES)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "%s.struct_size is %zu; set it to sizeof(%s)", type,
                    given, type);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                        "%s uses a member that stoker " STOKER_VERSION " does not have", type);
    memset(to, 0, size);
    memcpy(to, from, given < size ? given : size);
    return STOKER_OK;
}

stoker_status stoker_config_set_dataset(stoker_config *config, const stoker_dataset *dataset,
                                        stoker_error *err)
{
    return copy_sized_struct(&config->dataset, sizeof config->dataset,
                             SIZE_THROUGH(stoker_dataset, close), dataset, "stoker_dataset", err);
}

stoker_status stoker_config_set_hooks(stoker_config *config, const stoker_hooks *hooks,
                                      stoker_error *err)
{
    return copy_sized_struct(&config->hooks, sizeof config->hooks,
                             SIZE_THROUGH(stoker_hooks, after_fork), hooks, "stoker_hooks", err);
}

stoker_status transforms_add(buffer *list, const stoker_transform *transform, stoker_error *err)
{
    stoker_transform copy;
    TRY(copy_sized_struct(&copy, sizeof copy, SIZE_THROUGH(stoker_transform, close), transform,
                          "stoker_transform", err));
    if (!copy.name || !copy.name[0] || (!copy.apply_to_sample && !copy.apply_to_batch))
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "a transform needs a name, and apply_to_sample or apply_to_batch");
    if (transforms_find(list, copy.name))
        return FAIL(err, STOKER_ERROR_ARGUMENT, "there are two transforms named '%s'", copy.name);
    return buffer_append(list, &copy, sizeof copy) ? STOKER_OK : FAIL_MEMORY(err);
}

const stoker_transform *transforms_find(const buffer *list, const char *name)
{
    const stoker_transform *all = (const stoker_transform *)list->data;
    for (size_t i = 0; name && i < list->size / sizeof *all; i++)
        if (strcmp(all[i].name, name) == 0)
            return &all[i];
    return NULL;
}

stoker_status stoker_config_add_transform(stoker_config *config, const stoker_transform *transform,
                                          stoker_error *err)
{
    return transforms_add(&config->transforms, transform, err);
}

static stoker_status set_array(buffer *array, const void *data, int64_t count, size_t each,
                               stoker_error *err)
{
    size_t bytes;
    buffer copy = {0};
    if (!data || count <= 0 || !checked_mul(count, each, &bytes))
        return FAIL(err, STOKER_ERROR_ARGUMENT, "expected an array, and got %" PRId64 " entries",
                    data ? count : 0);
    if (!buffer_append(&copy, data, bytes))
        return FAIL_MEMORY(err);
    buffer_free(array);
    *array = copy;
    return STOKER_OK;
}

stoker_status stoker_config_set_indices(stoker_config *config, const int64_t *indices,
                                        int64_t count, stoker_error *err)
{
    TRY(set_array(&config->indices, indices, count, sizeof *indices, err));
    config->indices_set_later = config->is_whole;
    return STOKER_OK;
}

stoker_status stoker_config_set_weights(stoker_config *config, const double *weights, int64_t count,
                                        stoker_error *err)
{
    TRY(set_array(&config->weights, weights, count, sizeof *weights, err));
    config->weights_set_later = config->is_whole;
    return STOKER_OK;
}

static bool copy_buffer(buffer *to, const buffer *from)
{
    *to = (buffer){0};
    return !from->data || buffer_append(to, from->data, from->size);
}

stoker_status config_copy(stoker_config **out, const stoker_config *from, stoker_error *err)
{
    stoker_config *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL_MEMORY(err);
    *copy = *from;
    copy->root = value_copy(from->root);
    int copied = copy_buffer(&copy->transforms, &from->transforms) +
                 copy_buffer(&copy->given, &from->given) +
                 copy_buffer(&copy->indices, &from->indices) +
                 copy_buffer(&copy->weights, &from->weights);
    if (!copy->root || copied < 4) {
        stoker_config_free(copy);
        return FAIL_MEMORY(err);
    }
    *out = copy;
    return STOKER_OK;
}

void stoker_config_free(stoker_config *config)
{
    if (!config)
        return;
    stoker_config_free(config->training);
    value_free(config->root);
    buffer_free(&config->transforms);
    buffer_free(&config->given);
    buffer_free(&config->indices);
    buffer_free(&config->weights);
    free(config);
}
