#include "storage/open_files.h"

#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/sizes.h"

void open_files_share(open_files *set)
{
    set->capacity = (int)min_i64(set->capacity + OPEN_FILES_EACH,
                                 min_i64(limits_spare_descriptors(), OPEN_FILES_MAX));
}

void open_files_close_all(open_files *set)
{
    /* A forked child has closed what it inherited, and may have reused the numbers. */
    for (int i = 0; i < set->count && set->opened_by == getpid(); i++)
        close(set->fds[i]);
    set->count = set->oldest = 0;
}

static void keep(open_files *set, const data_file *file, int fd)
{
    int place = set->count;
    if (set->count < set->capacity) {
        set->count++;
    } else {
        place = set->oldest;
        set->oldest = place + 1 < set->count ? place + 1 : 0;
        close(set->fds[place]);
    }
    set->files[place] = file;
    set->fds[place] = fd;
}

stoker_status open_files_get(open_files *set, const data_file *file, int *fd, stoker_error *err)
{
    pid_t self = getpid();
    if (set->opened_by != self) {
        open_files_close_all(set);
        set->opened_by = self;
    }
    for (int i = 0; i < set->count; i++) {
        if (set->files[i] == file) {
            *fd = set->fds[i];
            return STOKER_OK;
        }
    }
    stoker_status status = data_file_open(file, fd, err);
    if (status == STOKER_ERROR_SYSTEM && set->count > 0) { /* descriptors have run out */
        set->capacity = (set->count + 1) / 2;
        open_files_close_all(set);
        status = data_file_open(file, fd, err);
    }
    if (status == STOKER_OK)
        keep(set, file, *fd);
    return status;
}
