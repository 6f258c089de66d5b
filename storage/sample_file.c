#include "storage/sample_file.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sample.h"

/* A change of status alone may be a new link or owner, and one in the future is a wrong clock. */
static bool has_changed(const sample_file *file)
{
    const object_info *info = &file->info;
    if (info->change_time <= file->run_start || info->change_time > wall_clock())
        return false;
    return info->write_time > file->run_start ||
           (file->known_size >= 0 && file->known_size != info->size);
}

static stoker_status check(const sample_file *file, stoker_error *err)
{
    if (file->info.type != OBJECT_FILE)
        return FAIL(err, STOKER_ERROR_DATA, "%s is not a regular file", file->path);
    if (has_changed(file))
        return FAIL(err, STOKER_ERROR_IO, "%s has changed since the dataset was opened",
                    file->path);
    if (file->info.size > MAX_VALUE_BYTES && !file->is_read_in_part)
        return FAIL(err, STOKER_ERROR_DATA, "%s is larger than the limit of %s", file->path,
                    format_bytes(MAX_VALUE_BYTES).text);
    return STOKER_OK;
}

static stoker_status open_listed(sample_file *file, stoker_error *err)
{
    file->listed = (data_file){(char *)file->path, file->path, file->known_size, file->version};
    file->info = (object_info){OBJECT_FILE, file->known_size, file->version};
    return object_open_listed(&file->listed, &file->object, err);
}

stoker_status sample_file_open(sample_file *file, stoker_error *err)
{
    TRY(file->is_listed ? open_listed(file, err)
                        : object_open(file->path, &file->object, &file->info, err));
    stoker_status status = check(file, err);
    if (status != STOKER_OK)
        object_close(&file->object);
    return status;
}

static stoker_status read_start(sample_file *file, void *data, int64_t size, stoker_error *err)
{
    stoker_status status =
        data ? object_read(&file->object, 0, data, (size_t)size, err) : FAIL_MEMORY(err);
    object_close(&file->object);
    return error_name(status, file->path, err);
}

stoker_status sample_file_read(sample_file *file, void *data, stoker_error *err)
{
    return read_start(file, data, file->info.size, err);
}

bool object_is_settled(const char *path, const object_info *info)
{
    return (info->version != VERSION_UNKNOWN || !store_of(path)->is_remote) &&
           info->change_time <= wall_clock() && object_settling_time(info) == 0;
}

static bool cell_remembers(cell *c, const char *path, const object_info *info, int64_t offset,
                           int64_t size)
{
    if (!c->reader.is_cached || !object_is_settled(path, info))
        return false;
    /* A path may lead to another file system later, where inodes and times can be the same. */
    uint64_t stamp = derive_seed(object_stamp(info), info->device);
    file_version version = {path, offset, size, info->change_time, stamp};
    return c->reader.is_cached(c->reader.user, &version, &c->note);
}

bool sample_remembers(stoker_sample *sample, int field, const open_object *object, int64_t offset,
                      int64_t size)
{
    cell *c = &sample->cells[field];
    object_info info = {0};
    return c->reader.is_cached &&
           object->store->look(object->path, object->handle, &info, NULL) == STOKER_OK &&
           cell_remembers(c, object->path, &info, offset, size);
}

stoker_status sample_file_fill(sample_file *file, stoker_sample *sample, int field,
                               stoker_error *err)
{
    cell *c = &sample->cells[field];
    int64_t size = cell_wanted_bytes(c, file->info.size);
    if (!cell_remembers(c, file->path, &file->info, 0, file->info.size))
        return read_start(file, stoker_sample_reserve(sample, field, size), size, err);
    object_close(&file->object);
    return STOKER_OK;
}
