/* Entries under 128-bit keys, in memory that processes share. It takes no lock, so a process
 * may be killed at any moment, and then at most wastes the room of one entry.
 *
 * Nothing is ever removed. When every sample comes once an epoch, in any order, the ones that came
 * first serve as well as any others, whereas the most recently used are the least likely next. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_STORE_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_STORE_H

#include <stddef.h>
#include <stdint.h>

enum { STORE_ALIGNMENT = 64, STORE_OVERHEAD = 2 * STORE_ALIGNMENT };

/* `data` is aligned, starts as zeros, and has at least STORE_OVERHEAD bytes. It is used from its
 * start, and never beyond `size`. */
typedef struct store {
    uint8_t *data;
    size_t size;
    /* Told of each part before its first use; may be NULL. */
    void (*prepare)(const struct store *self, size_t offset, size_t bytes);
    /* How far this user may fill it at the moment, up to `size`; may be NULL. */
    size_t (*limit)(const struct store *self);
    uint64_t seed; /* of the keys' hash. Unless it is known, no one can make files that collide */
} store;

typedef struct store_key {
    uint64_t low, high; /* as if random */
} store_key;

typedef struct store_entry {
    void *data;    /* aligned; NULL if there was none, and no room */
    int64_t added; /* how much of the store this call used up */
} store_entry;

size_t store_used(const store *s);

/* The entry with this key and size. If there is none, one is added that is all zeros. */
store_entry store_get(const store *s, store_key key, size_t size);

#endif
