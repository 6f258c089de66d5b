#include "loader/fill/filler.h"

#include "base/error.h"
#include "base/system/clock.h"
#include "loader/order/forecast.h"
#include "loader/schema/setup_layout.h"

typedef stoker_status (*init_hook)(void *user, const stoker_worker_info *info, stoker_error *err);

static stoker_status run_init(init_hook hook, void *user, const stoker_worker_info *info,
                              stoker_error *err)
{
    error_clear(err);
    stoker_status status = hook ? hook(user, info, err) : STOKER_OK;
    if (status == STOKER_OK)
        return status;
    status = error_adopt(err, status, "it");
    error_prefix(err, "worker_init");
    return status;
}

static stoker_status start(void *user, const stoker_worker_info *info, stoker_error *err)
{
    filler *f = user;
    const setup *s = f->setup;
    if (info->done_fd >= 0) /* a worker must not keep the watcher of the thread that forked */
        remote_enter((remote_scope){s->access.session});
    f->worker = *info;
    stoker_status status = rows_open(&f->rows, s, info, err);
    if (status == STOKER_OK)
        status = run_init(s->hooks.worker_init, s->hooks.user, info, err);
    if (status == STOKER_OK)
        status = run_init(s->dataset.worker_init, s->dataset.user, info, err);
    if (status != STOKER_OK)
        rows_close(&f->rows);
    return status;
}

/* For the trace: what a task did since `start`, and counted meanwhile. */
static void note_task(task *t, int worker, int64_t start, const tally *counted)
{
    task_note *note = reply_add(t->reply, NOTE_TASK, sizeof *note);
    if (note)
        *note = (task_note){worker,
                            t->first,
                            t->count,
                            start,
                            counted->counts[TALLY_FILL_TIME],
                            counted->counts[TALLY_STEPS_TIME],
                            counted->counts[TALLY_DECODE_TIME]};
}

/* Leaves the task with only its plan. */
static void follow_forecast(filler *f, task *t)
{
    forecast coming = forecast_take(&t->payload);
    if (t->generation != f->generation) /* there was a seek */
        remote_forget_hints();
    f->generation = t->generation;
    if (t->first == 0)
        forecast_read_ahead(&coming, f->setup);
}

static stoker_status follow_terms(filler *f, task *t, stoker_error *err)
{
    job_terms terms = job_terms_take(&t->payload);
    f->setup->reads_in_lanes = terms.reads_in_lanes;
    (terms.reads_in_lanes ? fill_stream_close : fill_lanes_close)(f);
    if (terms.batch_size != f->setup->settings.batch_size)
        TRY(setup_set_batch_size(f->setup, terms.batch_size, err));
    if (f->rows.layout == f->setup->layout)
        return STOKER_OK;
    f->document = -1;
    rows_close(&f->rows);
    stoker_status status = rows_open(&f->rows, f->setup, &f->worker, err);
    if (status != STOKER_OK)
        rows_close(&f->rows);
    return status;
}

/* For the plans of indexed datasets. */
static void follow_working_set(filler *f, const task *t)
{
    int64_t bytes = ((const map_plan *)t->payload.data)->working_set;
    if (bytes == f->working_set)
        return;
    dataset_extras e = dataset_extras_of(f->setup->type, &f->setup->dataset);
    f->working_set = bytes;
    if (e.expect_working_set)
        e.expect_working_set(f->setup->dataset.user, bytes);
}

static stoker_status fill(filler *f, task *t, stoker_error *err)
{
    const setup *s = f->setup;
    bool reads_ahead = s->settings.read_ahead && s->dataset.read_ahead && !setup_is_stream(s) &&
                       !s->reads_in_lanes && !f->gets_forecasts;
    int64_t began = clock_now();
    TRY(follow_terms(f, t, err));
    if (f->gets_forecasts)
        follow_forecast(f, t);
    if (!setup_is_stream(s) && !s->reads_in_lanes)
        follow_working_set(f, t);
    if (reads_ahead)
        lookahead_before(&f->lookahead, &s->dataset, &f->rows.worker, t);
    rows_begin(&f->rows, t);
    stoker_status status = s->reads_in_lanes              ? fill_lanes(f, t, err)
                           : setup_is_stream(s)           ? fill_stream(f, t, err)
                           : grouping_packs(&s->grouping) ? fill_packed(f, t, err)
                                                          : fill_map(f, t, err);
    tally_add(s->tally, TALLY_FILL_TIME, clock_now() - began);
    if (reads_ahead)
        lookahead_after(&f->lookahead, s->tally);
    if (s->settings.trace && s->tally && status != STOKER_INTERRUPTED)
        note_task(t, f->rows.worker.id, began, s->tally);
    return status;
}

/* Waiting for a store counts as progress, so `sample_timeout` leaves that to `retry_for`. */
static bool keeps_waiting(void *user, const char *trouble)
{
    (void)trouble;
    task *t = user;
    return task_begin(t, atomic_load(&t->activity->mark), atomic_load(&t->activity->sample));
}

static stoker_status run(void *user, task *t, stoker_error *err)
{
    filler *f = user;
    const setup *s = f->setup;
    remote_scope outer = remote_enter((remote_scope){s->access.session, keeps_waiting, t});
    stoker_status status = fill(f, t, err);
    if (status < 0 && remote_was_interrupted())
        status = STOKER_INTERRUPTED;
    remote_enter(outer);
    remote_session_take_counts(s->access.session, s->tally);
    activity_publish(t->activity, s->tally);
    return status;
}

static void stop(void *user, const stoker_worker_info *info)
{
    filler *f = user;
    const setup *s = f->setup;
    lookahead_stop(&f->lookahead);
    partner_reader_close(&f->partners);
    fill_packed_close(f);
    fill_stream_close(f);
    fill_lanes_close(f);
    if (s->dataset.worker_exit)
        s->dataset.worker_exit(s->dataset.user, info);
    if (s->hooks.worker_exit)
        s->hooks.worker_exit(s->hooks.user, info);
    rows_close(&f->rows);
    if (info->done_fd >= 0)
        remote_session_rest(s->access.session);
}

worker_body filler_body(filler *f, setup *s)
{
    *f = (filler){.setup = s,
                  .fills_many = setup_fills_many(s),
                  .gets_forecasts = forecast_is_made(s),
                  .document = -1};
    if (stages_count(&s->stages) == 0 && s->grouping.dtype == s->grouping.field.dtype &&
        s->grouping.mask_value < 0)
        f->runs = dataset_extras_of(s->type, &s->dataset);
    return (worker_body){f,    start,     run,
                         stop, &s->hooks, dataset_extras_of(s->type, &s->dataset).unmapping_time};
}
