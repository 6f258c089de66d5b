#include "storage/open_files.h"

#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/limits.h"

void open_files_share(open_files *set)
{
    set->capacity = (int)min_i64(set->capacity + OPEN_FILES_EACH,
                                 min_i64(limits_spare_descriptors(), OPEN_FILES_MAX));
}

void open_files_close_all(open_files *set)
{
    /* A forked child has closed what it inherited, and may have reused the numbers. */
    for (int i = 0; i < set->count && set->opened_by == getpid(); i++)
        object_close(&set->objects[i]);
    set->count = set->oldest = 0;
}

static const open_object *keep(open_files *set, const data_file *file, open_object object)
{
    int at = set->count;
    if (set->count < set->capacity) {
        set->count++;
    } else {
        at = set->oldest;
        set->oldest = at + 1 < set->count ? at + 1 : 0;
        object_close(&set->objects[at]);
    }
    set->files[at] = file;
    set->objects[at] = object;
    return &set->objects[at];
}

stoker_status open_files_find(open_files *set, const data_file *file, const open_object **out,
                              stoker_error *err)
{
    pid_t self = getpid();
    if (set->opened_by != self) {
        open_files_close_all(set);
        set->opened_by = self;
    }
    for (int i = 0; i < set->count; i++) {
        if (set->files[i] == file) {
            *out = &set->objects[i];
            return STOKER_OK;
        }
    }
    open_object object;
    stoker_status status = object_open_listed(file, &object, err);
    if (status == STOKER_ERROR_SYSTEM && set->count > 0) { /* descriptors have run out */
        set->capacity = (set->count + 1) / 2;
        open_files_close_all(set);
        status = object_open_listed(file, &object, err);
    }
    if (status == STOKER_OK)
        *out = keep(set, file, object);
    return status;
}
