/* The files that describe a YOLO dataset: Ultralytics' data.yaml, and Darknet's lists of names. */
#include <stdio.h>
#include <stdlib.h>

#include "base/config/yaml_reader.h"
#include "base/mishap.h"
#include "base/text/numbers.h"
#include "base/text/unicode.h"
#include "datasets/detection/annotated.h"
#include "datasets/detection/yolo/yolo_layout.h"
#include "datasets/records/file_names.h"
#include "datasets/table/line_reader.h"
#include "storage/presence.h"
#include "storage/sample_file.h"

enum { LEVELS_SEARCHED = 3 };
#define MAX_DESCRIPTION_BYTES (16 * MIB)

bool is_yaml_name(const char *path)
{
    return text_is_among(file_extension(text_of(path)), "yaml yml");
}

void folder_of(const char *path, char out[PATH_MAX])
{
    const char *slash = strrchr(path + strlen(store_of(path)->prefix), '/');
    size_t size = (size_t)min_i64(slash ? slash - path : (int64_t)strlen(path), PATH_MAX - 1);
    memmove(out, path, size);
    out[size] = '\0';
}

/* ---- Names ---- */

static stoker_status take_name(const value *item, int64_t number, text_list *names,
                               stoker_error *err)
{
    if (item->type != VALUE_TEXT)
        return FAIL_AT(item, err, "expected a class's name");
    while ((int64_t)names->count <= number)
        TRY(text_list_append(names, "", err));
    char *name = strdup(item->text);
    if (!name)
        return FAIL_MEMORY(err);
    free(names->items[number]);
    names->items[number] = name;
    return STOKER_OK;
}

stoker_status description_take_names(const value *names, yolo_description *out, stoker_error *err)
{
    if (names->type != VALUE_LIST && names->type != VALUE_MAP)
        return FAIL_AT(names, err, "expected a list of names, or a map from numbers to names");
    text_list_free(&out->names);
    out->names = (text_list){0};
    for (size_t i = 0; i < names->count; i++) {
        const value *item = names->items[i];
        int64_t number = (int64_t)i;
        if (item->key && (!parse_integer(item->key, &number) || (uint64_t)number > MAX_NAMED_LABEL))
            return FAIL_AT(item, err, "expected a class's number as the key, from 0 to %d",
                           MAX_NAMED_LABEL);
        TRY(take_name(item, number, &out->names, err));
    }
    return STOKER_OK;
}

/* A blank line names no class. */
static stoker_status read_name_lines(line_reader *lines, text_list *names, stoker_error *err)
{
    for (;;) {
        TRY(line_reader_next(lines, err));
        span line = text_trimmed(lines->line);
        char name[1024];
        if (!text_is_utf8(line) || line.size >= sizeof name)
            return FAIL_AT_LINE(lines, lines->number, err, "this is no short name in UTF-8");
        snprintf(name, sizeof name, "%.*s", (int)line.size, (const char *)line.data);
        if (line.size > 0)
            TRY(text_list_append(names, name, err));
    }
}

static stoker_status read_name_file(const data_file *file, text_list *names, stoker_error *err)
{
    line_reader lines = {0};
    stoker_status status = line_reader_open(&lines, file, NULL, err);
    if (status == STOKER_OK)
        status = read_name_lines(&lines, names, err);
    line_reader_free(&lines);
    return status == STOKER_END ? STOKER_OK : status;
}

/* ---- Files ---- */

static stoker_status read_yaml(const char *path, yolo_description *out, stoker_error *err)
{
    sample_file file = {path, -1, INT64_MAX};
    buffer text = {0};
    TRY(sample_file_open(&file, err));
    stoker_status status =
        sample_file_read(&file, buffer_extend(&text, (size_t)file.info.size), err);
    if (status == STOKER_OK)
        status = yaml_read(text.data, text.size, (value_origin){path, 1, "/"}, &out->yaml, err);
    buffer_free(&text);
    TRY(status);
    const value *names = value_get(out->yaml, "names"), *count = value_get(out->yaml, "nc");
    int64_t stated;
    if (!names)
        return STOKER_OK;
    TRY(description_take_names(names, out, err));
    if (count && count->text && parse_integer(count->text, &stated) &&
        stated != (int64_t)out->names.count)
        return FAIL_AT(count, err, "`names` has %zu classes", out->names.count);
    return STOKER_OK;
}

stoker_status description_read(const char *path, yolo_description *out, stoker_error *err)
{
    file_list list = {0};
    TRY(file_list_of_one(path, &list, err));
    folder_of(path, out->folder);
    stoker_status status = list.files->size > MAX_DESCRIPTION_BYTES
                               ? FAIL(err, STOKER_ERROR_CONFIG, "%s is larger than the limit of %s",
                                      path, format_bytes(MAX_DESCRIPTION_BYTES).text)
                           : is_yaml_name(path) ? read_yaml(path, out, err)
                                                : read_name_file(list.files, &out->names, err);
    file_list_free(&list);
    return status;
}

static stoker_status add_candidates(const char *start, const char *const *names, int levels,
                                    text_list *paths, stoker_error *err)
{
    char folder[PATH_MAX], path[PATH_ROOM];
    snprintf(folder, sizeof folder, "%s", start);
    for (; levels-- > 0; folder_of(folder, folder)) {
        for (const char *const *name = names; *name; name++) {
            snprintf(path, sizeof path, "%s/%s", folder, *name);
            TRY(text_list_append(paths, path, err));
        }
    }
    return STOKER_OK;
}

/* A store may refuse to say what lies above the data, which is then taken for nothing. */
static stoker_status read_first(const text_list *paths, yolo_description *out, stoker_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        object_info info = {0};
        stoker_error why;
        stoker_status status = object_look_many((const char **)&paths->items[i], 1, &info, &why);
        if (status != STOKER_OK && error_is_mishap(&why))
            return error_copy(err, &why);
        if (status == STOKER_OK && info.type == OBJECT_FILE)
            return description_read(paths->items[i], out, err);
    }
    return STOKER_OK;
}

stoker_status description_seek(const char *images, const char *labels, yolo_description *out,
                               stoker_error *err)
{
    static const char *const yamls[] = {"data.yaml", "dataset.yaml", "data.yml", NULL};
    static const char *const lists[] = {"classes.txt", "obj.names", NULL};
    text_list paths = {0};
    stoker_status status = add_candidates(images, yamls, LEVELS_SEARCHED, &paths, err);
    if (status == STOKER_OK)
        status = add_candidates(labels, lists, LEVELS_SEARCHED, &paths, err);
    if (status == STOKER_OK)
        status = read_first(&paths, out, err);
    text_list_free(&paths);
    return status;
}

void description_free(yolo_description *d)
{
    value_free(d->yaml);
    text_list_free(&d->names);
}

/* ---- Splits ---- */

static void join(char out[PATH_MAX], const char *folder, const char *name)
{
    path_of_named(out, PATH_MAX, folder, name);
    for (char *at = out; (at = strchr(at, '\\'));)
        *at = '/';
}

/* `path` is often that of the machine where the file was written, and Roboflow writes a "../" that
 * leads out of the dataset. So what lies beside the file is tried too. */
static stoker_status find_entry(const yolo_description *d, const value *entry, text_list *out,
                                stoker_error *err)
{
    if (entry->type != VALUE_TEXT)
        return FAIL_AT(entry, err, "expected a folder of images, or a file that lists them");
    const value *base = value_get(d->yaml, "path");
    const char *name = entry->text, *root = base && base->text ? base->text : ".";
    char tried[4][PATH_MAX], folder[PATH_MAX];
    join(folder, d->folder, root);
    join(tried[0], folder, name + (!base && text_starts_with(text_of(name), "../") ? 3 : 0));
    join(tried[1], d->folder, name);
    join(tried[2], d->folder, name + (text_starts_with(text_of(name), "../") ? 3 : 0));
    folder_of(d->folder, tried[3]);
    join(folder, tried[3], root);
    join(tried[3], folder, name);
    /* Only listing tells of a folder on a web server, and that cannot be done. */
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        bool exists = is_web_address(tried[i]);
        if (!exists)
            TRY(object_find(tried[i], &exists, err));
        if (exists)
            return text_list_append(out, tried[i], err);
    }
    return FAIL_AT(entry, err, "%s does not exist; mend this, or give the images' folder as `path`",
                   tried[0]);
}

stoker_status description_list_split(const yolo_description *d, const char *split, text_list *out,
                                     stoker_error *err)
{
    static const char *const held_out[] = {"val", "valid", "validation"};
    const value *entries = value_get(d->yaml, split);
    for (size_t i = 0; i < COUNT_OF(held_out) && !entries; i++)
        if (text_is_among(text_of(split), "val valid validation"))
            entries = value_get(d->yaml, held_out[i]);
    if (value_list_count(entries) == 0)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s has no `%s`; `split` picks one of its parts, such as train, val or test",
                    d->yaml->file, split);
    for (size_t i = 0; i < value_list_count(entries); i++)
        TRY(find_entry(d, value_list_at(entries, i), out, err));
    return STOKER_OK;
}
