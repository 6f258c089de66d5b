#include "datasets/records/named_files.h"

#include <stdio.h>

#include "base/error.h"
#include "datasets/records/fields/field_segments.h"
#include "datasets/records/fields/inline_array.h"
#include "datasets/records/file_names.h"
#include "storage/paths/path_spelling.h"
#include "storage/sample_source.h"

bool names_file(const field_spec *spec, const column_value *v)
{
    return v->holds == HOLDS_TEXT && field_reads_files(spec) &&
           !(spec->as == AS_ARRAY && is_inline_array(bytes_of(v)));
}

bool field_is_read_in_part(const field_spec *spec)
{
    return field_is_segment(spec) || spec->as == AS_VIDEO;
}

static void find_path(const record_files *files, const record *r, int field, file_path *path)
{
    span name = bytes_of(&r->values[field]), folder = text_of(files->root);
    if (folder.size == 0) {
        folder = text_of(r->shard);
        if (is_web_address(r->shard))
            folder.size = strcspn(r->shard, "?");
        folder.size -= after_last(folder, '/').size + 1;
    }
    if (text_starts_with(name, "/") || name_is_url(name)) {
        snprintf(path->text, sizeof path->text, "%.*s", (int)name.size, (const char *)name.data);
        path->name = 0;
    } else {
        path_join(path->text, sizeof path->text, folder, name);
        path->name = (size_t)min_i64((int64_t)folder.size + 1, (int64_t)strlen(path->text));
    }
}

/* A name whose first folder is there starts from the right folder. */
static bool may_need_root(const record_files *files, const file_path *path)
{
    if (!path->name || files->root[0] || store_of(path->text)->is_remote)
        return path->name && !files->root[0];
    size_t size = path->name + strspn(path->text + path->name, "./");
    size += strcspn(path->text + size, "/");
    char first[sizeof path->text];
    snprintf(first, sizeof first, "%.*s", (int)size, path->text);
    return !object_exists(first);
}

stoker_status open_named_file(const record_files *files, const record *r, int field,
                              file_path *path, sample_file *file, stoker_error *err)
{
    stoker_error why;
    find_path(files, r, field, path);
    *file = (sample_file){path->text, -1, files->run_start,
                          .is_read_in_part = field_is_read_in_part(&files->fields.specs[field])};
    if (sample_file_open(file, &why) == STOKER_OK)
        return STOKER_OK;
    bool absent = why.system_errno == ENOENT || why.system_errno == ENAMETOOLONG;
    bool changed = false;
    if (absent)
        TRY(path_respell(path->text, path->name, sizeof path->text, &changed, err));
    if (changed && sample_file_open(file, &why) == STOKER_OK)
        return STOKER_OK;
    if (why.system_errno == ENOENT && may_need_root(files, path))
        error_append(&why, " (`root` sets the folder that names start from)");
    return error_copy(err, &why);
}

void record_read_ahead(const record_files *files, const record *r)
{
    for (int i = 0; i < files->fields.count; i++) {
        file_path path;
        if (!names_file(&files->fields.specs[i], &r->values[i]))
            continue;
        find_path(files, r, i, &path);
        const field_spec *spec = &files->fields.specs[i];
        int64_t head = field_is_segment(spec) ? SOURCE_HEAD_BYTES : VIDEO_HEAD_BYTES;
        object_read_ahead(path.text, 0, field_is_read_in_part(spec) ? head : 0);
    }
}

bool record_names_urls(const record_files *files, const record *r)
{
    for (int i = 0; i < files->fields.count; i++) {
        file_path path;
        if (!names_file(&files->fields.specs[i], &r->values[i]))
            continue;
        find_path(files, r, i, &path);
        if (store_of(path.text)->is_remote)
            return true;
    }
    return false;
}
