/* The store of local files. A handle is a descriptor. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "storage/store.h"

/* Never blocks, even on a FIFO that has taken a file's place. */
enum { OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };

/* As FAIL_ERRNO, with nothing before the cause. */
static stoker_status fail_with(int number, stoker_error *err)
{
    stoker_status status = status_for_errno(number, STOKER_ERROR_IO);
    char scratch[128];
    stoker_fail(err, status, "%s%s", strerror_r(number, scratch, sizeof scratch),
                number == EMFILE ? "; raise `ulimit -n`" : "");
    if (err)
        err->system_errno = number;
    return status;
}

/* A file's times can be set to any year. */
static int64_t time_of(struct timespec t)
{
    return t.tv_sec < 0 ? 0 : t.tv_sec >= INT64_MAX / SECOND ? INT64_MAX : timespec_to_ns(t);
}

static void describe(const struct stat *s, object_info *out)
{
    out->type = S_ISREG(s->st_mode)   ? OBJECT_FILE
                : S_ISDIR(s->st_mode) ? OBJECT_FOLDER
                                      : OBJECT_SPECIAL;
    out->size = s->st_size;
    out->version = (uint64_t)s->st_mtim.tv_sec * SECOND + (uint64_t)s->st_mtim.tv_nsec;
    out->write_time = time_of(s->st_mtim);
    out->change_time = time_of(s->st_ctim);
    out->device = s->st_dev;
    out->inode = s->st_ino;
}

static stoker_status look(const char *path, object_handle fd, object_info *out, stoker_error *err)
{
    struct stat s;
    if ((fd == NO_HANDLE ? stat(path, &s) : fstat((int)fd, &s)) == 0) {
        describe(&s, out);
        return STOKER_OK;
    }
    int number = errno;
    out->is_link = lstat(path, &s) == 0;
    return fail_with(number, err);
}

static stoker_status offer_entry(const char *folder, int fd, const struct dirent *entry,
                                 const folder_reader *reader, stoker_error *err)
{
    const char *name = entry->d_name;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return STOKER_OK;
    if (!reader->needs_info(reader->user, name, entry->d_type == DT_REG))
        return reader->take(reader->user, name, NULL, err);
    struct stat s;
    if (fstatat(fd, name, &s, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT
                   ? STOKER_OK
                   : FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot list %s: %s", folder, name);
    object_info info = {.is_link = S_ISLNK(s.st_mode)};
    if (!info.is_link || fstatat(fd, name, &s, 0) == 0)
        describe(&s, &info);
    else if (errno == EIO || errno == ESTALE || errno == ENOMEM) /* which is no broken link */
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot list %s: %s", folder, name);
    return reader->take(reader->user, name, &info, err);
}

static stoker_status offer_entries(const char *folder, DIR *dir, const folder_reader *reader,
                                   stoker_error *err)
{
    for (const struct dirent *entry; errno = 0, entry = readdir(dir);)
        TRY(offer_entry(folder, dirfd(dir), entry, reader, err));
    return errno == 0 ? STOKER_OK : FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot list %s", folder);
}

static stoker_status list(const char *folder, const folder_reader *reader, stoker_error *err)
{
    DIR *dir = opendir(folder);
    if (!dir)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot list %s", folder);
    stoker_status status = offer_entries(folder, dir, reader, err);
    closedir(dir);
    return status;
}

static stoker_status open_file(const char *path, object_handle *fd, stoker_error *err)
{
    *fd = fd_above_stdio(open(path, OPEN_FLAGS));
    return *fd >= 0 ? STOKER_OK : fail_with(errno, err);
}

static stoker_status read_file(object_handle fd, int64_t offset, void *data, size_t size,
                               size_t *got, stoker_error *err)
{
    ssize_t count;
    do
        count = pread((int)fd, data, size, offset);
    while (count < 0 && errno == EINTR);
    *got = count < 0 ? 0 : (size_t)count;
    return count >= 0 ? STOKER_OK : FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot read");
}

static void close_file(object_handle fd)
{
    close((int)fd);
}

static void read_ahead(const char *path, int64_t offset, int64_t size)
{
    int fd = open(path, OPEN_FLAGS);
    if (fd >= 0)
        posix_fadvise(fd, offset, size, POSIX_FADV_WILLNEED);
    fd_close(&fd);
}

static stoker_status map(object_handle fd, size_t size, void **out, stoker_error *err)
{
    *out = mmap(NULL, size, PROT_READ, MAP_PRIVATE, (int)fd, 0);
    return *out != MAP_FAILED ? STOKER_OK : fail_with(errno, err);
}

static stoker_status real_path(const char *path, char *out, stoker_error *err)
{
    return realpath(path, out) ? STOKER_OK : fail_with(errno, err);
}

const object_store local_store = {
    .prefix = "", /* it takes the paths that no other store does */
    .look = look,
    .list = list,
    .open = open_file,
    .read = read_file,
    .close = close_file,
    .read_ahead = read_ahead,
    .map = map,
    .real_path = real_path,
};
