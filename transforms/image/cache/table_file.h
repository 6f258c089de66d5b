/* The file in which seek tables outlast their run.
 *
 * It holds a head, an index of buckets, and a ring of records in which the newest overwrite the
 * oldest. A record has a checksum that covers its key, and the index only tells where to look. So
 * nothing is locked or synced, and whatever happens to the file can only lose tables. It is read
 * and written by calls, since a mapping would raise SIGBUS on a full disk or a shortened file. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_TABLE_FILE_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_TABLE_FILE_H

#include <limits.h>

#include "transforms/image/cache/store.h"
#include "transforms/image/codecs/decoder.h"

/* What the users of one store know in common. It starts as zeros. */
typedef struct table_file_state {
    _Atomic int64_t cursor;     /* where the next record goes */
    _Atomic int64_t ring_units; /* the most that any of them allows */
    _Atomic int64_t debt;       /* the time that they have waited for the disk, and not made up */
} table_file_state;

typedef struct table_file_head {
    char magic[16];
    uint64_t seed; /* of the keys */
    int64_t buckets;
    uint64_t checksum;
} table_file_head;

/* Another process may use a copy, with `state` set anew. */
typedef struct table_file {
    char path[PATH_MAX];
    table_file_head head;
    int64_t ring_units;
    uint64_t build; /* what another build has written is not found */
    table_file_state *state;
    _Atomic uint64_t opening; /* a pid and its descriptor; each process opens the file itself */
} table_file;

typedef enum table_file_use { TABLES_NOT_KEPT, TABLES_ONLY_READ, TABLES_KEPT } table_file_use;

/* Fills in all but `build` and `state`. Unless `folder` has a file that is sound and this user's
 * alone, one is made with `seed`. It grows to `budget`, or a quarter of the disk's free room if
 * that is less. Leaves no descriptor open, and the reason in errno if the file cannot be written.
 */
table_file_use table_file_prepare(table_file *f, const char *folder, int64_t budget, uint64_t seed);
void table_file_close(table_file *f);

/* Loading returns how many points it set. If the disk has been too slow to be of use, they do not
 * try, and return -1 and false. */
int64_t table_file_load(table_file *f, store_key key, seek_point *points, int64_t count);
bool table_file_save(table_file *f, store_key key, const seek_point *points, int64_t count);

/* ---- For this module's own files ---- */

enum { CURSOR_AT = 64, INDEX_AT = 128, BUCKET_SLOTS = 16, RING_UNIT = 64 };

static inline int64_t table_file_ring_start(int64_t buckets)
{
    return INDEX_AT + buckets * BUCKET_SLOTS * (int64_t)sizeof(uint64_t);
}

/* This process's descriptor, or -1 if the file is no longer the one that was prepared. */
int table_file_descriptor(table_file *f);

/* False unless all was written. Raises no SIGXFSZ. */
bool table_file_write(int fd, const void *data, size_t size, int64_t offset);

static inline void raise_atomically(_Atomic int64_t *number, int64_t least)
{
    for (int64_t now = *number; now < least && !atomic_compare_exchange_weak(number, &now, least);)
        continue;
}

#endif
