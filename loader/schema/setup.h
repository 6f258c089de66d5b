/* All that filling a batch needs: the dataset, the transforms, and the layout. The trainer
 * makes one, which workers get by fork; a spawned fork server makes its own from the same tree. */
#ifndef STOKER_LOADER_SCHEMA_SETUP_H
#define STOKER_LOADER_SCHEMA_SETUP_H

#include "datasets/dataset_type.h"
#include "loader/config/config.h"
#include "loader/config/settings.h"
#include "loader/schema/grouping.h"
#include "loader/schema/layout.h"
#include "loader/schema/stages.h"

typedef struct source {
    value *root;
    settings settings;
    stoker_hooks hooks;
    const dataset_type *type; /* NULL for the caller's own */
    stoker_dataset dataset;
    stages stages;
    grouping grouping;
    buffer batch_steps; /* of own_step */
    buffer transforms;  /* of stoker_transform: the caller's and the plugins' */
    bool has_callers_transforms;
    tally *tally; /* each process has its own copy */
    struct image_caches *caches;
    layout *layout;
} source;

/* Even after a failure, the source must be closed. */
stoker_status source_open(source *s, const stoker_config *config, stoker_error *err);
void source_close(source *s);

/* The caller frees it; NULL if none is to be kept. */
stoker_status source_find_cache_dir(const settings *s, char **folder, stoker_error *err);

static inline bool source_is_stream(const source *s)
{
    return s->dataset.read != NULL;
}

/* Whether one worker must fill all of a batch. */
static inline bool source_keeps_batches_whole(const source *s)
{
    return !s->layout->fixed || s->batch_steps.size > 0;
}

/* Whether whole runs of rows go to the dataset's fill_many. */
bool source_fills_many(const source *s);

/* Whether code that we did not write runs in the workers, and may need the host's descriptors. */
bool source_has_callbacks(const source *s);

/* Changes with the dataset's files and length. */
uint64_t source_fingerprint(const source *s);

/* Writes the dataset's name for a sample, or nothing. */
void source_describe(const source *s, int64_t index, char *text, size_t capacity);

#endif
