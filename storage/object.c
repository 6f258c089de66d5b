#include "storage/object.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/system/clock.h"

stoker_status object_look(const char *path, object_info *out, stoker_error *err)
{
    *out = (object_info){0};
    return error_name(store_of(path)->look(path, NO_HANDLE, out, err), path, err);
}

stoker_status object_look_many(const char *const *paths, size_t count, object_info *out,
                               stoker_error *err)
{
    for (size_t first = 0, end; first < count; first = end) {
        const object_store *store = store_of(paths[first]);
        for (end = first + 1; store->look_many && end < count && store_of(paths[end]) == store;)
            end++;
        stoker_error why;
        if (store->look_many)
            TRY(store->look_many(paths + first, end - first, out + first, err));
        else if (object_look(paths[first], &out[first], &why) != STOKER_OK &&
                 why.system_errno != ENOENT)
            return error_copy(err, &why);
    }
    return STOKER_OK;
}

bool object_exists(const char *path)
{
    object_info info;
    return object_look(path, &info, NULL) == STOKER_OK || info.is_link;
}

stoker_status object_list(const char *folder, const folder_reader *reader, stoker_error *err)
{
    return store_of(folder)->list(folder, reader, err);
}

stoker_status object_list_tree(const char *folder, void *user, entry_taker take, stoker_error *err)
{
    return store_of(folder)->list_tree(folder, user, take, err);
}

void object_read_ahead(const char *path, int64_t offset, int64_t size)
{
    const object_store *store = store_of(path);
    if (store->read_ahead)
        store->read_ahead(path, offset, size);
}

/* Without the device, whose number differs between the machines that share a file system. */
uint64_t object_stamp(const object_info *info)
{
    uint64_t facts[] = {info->inode, info->size, info->version, info->change_time};
    return info->type == OBJECT_ABSENT ? 0 : XXH3_64bits(facts, sizeof facts);
}

int64_t object_settling_time(const object_info *info)
{
    int64_t tick = info->change_time % SECOND == 0 ? 2 * SECOND : 20 * MILLISECOND;
    int64_t age = wall_clock() - info->change_time;
    return age >= tick || age < -tick ? 0 : tick - age; /* the future means a wrong clock */
}

int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timespec_to_ns(now);
}

/* Marks what a remote store refuses to give, for error_holds_up. */
static stoker_status mark_refusal(const object_store *store, stoker_status status,
                                  stoker_error *err)
{
    if (status == STOKER_ERROR_SYSTEM && store->is_remote && err)
        err->system_errno = EREMOTEIO;
    return status;
}

stoker_status object_open(const char *path, open_object *out, object_info *info, stoker_error *err)
{
    const object_store *store = store_of(path);
    *out = (open_object){.path = path};
    *info = (object_info){0};
    TRY(error_name(mark_refusal(store, store->open(path, &out->handle, err), err), path, err));
    out->store = store;
    stoker_status status = store->look(path, out->handle, info, err);
    if (status != STOKER_OK)
        object_close(out);
    return error_name(status, path, err);
}

void object_close(open_object *object)
{
    if (object->store)
        object->store->close(object->handle);
    object->store = NULL;
}

void object_will_stream(const open_object *object, int64_t end)
{
    if (object->store->will_stream)
        object->store->will_stream(object->handle, end);
}

stoker_status object_read_some(const open_object *object, int64_t offset, void *data, size_t size,
                               size_t *got, stoker_error *err)
{
    const object_store *store = object->store;
    return mark_refusal(store, store->read(object->handle, offset, data, size, got, err), err);
}

stoker_status object_read(const open_object *object, int64_t offset, void *data, size_t size,
                          stoker_error *err)
{
    for (size_t done = 0, got; done < size; done += got) {
        TRY(object_read_some(object, offset + (int64_t)done, (uint8_t *)data + done, size - done,
                             &got, err));
        if (got == 0)
            return FAIL(err, STOKER_ERROR_IO, "ends early: %zu of %zu bytes are still expected",
                        size - done, size);
    }
    return STOKER_OK;
}

static stoker_status compare(const data_file *file, const object_info *now, stoker_error *err)
{
    if (now->size != file->size)
        return FAIL(err, STOKER_ERROR_IO,
                    "%s has changed since the dataset was opened: it had %" PRId64
                    " bytes and now has %" PRId64,
                    file->path, file->size, now->size);
    if (now->type != OBJECT_FILE || now->version != file->version)
        return FAIL(err, STOKER_ERROR_IO, "%s has changed since the dataset was opened",
                    file->path);
    return STOKER_OK;
}

stoker_status object_check_listed(const data_file *file, const open_object *object,
                                  stoker_error *err)
{
    object_info now = {0};
    const object_store *store = object ? object->store : store_of(file->path);
    if (store->open_listed)
        return STOKER_OK;
    stoker_status status = store->look(file->path, object ? object->handle : NO_HANDLE, &now, err);
    if (status == STOKER_OK)
        return compare(file, &now, err);
    error_prefix(err, "%s can no longer be read", file->path);
    return status;
}

stoker_status object_open_listed(const data_file *file, open_object *out, stoker_error *err)
{
    const object_store *store = store_of(file->path);
    if (store->open_listed) {
        *out = (open_object){.path = file->path};
        stoker_status status =
            mark_refusal(store, store->open_listed(file, &out->handle, err), err);
        TRY(error_name(status, file->path, err));
        out->store = store;
        return STOKER_OK;
    }
    object_info now;
    TRY(object_open(file->path, out, &now, err));
    stoker_status status = compare(file, &now, err);
    if (status != STOKER_OK)
        object_close(out);
    return status;
}

void object_expect(const data_file *file, int64_t offset, int64_t size)
{
    const object_store *store = store_of(file->path);
    if (store->expect)
        store->expect(file, offset, size);
    else
        object_read_ahead(file->path, offset, size);
}
