/* The slots, each of which holds a batch. Small ones share a segment. Not thread-safe. */
#ifndef STOKER_ENGINE_POOL_H
#define STOKER_ENGINE_POOL_H

#include "pinmem/pinner.h"
#include "pinmem/placement.h"

enum { SLOT_ALIGNMENT = 256 };

typedef struct slot {
    struct pool_segment *parent;
    segment *memory;
    size_t offset, size;
    pin_buffer *pin; /* NULL without a pinner */
    struct slot *next;
    bool used;
    int filler; /* the worker that last wrote to it */
} slot;

typedef struct pool {
    /* Set by the owner: */
    size_t slot_size; /* of new slots; rises to the largest that any has grown to */
    int64_t byte_limit;
    pinner *pinner;
    const placement *placement;
    void (*retired)(void *user, uint64_t segment_id);
    void *user;

    size_t least_size; /* smaller slots are replaced before they are taken again */
    int64_t slots, bytes;
    uint64_t last_id;
    struct pool_segment *segments;
    slot *free;    /* last in, first out, to stay in the cache and leave spare ones untouched */
    slot *cooling; /* given back, but perhaps still read by the GPU */
} pool;

/* Adds at least `count` free slots, or as many as the limit allows; an error if that is none. */
stoker_status pool_grow(pool *p, int64_t count, stoker_error *err);

/* Makes every slot that is taken from now on at least this large. */
void pool_require(pool *p, size_t size);

/* NULL if none is free. Prefers one that `worker` filled last: its processor may still hold those
 * lines, and taking them from another's cache costs more than a cheap batch does. */
slot *pool_take(pool *p, int worker);
void pool_give_back(pool *p, slot *s);

/* Frees the cooling slots that the GPU is done with. */
void pool_reclaim(pool *p);

uint64_t pool_new_segment_id(pool *p);

/* Moves a taken slot to a larger segment, and takes that. A failure changes nothing else. If that
 * many slots of this size would pass the limit, the unused ones go. */
stoker_status pool_replace_memory(pool *p, slot *s, segment *grown, stoker_error *err);

/* Destroy a taken slot, and all that are not taken. */
void pool_drop(pool *p, slot *s);
void pool_drop_unused(pool *p);

/* Once no process will be sent a slot again, so that batches that are kept cost no descriptor. */
void pool_close_descriptors(pool *p);

#endif
