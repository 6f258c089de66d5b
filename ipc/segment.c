#include "ipc/segment.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"

enum { SIZE_SEALS = F_SEAL_SHRINK | F_SEAL_GROW };

static stoker_status map_segment(segment **out, int fd, size_t size, stoker_error *err)
{
    segment *s = malloc(sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    void *data = map_shared(fd, size);
    if (data == MAP_FAILED) {
        stoker_status status =
            FAIL_ERRNO(err, STOKER_ERROR_MEMORY, "cannot map %s of shared memory",
                       format_bytes((int64_t)size).text);
        free(s);
        return status;
    }
    *s = (segment){.data = data, .size = size, .fd = fd, .references = 1};
    *out = s;
    return STOKER_OK;
}

static stoker_status size_and_seal(int fd, size_t size, stoker_error *err)
{
    /* Going past this limit would raise SIGXFSZ in the host. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return FAIL(err, STOKER_ERROR_MEMORY,
                    "%s of shared memory is over the file size limit; raise `ulimit -f`",
                    format_bytes((int64_t)size).text);
    if (ftruncate(fd, (off_t)size) != 0 || fcntl(fd, F_ADD_SEALS, SIZE_SEALS | F_SEAL_SEAL) != 0)
        return FAIL_ERRNO(err, STOKER_ERROR_MEMORY, "cannot make %s of shared memory",
                          format_bytes((int64_t)size).text);
    return STOKER_OK;
}

stoker_status segment_create(segment **out, const char *label, size_t size, stoker_error *err)
{
    char name[64];
    snprintf(name, sizeof name, "stoker-%s", label);
    size = round_up(size ? size : 1, (size_t)sysconf(_SC_PAGESIZE));
    int fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot create shared memory (memfd_create)");
    stoker_status status = size_and_seal(fd, size, err);
    if (status == STOKER_OK)
        status = map_segment(out, fd, size, err);
    if (status != STOKER_OK)
        fd_close(&fd);
    return status;
}

stoker_status segment_adopt(segment **out, int fd, stoker_error *err)
{
    struct stat info;
    int seals = fcntl(fd, F_GET_SEALS);
    stoker_status status;
    if (seals < 0 || (seals & SIZE_SEALS) != SIZE_SEALS)
        status = FAIL(err, STOKER_ERROR_SYSTEM, "a descriptor is not sealed shared memory");
    else if (fstat(fd, &info) != 0)
        status = FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot find the size of shared memory");
    else
        status = map_segment(out, fd, (size_t)info.st_size, err);
    if (status != STOKER_OK)
        fd_close(&fd);
    return status;
}

bool segment_make_huge(const segment *s, size_t offset)
{
    offset -= offset % HUGE_PAGE;
    return offset + HUGE_PAGE <= s->size && huge_page_make(s->data + offset);
}

segment *segment_retain(segment *s)
{
    atomic_fetch_add(&s->references, 1);
    return s;
}

void segment_release(segment *s)
{
    if (!s || atomic_fetch_sub(&s->references, 1) > 1)
        return;
    if (s->owns_pages)
        madvise(s->data, s->size, MADV_REMOVE);
    munmap(s->data, s->size);
    fd_close(&s->fd);
    free(s);
}
