/* Buckets by aspect ratio: the shapes that a batch of images may have, and which an image gets. */
#ifndef STOKER_LOADER_SCHEMA_GROUPING_ASPECTS_H
#define STOKER_LOADER_SCHEMA_GROUPING_ASPECTS_H

#include "base/config/options.h"
#include "transforms/image/picture.h"
#include "transforms/pipeline.h"

enum { MAX_ASPECTS = 1024 };

/* Zeroed, there are none. */
typedef struct aspects {
    int count;
    extent shapes[MAX_ASPECTS]; /* from the tallest to the widest */
} aspects;

/* The keys of `bucket` that give the shapes. */
typedef struct aspect_options {
    const value *shapes;
    int64_t resolution, multiple;
    double max_ratio;
} aspect_options;

static inline bool aspects_are_asked(const value *bucket)
{
    return value_get(bucket, "shapes") || value_get(bucket, "resolution");
}

stoker_status aspects_read(aspects *a, const value *bucket, const aspect_options *o,
                           stoker_error *err);

/* An image's size in one number, as a sample's size is kept; -1 if it can be no image's. */
int64_t aspects_pack(extent size);
extent aspects_unpack(int64_t size);

/* The bucket whose ratio is nearest, by its logarithm, to that of a packed size; an unknown size
 * counts as square. This is part of the order format. */
int aspects_nearest(const aspects *a, int64_t size);

uint64_t aspects_fingerprint(const aspects *a, uint64_t print);

static inline size_terms aspects_terms(const aspects *a, int64_t bucket, int64_t epoch)
{
    return (size_terms){epoch, a->shapes[bucket].height, a->shapes[bucket].width};
}

#endif
