#include "base/system/huge_pages.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/system/sleeps.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* Linux 5.14 */
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

/* In a process that locks all its future memory, a plain mmap would fill all of a cache's room. */
static void *map_unlocked(void *place, size_t size, int flags, int fd)
{
    void *data = mmap(place, size, PROT_NONE, flags | MAP_FIXED, fd, 0);
    if (data == MAP_FAILED)
        return MAP_FAILED;
    munlock(data, size);
    return mprotect(data, size, PROT_READ | PROT_WRITE) == 0 ? data : MAP_FAILED;
}

/* A huge page is mapped as one only at an address that is a multiple of its size. */
void *map_shared(int fd, size_t size)
{
    int flags = MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS | MAP_NORESERVE : 0);
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    if (slack == 0)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    uint8_t *area = mmap(NULL, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return MAP_FAILED;
    size_t lead = -(uintptr_t)area % HUGE_PAGE;
    void *data = map_unlocked(area + lead, size, flags, fd);
    int failure = errno;
    munmap(area, data == MAP_FAILED ? size + slack : lead);
    if (data != MAP_FAILED)
        munmap(area + lead + size, slack - lead);
    errno = failure;
    return data;
}

bool huge_page_make(void *page)
{
    int64_t sleeps = thread_sleep_count();
    /* The kernel collapses only a range that has a page. Unlike MADV_HUGEPAGE, this works where
     * shmem_enabled is "never", as it is by default. */
    bool works =
        madvise(page, 1, MADV_POPULATE_READ) == 0 &&
        (madvise(page, HUGE_PAGE, MADV_COLLAPSE) == 0 || errno == EAGAIN || errno == EBUSY);
    thread_forget_sleeps(sleeps);
    return works;
}
