#include "datasets/dataset_type.h"

#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/index/index_cache.h"
#include "datasets/table/table_folder.h"

static const dataset_type *const dataset_types[] = {
    &images_dataset_type, &videos_dataset_type, &arrays_dataset_type, &tokens_dataset_type,
    &tar_dataset_type,    &table_dataset_type,  &mix_dataset_type,    &plugin_dataset_type,
    &given_dataset_type,  &coco_dataset_type,   &yolo_dataset_type,   NULL,
};

/* A map that names no known type has none of a type's properties. */
static const dataset_type *type_of(const value *config)
{
    static const dataset_type unknown;
    const value *name = value_get(config, "type");
    for (size_t i = 0; name && name->type == VALUE_TEXT && dataset_types[i]; i++)
        if (strcmp(dataset_types[i]->name, name->text) == 0)
            return dataset_types[i];
    return &unknown;
}

stoker_status dataset_type_find(const value *config, const dataset_type **type, stoker_error *err)
{
    const value *name = value_get(config, "type");
    if (!name || name->type != VALUE_TEXT)
        return FAIL_AT(config, err, "expected a map with a 'type', such as {type: images, ...}");
    if ((*type = type_of(config))->name)
        return STOKER_OK;
    const char *names[COUNT_OF(dataset_types)];
    size_t count = 0;
    for (; dataset_types[count]; count++)
        names[count] = dataset_types[count]->name;
    return fail_unknown(name, "dataset type", name->text, names, count, err);
}

bool dataset_types_describe(buffer *out)
{
    bool ok = true;
    for (size_t i = 0; ok && dataset_types[i]; i++) {
        const dataset_type *type = dataset_types[i];
        ok = buffer_printf(out, "\n### `%s`\n\n%s\n\n", type->name, type->help) &&
             options_describe(type->options, out);
        if (ok && type->item_options)
            ok = buffer_printf(out, "\n### %s\n\n", type->item_title) &&
                 options_describe(type->item_options, out);
    }
    return ok;
}

static const value *sources_of(const value *config)
{
    const char *key = type_of(config)->sources_key;
    return key ? value_get(config, key) : NULL;
}

bool dataset_is_whole(const value *config)
{
    return value_get(config, "type") != NULL;
}

bool dataset_keeps_descriptors(const value *config)
{
    const value *sources = sources_of(config);
    for (size_t i = 0; i < value_list_count(sources); i++)
        if (dataset_keeps_descriptors(value_list_at(sources, i)))
            return true;
    return type_of(config)->keeps_descriptors;
}

bool dataset_keep_only(value *config, const char *field)
{
    const value *sources = sources_of(config);
    for (size_t i = 0; sources && i < sources->count; i++)
        if (!dataset_keep_only(sources->items[i], field))
            return false;
    value *fields = (value *)value_get(config, "fields"), *kept = (value *)value_get(fields, field);
    if (type_of(config)->can_drop_fields && (!fields || fields->type != VALUE_MAP))
        return value_put(config, "fields", value_new_beside(config, VALUE_TEXT, field));
    if (!type_of(config)->can_drop_fields || !kept)
        return sources != NULL;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i] != kept)
            value_free(fields->items[i]);
    fields->items[0] = kept;
    fields->count = 1;
    return true;
}

uint64_t dataset_config_hash(uint64_t hash, const value *config)
{
    const char *key = config && config->key ? config->key : "";
    if (!config || (strcmp(key, "weight") == 0 && config->type == VALUE_TEXT))
        return hash;
    hash = hash_text(hash_text(hash, config->key), config->text);
    if (strcmp(key, "path") == 0)
        hash = hash_text(hash, config->directory);
    for (size_t i = 0; i < config->count; i++)
        hash = dataset_config_hash(hash, config->items[i]);
    return mix_bits(hash);
}

uint64_t dataset_content_hash(uint64_t hash, const value *config)
{
    if (!config || (config->key && dataset_is_whole(config->parent) &&
                    text_is_among(text_of(config->key), "path root index weight stream")))
        return hash;
    hash = hash_text(hash_text(hash, config->key), config->text);
    for (size_t i = 0; i < config->count; i++)
        hash = dataset_content_hash(hash, config->items[i]);
    return mix_bits(hash);
}

uint64_t dataset_files_stamp(uint64_t stamp, const value *config)
{
    const value *path = value_get(config, "path"), *sources = sources_of(config);
    for (size_t i = 0; i < value_list_count(sources); i++)
        stamp = dataset_files_stamp(stamp, value_list_at(sources, i));
    shard_list list = {0};
    stoker_error unused;
    folder_choice choice = {value_get(config, "split"), value_get(config, "config")};
    if (path && (type_of(config) == &table_dataset_type
                     ? table_files_resolve(path, choice, NULL, &list, &unused)
                     : shard_list_of_files(path, &list, &unused)) == STOKER_OK)
        for (size_t i = 0; i < list.count; i++)
            stamp = derive_seed(stamp, list.files.files[i].version);
    shard_list_free(&list);
    return stamp;
}
