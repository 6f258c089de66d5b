/* What the native loader's workers do: run the hooks, and fill batches by their plans. */
#ifndef STOKER_LOADER_FILL_FILLER_H
#define STOKER_LOADER_FILL_FILLER_H

#include "loader/fill/lookahead.h"
#include "loader/fill/partner_reader.h"
#include "loader/fill/rows.h"
#include "loader/order/job_sources.h"

typedef struct filler {
    setup *setup;
    stoker_worker_info worker;
    rows rows;
    bool fills_many, gets_forecasts;
    buffer lanes;                /* of a stream: this rank's own, by number, */
    job_source stream;           /* and what they read */
    struct job_lanes *job_lanes; /* or NULL */
    dataset_extras runs;         /* for packing: a short cut past whole documents, unless zeroed */
    int64_t document;            /* and the one that `rows` holds, or -1 */
    struct page_user *documents; /* of the setup's, once it is needed */
    buffer held;                 /* a document on its way there */
    uint64_t generation;         /* of the last task with a forecast */
    int64_t working_set;         /* as the dataset was last told */
    lookahead lookahead;
    partner_reader partners;
} filler;

/* The filler must not move while the body is in use. */
worker_body filler_body(filler *f, setup *s);

/* What may change while the loader is open. Every job's payload ends with it. */
typedef struct job_terms {
    int64_t batch_size, reads_in_lanes;
} job_terms;

static inline job_terms job_terms_take(span *payload)
{
    job_terms terms;
    payload->size -= sizeof terms;
    span_read(&(span){payload->data + payload->size, sizeof terms}, &terms, sizeof terms);
    return terms;
}

/* Each is in the file of its name. */
stoker_status fill_map(filler *f, task *t, stoker_error *err);
stoker_status fill_packed(filler *f, task *t, stoker_error *err);
stoker_status fill_stream(filler *f, task *t, stoker_error *err);
void fill_packed_close(filler *f);
void fill_stream_close(filler *f);
stoker_status fill_lanes(filler *f, task *t, stoker_error *err);
void fill_lanes_close(filler *f);

#endif
