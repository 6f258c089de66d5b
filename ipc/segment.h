/* Shared memory: a memfd whose size is sealed, mapped once in each process that has it. */
#ifndef STOKER_IPC_SEGMENT_H
#define STOKER_IPC_SEGMENT_H

#include <stdatomic.h>

#include "base/system/huge_pages.h"
#include "stoker.h"

typedef struct segment {
    uint8_t *data;
    size_t size; /* whole pages */
    int fd;      /* -1 once closed; the mapping stays */
    uint64_t id; /* what processes call it among themselves; its owner chooses */
    atomic_int references;
    /* The last release frees the pages even if a fork of this process still maps them. */
    bool owns_pages;
} segment;

/* `label` shows in /proc as "memfd:stoker-<label>". Pages are committed when first touched. */
stoker_status segment_create(segment **out, const char *label, size_t size, stoker_error *err);

/* Maps a descriptor from another process. Takes `fd` in any case, and refuses one that could still
 * shrink. */
stoker_status segment_adopt(segment **out, int fd, stoker_error *err);

/* huge_page_make, for the one around `offset`. */
bool segment_make_huge(const segment *s, size_t offset);

/* On any thread. The last release unmaps and closes; NULL is fine. */
segment *segment_retain(segment *s);
void segment_release(segment *s);

#endif
