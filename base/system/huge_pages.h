/* Huge pages in shared memory, which are touched and freed over ten times faster. */
#ifndef STOKER_BASE_SYSTEM_HUGE_PAGES_H
#define STOKER_BASE_SYSTEM_HUGE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

/* As mmap, at an address that suits huge pages. `size` is whole pages. With an `fd` of -1 it gives
 * new memory, which forks share. */
void *map_shared(int fd, size_t size);

/* Asks for the one that starts there, and keeps its content. False if asking for the next is no
 * use. */
bool huge_page_make(void *page);

#endif
