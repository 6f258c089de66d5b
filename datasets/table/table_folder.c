#include "datasets/table/table_folder.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "datasets/json_text.h"
#include "datasets/records/file_names.h"
#include "datasets/records/partitions.h"
#include "storage/paths/wildcards.h"
#include "storage/presence.h"

#define MAX_SMALL_FILE (16 * MIB)

/* Where a folder has as many of two kinds, the earlier wins. */
static const char *const kinds[] = {"parquet pq parq",
                                    "arrow arrows feather ipc",
                                    "tfrecord tfrecords",
                                    "jsonl ndjson",
                                    "csv",
                                    "tsv",
                                    "json"};

enum { NO_KIND = -1, TFRECORD_KIND = 2 };

bool is_bare_shard_name(const char *name)
{
    const char *own = (const char *)after_last(text_of(name), '/').data;
    return !strchr(own, '.') && fnmatch("*-[0-9][0-9]*-of-[0-9]*[0-9]", own, 0) == 0;
}

static int kind_of_table(const char *name)
{
    span extension = file_extension(name_without_compression(text_of(name)));
    for (int i = 0; i < (int)COUNT_OF(kinds); i++)
        if (text_is_among(extension, kinds[i]))
            return i;
    return text_starts_with(extension, "tfrec") || is_bare_shard_name(name) ? TFRECORD_KIND
                                                                            : NO_KIND;
}

bool is_table_name(const char *name)
{
    return kind_of_table(name) != NO_KIND && !is_bare_shard_name(name);
}

stoker_status folder_read_file(const table_folder *f, const char *name, buffer *out,
                               stoker_error *err)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", f->path, name);
    open_object object;
    object_info info;
    stoker_error why;
    if (object_open(path, &object, &info, &why) != STOKER_OK)
        return why.system_errno == ENOENT ? STOKER_OK : error_copy(err, &why);
    stoker_status status =
        info.size > MAX_SMALL_FILE ? FAIL(err, STOKER_ERROR_DATA, "past the limit of %s",
                                          format_bytes(MAX_SMALL_FILE).text)
        : buffer_extend(out, (size_t)info.size) ? object_read(&object, 0, out->data, out->size, err)
                                                : FAIL_MEMORY(err);
    object_close(&object);
    return error_name(status, path, err);
}

stoker_status folder_choose_split(const table_folder *f, const text_list *splits, size_t *chosen,
                                  stoker_error *err)
{
    const value *asked = f->choice.split;
    stoker_error all = {0};
    *chosen = splits->count == 1 && !asked ? 0 : splits->count;
    for (size_t i = 0; i < splits->count; i++) {
        if (f->choice.offer)
            TRY(text_list_append(&f->choice.offer->splits, splits->items[i], err));
        error_append(&all, "%s'%s'", i ? ", " : "", splits->items[i]);
        if (strcmp(splits->items[i], asked ? asked->text : "train") == 0)
            *chosen = i;
    }
    if (*chosen == splits->count)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s has no split '%s'; set the dataset's `split` to one of %s", f->path,
                    asked ? asked->text : "train", all.message);
    if (f->hooks && !asked && splits->count > 1)
        log_message(
            f->hooks, STOKER_EVENT_NOTE,
            "%s has the splits %s; 'train' is read, unless the dataset's `split` names another",
            f->path, all.message);
    return STOKER_OK;
}

/* ---- What save_to_disk writes ---- */

/* Appends the texts of a JSON file's list, or one member of each of its items. Appends none if
 * there is no such list, since other programs use these files' names too. */
static stoker_status read_listed(const table_folder *f, const char *name, const char *key,
                                 const char *member, text_list *out, stoker_error *err)
{
    buffer text = {0};
    json_t *root = NULL;
    json_error_t why;
    stoker_status status = folder_read_file(f, name, &text, err);
    if (status == STOKER_OK && text.data) {
        if (!json_text_parse(text_without_mark((span){text.data, text.size}), 0, &root, &why))
            status = FAIL_MEMORY(err);
        else if (!root)
            status =
                FAIL(err, STOKER_ERROR_DATA, "%s/%s is not JSON (%s)", f->path, name, why.text);
    }
    const json_t *list = json_object_get(root, key);
    for (size_t i = 0; status == STOKER_OK && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *listed = json_string_value(member ? json_object_get(item, member) : item);
        status = listed && !strchr(listed, '/') && strcmp(listed, "..") != 0
                     ? text_list_append(out, listed, err)
                     : FAIL(err, STOKER_ERROR_DATA, "%s/%s is damaged", f->path, name);
    }
    json_decref(root);
    buffer_free(&text);
    return status;
}

static stoker_status read_state(table_folder *f, stoker_error *err)
{
    return read_listed(f, "state.json", "_data_files", "filename", &f->names, err);
}

/* Leaves no names unless it is such a folder. For a DatasetDict it goes on into a split's own. */
static stoker_status list_saved(table_folder *f, text_list *splits, stoker_error *err)
{
    size_t chosen;
    TRY(read_state(f, err));
    if (f->names.count == 0)
        TRY(read_listed(f, "dataset_dict.json", "splits", NULL, splits, err));
    if ((f->names.count > 0 && f->choice.split) ||
        (f->names.count + splits->count > 0 && f->choice.config))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s is one saved %s, so leave `%s` out", f->path,
                    f->choice.config ? "dataset" : "split", f->choice.config ? "config" : "split");
    if (splits->count == 0)
        return STOKER_OK;
    TRY(folder_choose_split(f, splits, &chosen, err));
    size_t size = strlen(f->path);
    snprintf(f->path + size, sizeof f->path - size, "/%s", splits->items[chosen]);
    TRY(read_state(f, err));
    return f->names.count > 0
               ? STOKER_OK
               : FAIL(err, STOKER_ERROR_DATA, "%s has no state.json that lists files", f->path);
}

/* ---- Other folders ---- */

/* Spark and Hadoop begin the names of all that is not data with an underscore. */
static bool is_data(const char *name)
{
    for (const char *part = name; part; part = strchr(part, '/'), part += part != NULL)
        if (*part == '.' ||
            (*part == '_' && !is_partition_name((span){(const uint8_t *)part, strcspn(part, "/")})))
            return false;
    return kind_of_table(name) != NO_KIND &&
           !text_is_among(
               after_last(text_of(name), '/'),
               "dataset_info.json dataset_infos.json dataset_dict.json state.json config.json "
               "features.json");
}

static stoker_status take_name(void *user, const char *name, const object_info *info,
                               stoker_error *err)
{
    (void)info;
    table_folder *f = user;
    if (text_starts_with(text_of(name), "_delta_log/") ||
        text_starts_with(text_of(name), ".hoodie/") ||
        text_ends_with(text_of(name), ".metadata.json"))
        return FAIL(
            err, STOKER_ERROR_CONFIG,
            "%s is a Delta Lake, Iceberg or Hudi table, whose files may hold rows that have "
            "been deleted; export it, or name its files with a glob",
            f->path);
    return is_data(name) ? text_list_append(&f->names, name, err) : STOKER_OK;
}

static stoker_status list_all(table_folder *f, stoker_error *err)
{
    if (store_of(f->path)->list_tree)
        return object_list_tree(f->path, f, take_name, err);
    char pattern[PATH_MAX + sizeof "/**/*"];
    size_t start = strlen(f->path) + 1;
    snprintf(pattern, sizeof pattern, "%s/**/*", f->path);
    text_list found = {0};
    stoker_status status = wildcards_expand(pattern, start, &found, err);
    for (size_t i = 0; status == STOKER_OK && i < found.count; i++)
        status = take_name(f, found.items[i] + start, NULL, err);
    text_list_free(&found);
    return status;
}

static int commonest_kind(const text_list *names)
{
    size_t counts[COUNT_OF(kinds)] = {0};
    for (size_t i = 0; i < names->count; i++)
        counts[kind_of_table(names->items[i])]++;
    int best = 0;
    /* Beside self-describing files, others are likely to be about the data. */
    for (int i = 1; i < (counts[0] + counts[1] > 0 ? 2 : (int)COUNT_OF(kinds)); i++)
        best = counts[i] > counts[best] ? i : best;
    return best;
}

static stoker_status list_tables(table_folder *f, stoker_error *err)
{
    TRY(list_all(f, err));
    if (f->names.count == 0)
        return FAIL(
            err, STOKER_ERROR_CONFIG,
            "%s holds no table: no file is named as Parquet, Arrow, TFRecord, CSV or JSON Lines",
            f->path);
    qsort(f->names.items, f->names.count, sizeof *f->names.items, compare_texts);
    return hub_layout_choose(f, err);
}

static stoker_status add_folder(table_folder *f, const value *written, value *list,
                                stoker_error *err)
{
    char path[2 * PATH_MAX];
    text_list splits = {0};
    stoker_status status = list_saved(f, &splits, err);
    text_list_free(&splits);
    TRY(status);
    int kind = NO_KIND;
    if (f->names.count == 0) {
        TRY(list_tables(f, err));
        kind = commonest_kind(&f->names);
    }
    for (size_t i = 0, others = 0; i < f->names.count; i++) {
        snprintf(path, sizeof path, "%s/%s", f->path, f->names.items[i]);
        if (kind == NO_KIND || kind_of_table(path) == kind) {
            if (!value_append(list, NULL, value_new_beside(written, VALUE_TEXT, path)))
                return FAIL_MEMORY(err);
        } else if (others++ == 0 && f->hooks) {
            log_message(f->hooks, STOKER_EVENT_WARNING,
                        "%s is left out, since the folder's tables are in another format", path);
        }
    }
    return STOKER_OK;
}

/* ---- Paths ---- */

/* Plain HTTP has no folders, but what save_to_disk wrote can be found without a listing. */
static stoker_status find_if_folder(const char *path, bool *yes, stoker_error *err)
{
    const object_store *store = store_of(path);
    object_info info;
    stoker_error why = {0};
    if (store->is_remote && (is_table_name(path) || has_wildcards(path) || strchr(path, '{')))
        return STOKER_OK;
    if (object_look(path, &info, &why) > 0 || is_runtime_failure(why.status) ||
        error_is_mishap(&why))
        return error_copy(err, &why);
    *yes = info.type == OBJECT_FOLDER;
    for (int i = 0; !*yes && store->is_remote && !store->list_tree && i < 2; i++) {
        char inner[2 * PATH_MAX];
        snprintf(inner, sizeof inner, "%s/%s.json", path, i ? "dataset_dict" : "state");
        TRY(object_find(inner, yes, err));
    }
    return STOKER_OK;
}

static stoker_status add_item(table_folder f, const value *item, value *list, bool *has_folder,
                              stoker_error *err)
{
    bool is_path = item->type == VALUE_TEXT && item->text[0], is_folder = false;
    char *path = is_path ? path_resolve(item) : NULL;
    if (is_path && !path)
        return FAIL_MEMORY(err);
    for (size_t size = path ? strlen(path) : 0; size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    snprintf(f.path, sizeof f.path, "%s", path ? path : "");
    stoker_status status = path ? find_if_folder(path, &is_folder, err) : STOKER_OK;
    if (status == STOKER_OK && is_folder)
        status = add_folder(&f, item, list, err);
    else if (status == STOKER_OK && !value_append(list, NULL, value_copy(item)))
        status = FAIL_MEMORY(err);
    *has_folder |= is_folder;
    if (status < 0)
        value_locate(item, err);
    text_list_free(&f.names);
    free(path);
    return status;
}

/* "OWNER/NAME", as load_dataset takes it. */
static bool looks_like_hub_name(const char *path)
{
    const char *slash = path ? strchr(path, '/') : NULL;
    return slash && slash > path && slash[1] && !strchr(slash + 1, '/') && !strpbrk(path, ".~*?{:");
}

static stoker_status resolve(const value *path, table_folder f, value *list, shard_list *out,
                             stoker_error *err)
{
    bool has_folder = false;
    for (size_t i = 0; i < value_list_count(path); i++)
        TRY(add_item(f, value_list_at(path, i), list, &has_folder, err));
    const value *chooser = f.choice.split ? f.choice.split : f.choice.config;
    stoker_status status = shard_list_of_files(has_folder ? list : path, out, err);
    if (status < 0 && err && err->system_errno == ENOENT && looks_like_hub_name(path->text))
        error_append(err, "; for a dataset on Hugging Face's hub, write hf://datasets/%s",
                     path->text);
    TRY(status);
    return chooser && !has_folder
               ? FAIL_AT(chooser, err, "this chooses within a folder, and `path` names files")
               : STOKER_OK;
}

stoker_status table_files_resolve(const value *path, folder_choice choice,
                                  const stoker_hooks *hooks, shard_list *out, stoker_error *err)
{
    *out = (shard_list){0};
    value *list = value_new_beside(path, VALUE_LIST, NULL);
    if (list) {
        list->parent = path->parent; /* for messages */
        list->key = strdup("path");
    }
    stoker_status status = list && list->key
                               ? resolve(path, (table_folder){"", choice, hooks}, list, out, err)
                               : FAIL_MEMORY(err);
    value_free(list);
    return status;
}
