/* What filling counts as it goes, for the statistics. Each process adds to its own. */
#ifndef STOKER_BASE_TALLY_H
#define STOKER_BASE_TALLY_H

#include <stdint.h>

typedef enum tally_item {
    TALLY_FILL_TIME,   /* nanoseconds in all, */
    TALLY_STEPS_TIME,  /* of those in decoding, transforms and collation, */
    TALLY_DECODE_TIME, /* and of those in decoding */
    /* Of the steps' time, that for JPEGs which `reduced_decoding` would have made smaller. */
    TALLY_REDUCIBLE_TIME,
    TALLY_IMAGES,     /* image files read for their pixels, */
    TALLY_SEEK_HITS,  /* those that a seek table served, */
    TALLY_PIXEL_HITS, /* and those that the pixel cache did */
    TALLY_SEEK_BYTES, /* put into each cache */
    TALLY_PIXEL_BYTES,
    TALLY_REQUESTS, /* to remote stores, */
    TALLY_RETRIES,  /* and those that repeated a failed or slow one */
    TALLY_FETCHED_BYTES,
    TALLY_REMOTE_READS,
    TALLY_REMOTE_HITS,    /* reads that did not wait for the network, */
    TALLY_NETWORK_TIME,   /* and the nanoseconds that the others did */
    TALLY_CACHED_BYTES,   /* read from the disk cache */
    TALLY_CACHE_REFUSALS, /* bodies that it could not keep for the other processes */
    TALLY_ITEMS
} tally_item;

typedef struct tally {
    int64_t counts[TALLY_ITEMS];
} tally;

/* `t` may be NULL. */
static inline void tally_add(tally *t, tally_item item, int64_t amount)
{
    if (t)
        t->counts[item] += amount;
}

#endif
