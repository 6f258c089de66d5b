/* The folder in which a user's processes on one machine keep the bytes of remote objects.
 *
 * It holds cache files (cache_file.h), spread over shelves, and a ledger of what each shelf takes.
 * A writer locks its shelf and enters the bytes before it writes them, so a kill can only leave the
 * ledger too high, and a sweep puts that right. Any file may be deleted at any time. Nothing here
 * fails: what cannot be kept is not kept. */
#ifndef STOKER_STORAGE_DISK_CACHE_DISK_CACHE_H
#define STOKER_STORAGE_DISK_CACHE_DISK_CACHE_H

#include "stoker.h"

enum { CACHE_SHELVES = 256 };

/* A version that was seen since a run began, and by its route, is taken as current. */
typedef struct cache_run {
    int64_t start;  /* wall_clock() */
    uint64_t route; /* stores_route(), since one URL may name objects in several stores */
} cache_run;

typedef struct disk_cache {
    int folder, ledger;
    cache_run run;
    int64_t room; /* what the budget and the disk allowed it when it was opened */

    /* For the one thread that writes. */
    int64_t budget;
    bool is_prepared;
    int64_t squeezed_budget, squeezed_until; /* after the disk was full */
    int next_shelf;                          /* to sweep */
} disk_cache;

/* A negative `budget` is half of the room that the disk has for it. False if there can be no cache
 * there; there is nothing to close then. */
bool disk_cache_open(disk_cache *c, const char *cache_dir, int64_t budget, cache_run run);
void disk_cache_close(disk_cache *c);

/* Makes room for `bytes` more on a shelf, and locks it until disk_cache_end_write; or gives false.
 */
bool disk_cache_begin_write(disk_cache *c, int shelf, int64_t bytes);
void disk_cache_end_write(disk_cache *c, int shelf);

/* Says that the disk refused a write, so that for a while the cache takes less than it has now. */
void disk_cache_note_full(disk_cache *c);

/* For the thread that writes: `room`, or less while the disk is full. */
int64_t disk_cache_room_now(const disk_cache *c);

/* ---- For sweep.c ---- */

/* A process that is stopped with a shelf locked must hold up no other, so this can give up. */
bool shelf_lock(disk_cache *c, int shelf);
void shelf_unlock(disk_cache *c, int shelf);
int64_t ledger_get(const disk_cache *c, int shelf);
bool ledger_set(const disk_cache *c, int shelf, int64_t bytes);
int64_t ledger_total(const disk_cache *c);

/* Counts what a shelf holds, and enters that. */
void disk_cache_recount(disk_cache *c, int shelf);

/* Deletes the oldest files of some shelves, towards a total of `goal`. */
void disk_cache_sweep(disk_cache *c, int64_t goal);

#endif
