/* Finding one number for each of many samples by reading them. A loader of its own does that, so
 * the work is spread over workers, and a file that kills one is only a bad sample. */
#ifndef STOKER_LOADER_SCHEMA_GROUPING_MEASURING_H
#define STOKER_LOADER_SCHEMA_GROUPING_MEASURING_H

#include "datasets/index/index_cache.h"
#include "loader/schema/setup.h"

enum { ALL_VALUES = -1 };

typedef struct measure {
    const char *name; /* of the field, for messages */
    int value;        /* that `take` needs, or ALL_VALUES; only the stages that lead to it run */
    int64_t (*take)(const void *user, const stoker_sample *sample);
    const void *user;
    int64_t if_bad;
    /* Unless 0, only so many first bytes of a file are read at first, and all of it only if that
     * gives `if_bad`. */
    size_t enough;
} measure;

/* Writes the numbers of `count` samples: of those listed, or of all if `indices` is NULL.
 * `builder`, if not NULL, is told of each. */
stoker_status measure_samples(const setup *s, const measure *what, const int64_t *indices,
                              int64_t count, int64_t *numbers, index_builder *builder,
                              stoker_error *err);

#endif
