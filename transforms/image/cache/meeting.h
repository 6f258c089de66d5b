/* How the loaders of one user and one cache_dir come to use the same stores. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_MEETING_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_MEETING_H

#include <limits.h>

#include "ipc/segment.h"

typedef struct meeting {
    int board;             /* of ipc/notices.h; -1 once the loader has left, or if it never came */
    uint64_t topic;        /* tells this company from others that use the board */
    char folder[PATH_MAX]; /* the user's own, under cache_dir; or empty, */
    int folder_errno;      /* and why */
    bool met_stranger;     /* a loader of another build, or under other limits */
    bool was_barred;       /* from the memory of another */
} meeting;

/* Takes the turn, so that loaders which start together do not each make a store. With `uses_disk`
 * false, `cache_dir` is only a name. False, with errno, if there is no way to meet. */
bool meeting_begin(meeting *m, const char *cache_dir, bool uses_disk);
void meeting_end_turn(const meeting *m);

typedef struct store_name {
    char label[64];
    int64_t capacity;
} store_name;

/* The name of the common store for the option `key`, as this process can use it. */
store_name meeting_name_store(const meeting *m, const char *key, int64_t budget);

/* NULL if nobody within reach has it. */
segment *meeting_find(meeting *m, const store_name *name);
bool meeting_offer(meeting *m, const char *key, const store_name *name, const segment *memory);

/* In a fork of the loader's process, which must leave the notices up, `withdraws` is false. */
void meeting_leave(meeting *m, bool withdraws);

#endif
