/* Filling a batch from one lane of a stream. A worker keeps its lanes open from batch to batch.
 * When one is not where the plan needs it, it is opened again at the last checkpoint and read on
 * to that point; so recovering, resuming and rewinding are all the same thing. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/fill/filler.h"
#include "loader/order/plan.h"

typedef struct lane_reader {
    bool in_use; /* the rest describes a lane that was opened */
    bool open, ended;
    void *cursor;
    int64_t first_pass;
    int64_t count;     /* samples read */
    checkpoint latest; /* always in the current pass */
    int shortages;     /* batches in a row that failed for a lack of resources */
} lane_reader;

typedef struct lane_work {
    filler *filler;
    rows *rows;
    const stoker_dataset *dataset;
    const stream_plan *plan;
    lane_reader *lane;
    bool will_retry; /* the lane failed, but only for this batch */
} lane_work;

/* A read that kills its worker bars the way on; a transform that does costs one sample. */
enum { PHASE_READ, PHASE_TRANSFORM, PHASES };

enum { MAX_SHORTAGES = 4 };

static void close_cursor(const stoker_dataset *d, lane_reader *lane)
{
    if (lane->open && d->close_lane)
        d->close_lane(lane->cursor);
    lane->open = false;
}

void fill_stream_close(filler *f)
{
    lane_reader *lanes = (lane_reader *)f->lanes.data;
    for (size_t i = 0; i < f->lanes.size / sizeof *lanes; i++)
        close_cursor(&f->setup->dataset, &lanes[i]);
    buffer_free(&f->lanes);
}

static lane_reader *find_lane(filler *f, int64_t number)
{
    while (f->lanes.size <= number * sizeof(lane_reader))
        if (!buffer_append(&f->lanes, &(lane_reader){0}, sizeof(lane_reader)))
            return NULL;
    return (lane_reader *)f->lanes.data + number;
}

static stoker_status end_lane(lane_work *w, stoker_status status)
{
    close_cursor(w->dataset, w->lane);
    w->lane->ended = true;
    return status;
}

/* Only this batch tells of the failure, and it may be cancelled; so the next one starts afresh. */
static stoker_status fail_lane(lane_work *w, stoker_error *err)
{
    w->lane->in_use = false;
    if (err->status != STOKER_ERROR_WORKER && !w->will_retry)
        error_append(err, "; the rest of the lane is left out");
    error_prefix(err, "worker %d, lane %" PRId64, w->rows->worker.id, w->plan->lane_id);
    err->worker = w->rows->worker.id;
    return end_lane(w, err->status);
}

/* Only this batch is lost to a shortage, and the next opens the lane again; but not for ever. */
static bool outlasts_shortage(lane_work *w, const stoker_error *err)
{
    return error_is_shortage(err) && ++w->lane->shortages < MAX_SHORTAGES;
}

/* A built-in stream cannot read on after a shortage without shifting all its later samples. */
static stoker_status check_read(lane_work *w, stoker_status status, stoker_error *err)
{
    const dataset_type *type = w->filler->setup->type;
    status = inputs_check(&w->rows->in, status, "read", err);
    if (status >= 0 || !error_is_shortage(err) || !type || type->keeps_descriptors)
        return status;
    w->will_retry = outlasts_shortage(w, err);
    return fail_lane(w, err);
}

static int64_t index_of(const lane_work *w, int64_t count)
{
    return (count - w->lane->latest.pass_start) * w->plan->lane_count + w->plan->lane_id;
}

static stoker_status begin_step(lane_work *w, int64_t mark, int64_t index, stoker_error *err)
{
    /* In the caller's own thread a stop is only a pause, after which the batch starts again. */
    bool must_go_on = w->dataset->single_pass && !w->rows->in_worker;
    if (!task_begin(w->rows->task, mark, index) && !must_go_on)
        return STOKER_INTERRUPTED;
    const char *deaths = task_death_cause(w->rows->task, mark);
    error_clear(err);
    return deaths ? FAIL(err, STOKER_ERROR_DATA, "%s", deaths) : STOKER_OK;
}

static uint64_t pass_seed(const lane_work *w, int use)
{
    uint64_t seed = (uint64_t)w->filler->setup->settings.seed;
    return derive_seed(derive_seed(seed, use), w->lane->latest.pass);
}

static stoker_status open_at(lane_work *w, checkpoint point, stoker_error *err)
{
    lane_reader *lane = w->lane;
    close_cursor(w->dataset, lane);
    *lane = (lane_reader){.first_pass = w->plan->first_pass,
                          .count = point.count,
                          .latest = point,
                          .shortages = lane->shortages};
    stoker_status status = begin_step(w, NO_MARK, -1, err);
    if (status != STOKER_OK)
        return status;
    stoker_lane wanted = {.id = w->plan->lane_id,
                          .count = w->plan->lane_count,
                          .pass = point.pass,
                          .seed = pass_seed(w, SEED_LANES),
                          .shuffle = w->filler->setup->settings.shuffle,
                          .position = point.position_size ? lane->latest.position : NULL,
                          .position_size = point.position_size};
    status = w->dataset->open_lane(w->dataset->user, &wanted, &lane->cursor, err);
    lane->in_use = true;
    lane->open = status == STOKER_OK;
    if (lane->open)
        return STOKER_OK;
    error_adopt(err, status, "open_lane");
    /* Under epoch_steps no new epoch would bring the lane back. */
    w->will_retry = w->filler->setup->settings.epoch_steps > 0 || outlasts_shortage(w, err);
    return fail_lane(w, err);
}

/* Under epoch_steps a lane starts over when it runs out, unless it gave nothing at all. */
static stoker_status start_next_pass(lane_work *w, stoker_error *err)
{
    lane_reader *lane = w->lane;
    if (w->filler->setup->settings.epoch_steps <= 0 || lane->count == lane->latest.pass_start)
        return end_lane(w, STOKER_END);
    checkpoint start = {
        .count = lane->count, .pass = lane->latest.pass + 1, .pass_start = lane->count};
    return open_at(w, start, err);
}

/* Reads one sample into a row. An error is a bad sample's, unless it has ended the lane. */
static stoker_status read_sample(lane_work *w, int64_t row, stoker_error *err)
{
    lane_reader *lane = w->lane;
    while (!lane->ended) {
        int64_t index = index_of(w, lane->count);
        stoker_status status = begin_step(w, lane->count * PHASES + PHASE_READ, index, err);
        if (status < 0) {
            error_prefix(err, "the stream cannot get past sample %" PRId64, index);
            err->sample = index;
            return fail_lane(w, err);
        }
        TRY(status);
        int64_t epoch = lane->latest.pass;
        stoker_sample *sample =
            rows_aim(w->rows, row, epoch, derive_seed(pass_seed(w, SEED_SAMPLES), index));
        status = w->dataset->read(lane->cursor, sample, err);
        if (status != STOKER_END) {
            lane->count++;
            return check_read(w, status, err);
        }
        TRY(start_next_pass(w, err));
    }
    return STOKER_END;
}

static bool can_read_on(const lane_work *w)
{
    const lane_reader *lane = w->lane;
    return lane->in_use && lane->first_pass == w->plan->first_pass &&
           lane->count <= w->plan->start && lane->count >= w->plan->known.count &&
           (lane->open || w->plan->start > 0);
}

/* Whether this worker, or one before it, may have taken samples of the plan's pass. */
static bool was_begun(const lane_work *w)
{
    return w->plan->start > 0 || w->rows->task->careful ||
           (w->lane->in_use && w->lane->first_pass == w->plan->first_pass);
}

static stoker_status move_to_start(lane_work *w, stoker_error *err)
{
    if (!can_read_on(w)) {
        if (w->dataset->single_pass && was_begun(w)) {
            stoker_fail(err, STOKER_ERROR_WORKER,
                        "the stream cannot recover its place, since it can be read only once");
            return fail_lane(w, err);
        }
        TRY(open_at(w, w->plan->known, err));
    }
    while (w->lane->count < w->plan->start) {
        stoker_status status = read_sample(w, 0, err);
        rows_discard_staged(w->rows);
        if (status > 0 || w->lane->ended)
            return status;
    }
    return STOKER_OK;
}

static stoker_status fill_row(lane_work *w, int64_t row, stoker_error *err)
{
    stoker_status status = read_sample(w, row, err);
    if (status > 0 || w->lane->ended)
        return status;
    int64_t count = w->lane->count - 1, index = index_of(w, count);
    if (status == STOKER_OK)
        status = begin_step(w, count * PHASES + PHASE_TRANSFORM, index, err);
    if (status == STOKER_OK)
        status = rows_commit(w->rows, row, err);
    rows_indices(w->rows)[row] = index;
    rows_valid(w->rows)[row] = status == STOKER_OK;
    return status < 0 ? rows_report_bad(w->rows, row, index, err) : status;
}

/* A stream has nothing else at hand, so a bad row repeats the last good one, or the first. */
static void put_stand_ins(rows *r, int64_t samples)
{
    int64_t good = 0;
    while (good < samples && !rows_valid(r)[good])
        good++;
    for (int64_t row = 0; row < samples; row++) {
        if (rows_valid(r)[row])
            good = row;
        else if (good < samples)
            rows_copy(r, good, row);
        else
            rows_blank(r, row);
    }
}

static void ask_position(lane_work *w)
{
    lane_reader *lane = w->lane;
    uint8_t position[STOKER_POSITION_MAX];
    size_t size = lane->open && w->dataset->tell ? w->dataset->tell(lane->cursor, position) : 0;
    if (size == 0 || size > sizeof position)
        return;
    lane->latest.count = lane->count;
    lane->latest.position_size = size;
    memcpy(lane->latest.position, position, size);
}

static stoker_status fill_rows(lane_work *w, lane_note *note, stoker_error *err)
{
    const settings *s = &w->filler->setup->settings;
    stoker_status status = move_to_start(w, err);
    while (status == STOKER_OK && note->samples < s->batch_size)
        if ((status = fill_row(w, note->samples, err)) == STOKER_OK)
            note->samples++;
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    if (note->samples == 0 || (note->samples < s->batch_size && s->tail == TAIL_DROP))
        return STOKER_OK;
    task_begin(w->rows->task, NO_MARK, -1);
    ask_position(w);
    put_stand_ins(w->rows, note->samples);
    note->rows = s->tail == TAIL_PAD ? s->batch_size : note->samples;
    for (int64_t row = note->samples; row < note->rows; row++)
        rows_blank(w->rows, row);
    return rows_finish(w->rows, note->rows, w->plan->epoch, err);
}

stoker_status fill_stream(filler *f, task *t, stoker_error *err)
{
    const stream_plan *plan = (const stream_plan *)t->payload.data;
    lane_work w = {f, &f->rows, &f->setup->dataset, plan, find_lane(f, plan->lane)};
    if (!w.lane)
        return FAIL_MEMORY(err);
    lane_note note = {0};
    stoker_status status = fill_rows(&w, &note, err);
    if (status == STOKER_INTERRUPTED)
        return status;
    if (status == STOKER_OK)
        w.lane->shortages = 0;
    note.ended = w.lane->ended && !w.will_retry;
    note.latest = w.lane->latest;
    lane_note *reply = reply_add(t->reply, NOTE_LANE, sizeof note);
    if (!reply)
        return FAIL_MEMORY(err);
    *reply = note;
    return status;
}
