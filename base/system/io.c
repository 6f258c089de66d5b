#include "base/system/io.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"

/* Linux moves just under 2 GiB a call, and some callbacks take an int. */
static size_t one_transfer(size_t size)
{
    return size < (size_t)GIB ? size : (size_t)GIB;
}

static stoker_status check_count(int64_t count, size_t asked, const char *verb, stoker_error *err)
{
    if (count < 0 && errno == EAGAIN)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot %s without blocking", verb);
    if (count < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot %s", verb);
    if ((uint64_t)count > asked)
        return FAIL(err, STOKER_ERROR_IO, "the %s callback claims %" PRId64 " bytes of %zu", verb,
                    count, asked);
    return STOKER_OK;
}

static stoker_status read_some(stoker_read_fn read, void *user, void *data, size_t size,
                               size_t *got, stoker_error *err)
{
    int64_t count;
    do {
        errno = EIO; /* for a callback that fails without setting it */
        count = read(user, data, one_transfer(size));
    } while (count < 0 && errno == EINTR);
    *got = (size_t)count;
    return check_count(count, one_transfer(size), "read", err);
}

stoker_status read_exact(stoker_read_fn read, void *user, void *data, size_t size,
                         stoker_error *err)
{
    for (size_t done = 0, got; done < size; done += got) {
        TRY(read_some(read, user, (char *)data + done, size - done, &got, err));
        if (got == 0)
            return FAIL(err, STOKER_ERROR_IO, "ends early: %zu of %zu bytes are still expected",
                        size - done, size);
    }
    return STOKER_OK;
}

stoker_status write_exact(stoker_write_fn write, void *user, const void *data, size_t size,
                          stoker_error *err)
{
    for (size_t done = 0; done < size;) {
        size_t asked = one_transfer(size - done);
        errno = EIO;
        int64_t count = write(user, (const char *)data + done, asked);
        if (count < 0 && errno == EINTR)
            continue;
        TRY(check_count(count, asked, "write", err));
        if (count == 0)
            return FAIL(err, STOKER_ERROR_IO, "takes no more: %zu of %zu bytes are unwritten",
                        size - done, size);
        done += (size_t)count;
    }
    return STOKER_OK;
}

stoker_status read_to_end(stoker_read_fn read, void *user, size_t limit, buffer *out,
                          stoker_error *err)
{
    size_t start = out->size;
    for (size_t got = 1; got > 0; out->size += got) {
        if (out->size - start > limit)
            return FAIL(err, STOKER_ERROR_DATA, "larger than the limit of %s",
                        format_bytes((int64_t)limit).text);
        if (!buffer_reserve(out, out->size + 4 * KIB))
            return FAIL_MEMORY(err);
        TRY(read_some(read, user, out->data + out->size, out->capacity - out->size, &got, err));
    }
    out->data[out->size] = '\0';
    return STOKER_OK;
}

typedef struct file_position {
    int fd;
    int64_t offset;
} file_position;

static int64_t read_fd(void *fd, void *data, size_t size)
{
    return read(*(int *)fd, data, size);
}

static int64_t read_fd_at(void *user, void *data, size_t size)
{
    file_position *at = user;
    int64_t count = pread(at->fd, data, size, at->offset);
    at->offset += max_i64(count, 0);
    return count;
}

static int64_t write_fd(void *fd, const void *data, size_t size)
{
    return write(*(int *)fd, data, size);
}

stoker_status fd_read_exact(int fd, void *data, size_t size, stoker_error *err)
{
    return read_exact(read_fd, &fd, data, size, err);
}

stoker_status fd_read_exact_at(int fd, void *data, size_t size, int64_t offset, stoker_error *err)
{
    return read_exact(read_fd_at, &(file_position){fd, offset}, data, size, err);
}

stoker_status fd_write_exact(int fd, const void *data, size_t size, stoker_error *err)
{
    sigset_t deadly, previous;
    sigemptyset(&deadly);
    sigaddset(&deadly, SIGPIPE);
    sigaddset(&deadly, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &deadly, &previous);
    stoker_status status = write_exact(write_fd, &fd, data, size, err);
    if (status != STOKER_OK)
        sigtimedwait(&deadly, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

int fd_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    fd_close(&fd);
    return moved;
}

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

stoker_status file_read_all(const char *path, size_t limit, buffer *out, stoker_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s", path);
    stoker_status status = read_to_end(read_fd, &fd, limit, out, err);
    if (status != STOKER_OK)
        error_prefix(err, "%s", path);
    fd_close(&fd);
    return status;
}
