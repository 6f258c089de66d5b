#include "storage/sample_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/sample.h"

int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timespec_to_ns(now);
}

stoker_status folder_resolve(const value *v, char real[PATH_MAX], stoker_error *err)
{
    char *path = value_path(v);
    if (!path)
        return FAIL_MEMORY(err);
    struct stat info;
    stoker_status status = STOKER_OK;
    if (!realpath(path, real) || stat(real, &info) != 0)
        status = FAIL_ERRNO(err, STOKER_ERROR_CONFIG, "%s", path);
    else if (!S_ISDIR(info.st_mode))
        status = FAIL(err, STOKER_ERROR_CONFIG, "%s is not a folder", path);
    if (status != STOKER_OK)
        value_locate(v, err);
    free(path);
    return status;
}

/* A change of status alone may be a new link or owner, and one in the future is a wrong clock. */
static bool has_changed(const sample_file *file, const struct stat *info)
{
    int64_t status_time = timespec_to_ns(info->st_ctim);
    if (status_time <= file->run_start || status_time > wall_clock())
        return false;
    return info->st_mtim.tv_sec >= INT64_MAX / SECOND ||
           (info->st_mtim.tv_sec > 0 && timespec_to_ns(info->st_mtim) > file->run_start) ||
           (file->known_size >= 0 && file->known_size != info->st_size);
}

static stoker_status check(sample_file *file, stoker_error *err)
{
    struct stat info;
    if (file->fd < 0 || fstat(file->fd, &info) != 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s", file->path);
    if (!S_ISREG(info.st_mode))
        return FAIL(err, STOKER_ERROR_DATA, "%s is not a regular file", file->path);
    if (has_changed(file, &info))
        return FAIL(err, STOKER_ERROR_IO, "%s has changed since the dataset was opened",
                    file->path);
    if (info.st_size > MAX_VALUE_BYTES)
        return FAIL(err, STOKER_ERROR_DATA, "%s is larger than the limit of %s", file->path,
                    format_bytes(MAX_VALUE_BYTES).text);
    file->size = info.st_size;
    return STOKER_OK;
}

stoker_status sample_file_open(sample_file *file, stoker_error *err)
{
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    stoker_status status = check(file, err);
    if (status != STOKER_OK)
        fd_close(&file->fd);
    return status;
}

stoker_status sample_file_read(sample_file *file, void *data, stoker_error *err)
{
    stoker_status status =
        data ? fd_read_exact(file->fd, data, (size_t)file->size, err) : FAIL_MEMORY(err);
    fd_close(&file->fd);
    if (status != STOKER_OK)
        error_prefix(err, "%s", file->path);
    return status;
}

/* Until the file system's clock has moved on, another change could leave the time as it is. */
static bool has_settled(struct timespec changed)
{
    int64_t tick = changed.tv_nsec == 0 ? 2 * SECOND : 20 * MILLISECOND;
    return changed.tv_sec > 0 && changed.tv_sec < INT64_MAX / SECOND &&
           timespec_to_ns(changed) < wall_clock() - tick;
}

bool sample_is_cached(stoker_sample *sample, int field, const sample_file *file, int64_t offset)
{
    cell *c = &sample->cells[field];
    struct stat info;
    if (!c->reader.is_cached || fstat(file->fd, &info) != 0 || !has_settled(info.st_ctim))
        return false;
    file_version version = {file->path, offset, file->size, timespec_to_ns(info.st_ctim),
                            info.st_ino};
    return c->reader.is_cached(c->reader.user, &version, &c->note);
}

stoker_status sample_file_fill(sample_file *file, stoker_sample *sample, int field,
                               stoker_error *err)
{
    if (!sample_is_cached(sample, field, file, 0))
        return sample_file_read(file, stoker_sample_reserve(sample, field, file->size), err);
    fd_close(&file->fd);
    return STOKER_OK;
}

void file_read_ahead(const char *path, int64_t offset, int64_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0)
        posix_fadvise(fd, offset, size, POSIX_FADV_WILLNEED);
    fd_close(&fd);
}
