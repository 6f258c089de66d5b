/* All that filling a batch needs: the dataset, the transforms, and the layout. The trainer
 * makes one, which workers get by fork; a spawned fork server makes its own from the same tree. */
#ifndef STOKER_LOADER_SCHEMA_SETUP_H
#define STOKER_LOADER_SCHEMA_SETUP_H

#include "datasets/dataset_type.h"
#include "loader/config/config.h"
#include "loader/config/settings.h"
#include "loader/config/store_access.h"
#include "loader/schema/grouping/aspects.h"
#include "loader/schema/grouping/grouping.h"
#include "loader/schema/layout.h"
#include "loader/schema/stages/stages.h"

typedef struct setup {
    value *root;
    settings settings;
    stoker_hooks hooks;
    store_access access;
    const dataset_type *type; /* NULL for the caller's own */
    stoker_dataset dataset;
    stages stages;
    aspects aspects;
    grouping grouping;
    buffer batch_steps; /* of own_step */
    buffer transforms;  /* of stoker_transform: the caller's and the plugins' */
    buffer given;       /* of given_dataset */
    bool has_callers_transforms;
    bool has_callers_picks; /* indices or weights */
    struct index_collector *collector;
    bool reads_in_lanes; /* see lane_use.h */
    tally *tally;        /* each process has its own copy */
    struct image_caches *caches;
    struct page_cache *documents; /* those that steps made and several rows need; or NULL */
    int64_t page_bytes; /* what the dataset's unpacked pages may take of a given `memory_limit` */
    stoker_error finish_note; /* why `finish: device` does less than it might; or empty */
    layout *layout;
    buffer layouts; /* of layout *: one for each batch size so far, once that has been changed */
    int64_t first_batch_size;
} setup;

/* Even after a failure, the setup must be closed. */
stoker_status setup_open(setup *s, const stoker_config *config, stoker_error *err);
void setup_close(setup *s);

enum { MAX_BATCH_SIZE = 1 << 24 };

/* The first part of opening: the dataset that `settings` describes. */
stoker_status setup_open_dataset(setup *s, stoker_error *err);

/* The caller frees it; NULL if none is to be kept. */
stoker_status setup_find_cache_dir(const settings *s, char **folder, stoker_error *err);

static inline bool setup_is_stream(const setup *s)
{
    return s->dataset.read != NULL;
}

/* Whether one worker must fill all of a batch. */
static inline bool setup_keeps_batches_whole(const setup *s)
{
    return !s->layout->fixed || s->batch_steps.size > 0 || s->stages.may_filter;
}

/* Whether whole runs of rows go to the dataset's fill_many. */
bool setup_fills_many(const setup *s);

/* Whether code that we did not write runs in the workers, and may need the host's descriptors. */
bool setup_has_callbacks(const setup *s);

/* Changes with the dataset's files and length. */
uint64_t setup_fingerprint(const setup *s);

/* Writes the dataset's name for a sample, or nothing. */
void setup_describe(const setup *s, int64_t index, char *text, size_t capacity);

#endif
