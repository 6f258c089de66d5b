#include "transforms/text/table_memory.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/sizes.h"

#define HUGE_PAGE ((size_t)(2 * MIB))

static size_t in_whole_pages(size_t size)
{
    return size + -size % HUGE_PAGE;
}

void *table_memory_map(size_t size)
{
    size = in_whole_pages(size);
    uint8_t *all =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)all % HUGE_PAGE;
    if (before > 0)
        munmap(all, before);
    munmap(all + before + size, HUGE_PAGE - before);
    madvise(all + before, size, MADV_HUGEPAGE);
    return all + before;
}

void table_memory_unmap(void *table, size_t size)
{
    if (table)
        munmap(table, in_whole_pages(size));
}
