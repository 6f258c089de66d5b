/* One segment of one remote object, in the disk cache: a header, a checksum for each page, and the
 * pages, with holes for those that were never fetched.
 *
 * A checksum is written after its page, and covers the object's name, size and version and the
 * page's place. So a reader needs no lock, and whatever a kill, a power cut or a bad disk leaves is
 * a miss. The file's name is a hash, and no URL is kept. */
#ifndef STOKER_STORAGE_DISK_CACHE_CACHE_FILE_H
#define STOKER_STORAGE_DISK_CACHE_CACHE_FILE_H

#include "base/buffer.h"
#include "storage/disk_cache/disk_cache.h"
#include "storage/store.h"

enum { CACHE_PAGE = 4096, CACHE_SEGMENT = 16 << 20, CACHE_NAME_SIZE = 48 };

/* For an object whose server tells no version. Its bytes serve only the run that saw them. Above
 * the store it is any number below FIRST_TOLD_VERSION, and another in each run. */
enum { VERSION_UNTOLD = 1, FIRST_TOLD_VERSION = 1 << 30 };

typedef struct object_identity {
    uint64_t hash[2];  /* of the path */
    int64_t size;      /* or SIZE_UNKNOWN */
    uint64_t version;  /* or VERSION_UNKNOWN */
    bool is_on_branch; /* so another loader may be reading another version just now */
} object_identity;

object_identity object_identity_of(const char *path, int64_t size, uint64_t version);

/* Offsets are those in the object, and a range stays within the segment. A zeroed one is closed. */
typedef struct cache_file {
    bool is_open, has_claim;
    int fd;
    int64_t start; /* of the segment */
    object_identity object;
} cache_file;

/* Opens the segment that holds `offset`. A writer makes the file if there is none. */
bool cache_file_open(cache_file *f, disk_cache *c, const object_identity *object, int64_t offset,
                     bool to_write);
void cache_file_close(cache_file *f); /* which ends its claim */

typedef enum cache_match {
    CACHE_OTHER,    /* it holds nothing of that object */
    CACHE_DOUBTFUL, /* the version is unknown, and the file's may not be this run's */
    CACHE_SAME      /* then the file's size and version are in `object` */
} cache_match;

/* Reads the header. Unless `seen` is 0, it also notes that a server gave the version then; no later
 * time will do, since a run that began before it takes the version as current. */
cache_match cache_file_match(cache_file *f, const disk_cache *c, int64_t seen);

/* After CACHE_SAME. Gives as many of the first bytes as it holds. A damaged file is deleted. */
size_t cache_file_read(cache_file *f, const disk_cache *c, int64_t offset, void *data, size_t size);

/* ---- For writers. Ranges begin on a page, and end on one or with the object. ---- */

typedef struct byte_range {
    int64_t start, end;
} byte_range;

/* After CACHE_SAME. The first run of missing pages; an empty one at the end if there is none. The
 * kernel is asked for the pages before it. */
byte_range cache_file_find_gap(const cache_file *f, byte_range within);

/* Tells other processes that this one is fetching a range, until the file is closed or it dies.
 * False if another is fetching some of it, which is then `*taken`. */
bool cache_file_claim(cache_file *f, byte_range range, byte_range *taken);

/* `object` is complete. Bytes of any other version are dropped. False if these were not kept. */
bool cache_file_write(cache_file *f, disk_cache *c, const object_identity *object, int64_t offset,
                      span bytes);

/* Deletes it if nothing was ever written. */
void cache_file_abandon(cache_file *f, const disk_cache *c);

#endif
