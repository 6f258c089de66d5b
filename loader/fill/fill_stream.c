/* Filling a batch from one of a rank's own lanes of a stream. */
#include "base/error.h"
#include "loader/fill/filler.h"
#include "loader/fill/lane_reader.h"

typedef struct own_lane {
    lane_reader reader;
    int shortages; /* batches in a row that failed for a lack of resources */
} own_lane;

enum { MAX_SHORTAGES = 4 };

void fill_stream_close(filler *f)
{
    own_lane *lanes = (own_lane *)f->lanes.data;
    for (size_t i = 0; i < f->lanes.size / sizeof *lanes; i++)
        lane_close(&lanes[i].reader);
    buffer_free(&f->lanes);
}

static own_lane *find_lane(filler *f, int64_t number)
{
    f->stream = (job_source){.seed = (uint64_t)f->setup->settings.seed, .is_stream = true};
    while (f->lanes.size <= number * sizeof(own_lane))
        if (!buffer_append(&f->lanes, &(own_lane){{&f->rows, &f->stream}}, sizeof(own_lane)))
            return NULL;
    return (own_lane *)f->lanes.data + number;
}

/* Whether only this batch is lost, and the next opens the lane again. */
static bool will_retry(own_lane *lane, const settings *s, const stoker_error *err)
{
    if (lane->reader.fault == LANE_BARRED)
        return false;
    /* Under epoch_steps no new epoch would bring the lane back. */
    return error_holds_up(err) || (lane->reader.fault == LANE_NOT_OPENED && s->epoch_steps > 0) ||
           (error_is_shortage(err) && ++lane->shortages < MAX_SHORTAGES);
}

static stoker_status fill_rows(lane_reader *lane, const stream_plan *plan, lane_note *note,
                               stoker_error *err)
{
    rows *r = lane->rows;
    const settings *s = &r->setup->settings;
    lane_name name = {0, plan->lane_id, plan->lane_count, plan->first_pass};
    stoker_status status = lane_move_to(lane, name, &plan->known, plan->start, err);
    while (status == STOKER_OK && note->samples < s->batch_size)
        if ((status = lane_fill_row(lane, note->samples, err)) == STOKER_OK)
            note->samples++;
    if (status != STOKER_OK && status != STOKER_END)
        return status;
    if (note->samples == 0 || (note->samples < s->batch_size && s->tail == TAIL_DROP))
        return STOKER_OK;
    task_begin(r->task, NO_MARK, -1);
    lane_ask_position(lane);
    rows_repeat_good(r, note->samples);
    note->rows = s->tail == TAIL_PAD ? s->batch_size : note->samples;
    for (int64_t row = note->samples; row < note->rows; row++)
        rows_blank(r, row);
    return rows_finish(r, note->rows, plan->epoch, err);
}

stoker_status fill_stream(filler *f, task *t, stoker_error *err)
{
    const stream_plan *plan = (const stream_plan *)t->payload.data;
    own_lane *lane = find_lane(f, plan->lane);
    if (!lane)
        return FAIL_MEMORY(err);
    TRY(rows_settle(&f->rows, 0, plan->epoch, err));
    lane_note note = {0};
    stoker_status status = fill_rows(&lane->reader, plan, &note, err);
    if (status == STOKER_INTERRUPTED)
        return status;
    if (status == STOKER_OK)
        lane->shortages = 0;
    note.ended = lane->reader.ended;
    note.latest = lane->reader.latest;
    if (lane->reader.fault) {
        note.ended = !will_retry(lane, &f->setup->settings, err);
        if (note.ended && status != STOKER_ERROR_WORKER)
            error_append(err, "; the rest of the lane is left out");
        lane_name_fault(&lane->reader, err);
    }
    lane_note *reply = reply_add(t->reply, NOTE_LANE, sizeof note);
    if (!reply)
        return FAIL_MEMORY(err);
    *reply = note;
    return status;
}
