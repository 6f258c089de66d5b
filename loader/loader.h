/* A stoker_loader, for the files that implement its calls. */
#ifndef STOKER_LOADER_LOADER_H
#define STOKER_LOADER_LOADER_H

#include "loader/feed/foresight.h"
#include "loader/fill/filler.h"
#include "loader/report.h"
#include "loader/trace.h"

struct stoker_loader {
    setup setup;
    filler filler;
    worker_body body;
    feed *feed;
    foresight foresight;
    engine *engine;
    buffer payload;
    json_t *files;        /* their summary, once a state needed it */
    int64_t epoch_errors; /* replaced samples in this epoch */
    bool warned_of_labels;
    stoker_error failure; /* final, unless its status is STOKER_OK */
    stoker_info info;
    stoker_stats stats;
    reporter reporter;
    trace *trace; /* or NULL */
};

/* Fails in a forked child, and for a NULL. */
stoker_status loader_check(const stoker_loader *l, stoker_error *err);

/* After the feed has moved: drops the batches under way, and starts on the right ones. */
void loader_restart(stoker_loader *l);

/* Adds the dataset's name for the sample that an error is about. */
void loader_name_sample(const stoker_loader *l, stoker_error *err);

#endif
