/* Fetches scattered parts of memory into the cache, a steady distance ahead of whoever reads them
 * in turn. It only gives hints, so nothing need lie at the addresses. */
#ifndef STOKER_BASE_SYSTEM_PREFETCHER_H
#define STOKER_BASE_SYSTEM_PREFETCHER_H

#include "base/buffer.h"

enum { PREFETCHER_PARTS = 64, PREFETCHER_LINE = 64 };

/* A zeroed one does nothing. */
typedef struct prefetcher {
    uintptr_t at, end;
    const span *next, *last;
} prefetcher;

/* Call once for each line that is read. */
static inline void prefetcher_step(prefetcher *p)
{
    if (__builtin_expect(p->at >= p->end, 0)) {
        if (p->next == p->last)
            return;
        p->at = (uintptr_t)p->next->data / PREFETCHER_LINE * PREFETCHER_LINE;
        p->end = (uintptr_t)p->next->data + p->next->size;
        p->next++;
    }
    __builtin_prefetch((const void *)p->at);
    p->at += PREFETCHER_LINE;
}

/* For up to PREFETCHER_PARTS parts, which must last as long as the prefetcher.
 *
 * Finding a page takes longer than reading a short part of it, above all in a virtual machine, and
 * holds up the hints behind it. Asking for all the pages at once lets those searches overlap. */
static inline prefetcher prefetcher_start(const span *parts, size_t count)
{
    enum { PAGE = 4096, PAGES_OF_A_PART = 4, LEAD = 4096 };
    for (const span *part = parts; part < parts + count; part++) {
        uintptr_t at = (uintptr_t)part->data, end = at + part->size;
        for (int page = 0; page < PAGES_OF_A_PART && at < end; page++, at += PAGE - at % PAGE)
            __builtin_prefetch((const void *)at);
    }
    prefetcher p = {.next = parts, .last = parts + count};
    for (int line = 0; line < LEAD / PREFETCHER_LINE; line++)
        prefetcher_step(&p);
    return p;
}

#endif
