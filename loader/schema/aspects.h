/* Buckets by aspect ratio: the shapes that a batch of images may have, and which an image gets. */
#ifndef STOKER_LOADER_SCHEMA_ASPECTS_H
#define STOKER_LOADER_SCHEMA_ASPECTS_H

#include "base/config/options.h"
#include "transforms/image/picture.h"
#include "transforms/pipeline.h"

enum { MAX_ASPECTS = 256 };

/* Zeroed, there are none. */
typedef struct aspects {
    int count;
    extent shapes[MAX_ASPECTS]; /* from the tallest to the widest */
} aspects;

static inline size_terms aspects_terms(const aspects *a, int64_t bucket, int64_t epoch)
{
    return (size_terms){epoch, a->shapes[bucket].height, a->shapes[bucket].width};
}

#endif
