/* An open `mix` dataset, for the file that reads it. */
#ifndef STOKER_DATASETS_MIX_MIX_H
#define STOKER_DATASETS_MIX_MIX_H

#include "datasets/mix/mix_fields.h"
#include "datasets/mix/mix_schedule.h"
#include "storage/open_files.h"

typedef struct mix_options {
    const char *type, *index;
    const value *datasets, *schedule;
    int weigh;
} mix_options;

typedef struct mix {
    mix_options options;
    value *tree; /* the config, without the sources' weights and names */
    mix_source *sources;
    int64_t *starts;
    int count; /* of those opened */
    int64_t length;
    buffer parts;
    char **names;    /* of the sources */
    double *weights; /* likewise */
    mix_schedule schedule;
    shared_fields shared;
    open_files open_files; /* for all sources, unless an outer mix has its own */
} mix;

/* Sets all of `out` but `user` and `close`. */
void mix_serve(const mix *m, stoker_dataset *out);
dataset_extras mix_extras(void *user);

/* mix_lanes.c. If a source is a stream, the first makes `out` one too; it keeps its `fill`. */
void mix_serve_streams(const mix *m, stoker_dataset *out);
stoker_status mix_open_part(void *user, int part, const stoker_lane *which, void **cursor,
                            stoker_error *err);

#endif
