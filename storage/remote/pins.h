/* Pins make all of a loader's processes read the same data, where it could change under them: what
 * one of them finds first holds for all. They lie in memory that forked children share, and take no
 * lock, so a kill harms nothing. With NULL, or no room left, each goes by what it finds itself. */
#ifndef STOKER_STORAGE_REMOTE_PINS_H
#define STOKER_STORAGE_REMOTE_PINS_H

#include "base/buffer.h"

typedef struct pins pins;

pins *pins_new(void); /* NULL when memory runs out */
void pins_free(pins *p);

/* Of an object that no listing gave a version, by the hash of its path. Gives the pinned version,
 * which is `found` if there was none. With VERSION_UNKNOWN it only asks. */
uint64_t pin_version(pins *p, uint64_t object, uint64_t found);

/* The same for the commit that a branch stands for. With NULL it only asks. */
const char *pin_commit(pins *p, const char *branch, const char *found);

typedef struct pinned_commit {
    char branch[512], commit[48];
} pinned_commit;

/* Gives each in turn, from a `*cursor` of 0, and then NULL. */
const pinned_commit *pins_next_commit(const pins *p, int *cursor);

/* For a spawned program, which shares no memory. The first appends the commits. The second takes
 * them off `packed`, for that program's next pins_new. False when memory or bytes run out. */
bool pins_pack(const pins *p, buffer *out);
bool pins_inherit(span *packed);

#endif
