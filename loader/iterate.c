/* The iterator: feeds the engine, and turns its jobs into batches, errors and ends of epochs. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/batch.h"
#include "loader/loader.h"
#include "loader/schema/reply.h"

/* Drops the batches under way, so that the next plan is for where the caller stands. */
static void drop_jobs(stoker_loader *l)
{
    engine_cancel(l->engine);
    foresight_replan(&l->foresight);
}

static stoker_status submit_one(stoker_loader *l, stoker_error *err)
{
    job_request request = {.bytes = l->setup.layout->fixed_bytes};
    l->payload.size = 0;
    stoker_status status = foresight_plan(&l->foresight, &l->payload, &request, err);
    job_terms terms = {l->setup.settings.batch_size, l->setup.reads_in_lanes};
    if (status == STOKER_OK && !buffer_append(&l->payload, &terms, sizeof terms))
        status = FAIL_MEMORY(err);
    request.payload = (span){l->payload.data, l->payload.size};
    if (status == STOKER_OK)
        status = engine_submit(l->engine, &request, err);
    if (status != STOKER_OK) /* a plan may be lost */
        drop_jobs(l);
    return status;
}

static stoker_status top_up(stoker_loader *l, stoker_error *err)
{
    if (l->foresight.is_on)
        foresight_note_refusals(&l->foresight,
                                engine_get_stats(l->engine).counted.counts[TALLY_CACHE_REFUSALS]);
    while (engine_wants_job(l->engine))
        TRY(submit_one(l, err));
    return STOKER_OK;
}

/* A failure here comes again, and is reported, when the caller next waits. With no workers there
 * is nobody to work ahead, and a job would only claim a slot early. */
static void work_ahead(stoker_loader *l)
{
    if (l->info.workers > 0)
        top_up(l, NULL);
}

static bool keeps_waiting(void *loader, const char *trouble)
{
    stoker_loader *l = loader;
    if (store_access_keeps_waiting(&l->setup.access, trouble) &&
        !engine_consume_interrupt(l->engine))
        return true;
    engine_interrupt(
        l->engine); /* so that it is reported even if this wait was for working ahead */
    return false;
}

/* For planning, which may ask a remote dataset for sizes. */
static remote_scope loader_enter(stoker_loader *l)
{
    return remote_enter((remote_scope){l->setup.access.session, keeps_waiting, l});
}

void loader_restart(stoker_loader *l)
{
    remote_scope outer = loader_enter(l);
    drop_jobs(l);
    work_ahead(l);
    remote_enter(outer);
}

static int64_t errors_allowed(const stoker_loader *l)
{
    const settings *s = &l->setup.settings;
    if (s->max_error_count >= 0)
        return s->max_error_count;
    return (int64_t)ceil(s->max_error_share * (double)l->feed->error_base - 1e-9);
}

/* Workers report in any order; the caller hears of rows in theirs. */
static const replaced_note *next_replaced(span reply, int64_t after_row)
{
    const replaced_note *first = NULL;
    for (const replaced_note *r; (r = reply_next(&reply, NOTE_REPLACED, sizeof *r));)
        if (r->row > after_row && (!first || r->row < first->row))
            first = r;
    return first;
}

static stoker_status count_replaced(stoker_loader *l, span reply, stoker_error *err)
{
    for (const replaced_note *r = next_replaced(reply, -1); r; r = next_replaced(reply, r->row)) {
        if (l->epoch_errors >= errors_allowed(l)) {
            stoker_fail(err, STOKER_ERROR_DATA,
                        "more bad samples in this epoch than max_errors allows (%" PRId64 "): %s",
                        errors_allowed(l), r->message);
            err->worker = r->worker;
            err->sample = r->sample;
            return STOKER_ERROR_DATA;
        }
        l->epoch_errors++;
        l->stats.replaced_samples++;
        log_event(&l->setup.hooks, &(stoker_event){.type = STOKER_EVENT_REPLACED,
                                                   .message = r->message,
                                                   .worker = r->worker,
                                                   .sample = r->sample});
    }
    return STOKER_OK;
}

static void count_cells(stoker_stats *stats, const arrival *a, span reply)
{
    stats->sequence_cells += a->cells;
    stats->padding_cells += a->padding;
    for (const cells_note *r; (r = reply_next(&reply, NOTE_CELLS, sizeof *r));) {
        stats->sequence_cells += r->cells;
        stats->padding_cells += r->padding;
    }
}

static void warn_of_odd_labels(stoker_loader *l, span reply)
{
    const int64_t *sample = reply_next(&reply, NOTE_ODD_LABELS, sizeof *sample);
    if (sample && !l->warned_of_labels)
        log_message(&l->setup.hooks, STOKER_EVENT_WARNING,
                    "the labels of sample %" PRId64 " differ from its tokens, and `pack.labels` "
                    "expects each token itself or -100; use `pack.mask` for 0 and 1, and do not "
                    "shift labels, since `pack` does",
                    *sample);
    l->warned_of_labels |= sample != NULL;
}

/* Leaves `*batch` NULL, with no error, for a job that holds no batch. */
static stoker_status make_batch(stoker_loader *l, job *j, const arrival *a, stoker_batch **batch,
                                stoker_error *err)
{
    job_result result = job_get_result(j);
    if (a->rows == 0) /* a stream's dropped tail may be short because a shard failed */
        return a->samples > 0 ? count_replaced(l, result.reply, err) : STOKER_OK;
    if (result.error)
        return error_copy(err, result.error);
    TRY(count_replaced(l, result.reply, err));
    span notes = result.reply;
    const filtered_note *filtered = reply_next(&notes, NOTE_FILTERED, sizeof *filtered);
    int64_t left = filtered ? clamp_i64(filtered->rows, 1, a->rows) : a->rows;
    TRY(batch_from_job(batch, j, l->setup.layout, left, err));
    l->stats.batches++;
    l->stats.samples += a->samples - (filtered ? filtered->samples : 0);
    count_cells(&l->stats, a, result.reply);
    warn_of_odd_labels(l, result.reply);
    return STOKER_OK;
}

/* The feed stays where it is. Nothing starts before the next call, since by then the store may be
 * back, and a failure from the meantime would be stale. */
static stoker_status report_outage(stoker_loader *l, job *j, stoker_error *err)
{
    stoker_status status = error_copy(err, job_get_result(j).error);
    job_release(j, false);
    drop_jobs(l);
    return status;
}

static stoker_status take_job(stoker_loader *l, bool wait, stoker_batch **batch, stoker_error *err)
{
    job *j;
    TRY(top_up(l, err));
    stoker_status status = engine_take(l->engine, wait, &j, err);
    if (status == STOKER_ERROR_TIMEOUT || status == STOKER_ERROR_WORKER)
        loader_name_sample(l, err);
    TRY(status);
    job_result result = job_get_result(j);
    if (result.error && error_holds_up(result.error))
        return report_outage(l, j, err);
    job_terms_take(&result.payload);
    result.payload = foresight_plan_in(&l->foresight, result.payload);
    int64_t epoch = l->feed->epoch, step = l->feed->step;
    trace_job(l->trace, j, epoch, step);
    arrival a = {0};
    status = l->feed->ops->accept(l->feed, &result, &a, err);
    if (status == STOKER_OK)
        status = make_batch(l, j, &a, batch, err);
    l->stats.failed_batches += status != STOKER_OK;
    if (*batch) {
        (*batch)->epoch = epoch;
        (*batch)->step = step;
    } else {
        job_release(j, false);
    }
    if (a.replan)
        loader_restart(l);
    else
        work_ahead(l);
    return status;
}

static stoker_status advance(stoker_loader *l, bool wait, stoker_batch **batch, stoker_error *err)
{
    while (!*batch) {
        if (engine_consume_interrupt(l->engine))
            return STOKER_INTERRUPTED;
        if (l->failure.status != STOKER_OK)
            return error_copy(err, &l->failure);
        if (l->feed->ended) {
            if (l->feed->step == 0)
                log_message(&l->setup.hooks, STOKER_EVENT_WARNING,
                            "the epoch gave no batch: the stream is empty, or `tail: drop` meets "
                            "only lanes that are shorter than batch_size");
            l->feed->ops->start_next_epoch(l->feed);
            l->epoch_errors = 0;
            return STOKER_END;
        }
        stoker_status status = take_job(l, wait, batch, err);
        if (status == STOKER_ERROR_WORKER)
            l->failure = *err;
        TRY(status);
    }
    return STOKER_OK;
}

static void count_wait(reporter *r, int64_t waited)
{
    histogram_add(&r->waits, waited - r->waited);
    r->waited = waited;
}

static stoker_status next(stoker_loader *l, bool wait, stoker_batch **batch, stoker_error *err)
{
    if (!batch)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "`batch` is NULL");
    *batch = NULL;
    TRY(loader_check(l, err));
    stoker_error error;
    int64_t start = l->trace ? clock_now() : 0;
    remote_scope outer = loader_enter(l);
    stoker_status status = advance(l, wait, batch, &error);
    if (status == STOKER_INTERRUPTED && remote_was_interrupted())
        engine_consume_interrupt(l->engine);
    remote_enter(outer);
    if (l->trace && status != STOKER_AGAIN)
        trace_call(l->trace, start, clock_now());
    if (status == STOKER_OK)
        count_wait(&l->reporter, engine_wait_time(l->engine));
    if (status == STOKER_INTERRUPTED)
        stoker_fail(err, status, "interrupted");
    return status < 0 ? error_copy(err, &error) : status;
}

stoker_status stoker_next(stoker_loader *loader, stoker_batch **batch, stoker_error *err)
{
    return next(loader, true, batch, err);
}

stoker_status stoker_try_next(stoker_loader *loader, stoker_batch **batch, stoker_error *err)
{
    return next(loader, false, batch, err);
}

int stoker_fd(const stoker_loader *loader)
{
    return engine_fd(loader->engine);
}

void stoker_interrupt(stoker_loader *loader)
{
    if (loader && engine_is_ours(loader->engine))
        engine_interrupt(loader->engine);
}

void stoker_set_stream(stoker_loader *loader, stoker_stream stream)
{
    if (engine_is_ours(loader->engine))
        engine_set_stream(loader->engine, stream);
}

stoker_status stoker_seek(stoker_loader *loader, int64_t epoch, int64_t step, stoker_error *err)
{
    TRY(loader_check(loader, err));
    if (epoch < 0 || epoch > MAX_EPOCH || step < 0)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "cannot seek to epoch %" PRId64 ", step %" PRId64,
                    epoch, step);
    feed *f = loader->feed;
    /* Setting the epoch that is about to start anyway keeps the batches that are ready. */
    if (step == 0 && f->ended && epoch == f->epoch + 1) {
        f->ops->start_next_epoch(f);
    } else if (step != 0 || f->step != 0 || f->ended || epoch != f->epoch) {
        remote_scope outer = store_access_enter(&loader->setup.access);
        stoker_status status = f->ops->seek(f, epoch, step, err);
        remote_enter(outer);
        TRY(status);
        loader_restart(loader);
    }
    loader->epoch_errors = 0;
    return STOKER_OK;
}

stoker_status stoker_set_indices(stoker_loader *loader, const int64_t *indices, int64_t count,
                                 stoker_error *err)
{
    TRY(loader_check(loader, err));
    TRY(loader->feed->ops->set_indices(loader->feed, indices, indices ? count : 0, err));
    loader->epoch_errors = 0;
    loader_restart(loader);
    return STOKER_OK;
}
