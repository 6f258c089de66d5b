#include "loader/fill/lane_reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/config/ranks.h"
#include "storage/remote/session.h"

/* A stream's read that kills its worker bars the way on; a transform that does costs one sample. */
enum { PHASE_READ, PHASE_TRANSFORM, PHASES };

/* The lanes that share one stream's shuffle buffer, since a batch draws on about so many. */
enum { MOST_PEERS = 16 };

static const setup *setup_of(const lane_reader *lane)
{
    return lane->rows->setup;
}

static bool is_endless(const lane_reader *lane)
{
    return setup_of(lane)->settings.epoch_steps > 0;
}

void lane_close(lane_reader *lane)
{
    if (lane->open && lane->source->is_stream && setup_of(lane)->dataset.close_lane)
        setup_of(lane)->dataset.close_lane(lane->cursor);
    lane->open = false;
}

stoker_status lane_fail(lane_reader *lane, lane_fault fault, stoker_error *err)
{
    lane_close(lane);
    lane->in_use = false;
    lane->ended = true;
    lane->fault = fault;
    return err->status;
}

void lane_name_fault(const lane_reader *lane, stoker_error *err)
{
    if (lane->source->name)
        error_prefix(err, "source '%s'", lane->source->name);
    error_prefix(err, "worker %d, lane %" PRId64, lane->rows->worker.id, lane->name.number);
    err->worker = lane->rows->worker.id;
}

/* Names a sample's work among that of all lanes in one batch. */
static int64_t mark_of(const lane_reader *lane, int64_t count, int phase)
{
    uint64_t start = derive_seed(lane->name.source, lane->name.number) >> 2;
    return (int64_t)start + count * PHASES + phase;
}

static stoker_status begin_step(lane_reader *lane, int64_t mark, int64_t index, stoker_error *err)
{
    /* In the caller's own thread a stop is only a pause, after which the batch starts again. */
    bool must_go_on = setup_of(lane)->dataset.single_pass && !lane->rows->in_worker;
    if (!task_begin(lane->rows->task, mark, index) && !must_go_on)
        return STOKER_INTERRUPTED;
    const char *deaths = task_death_cause(lane->rows->task, mark);
    error_clear(err);
    return deaths ? FAIL(err, STOKER_ERROR_DATA, "%s", deaths) : STOKER_OK;
}

static uint64_t pass_seed(const lane_reader *lane, int use)
{
    return derive_seed(derive_seed(lane->source->seed, use), lane->latest.pass);
}

/* The part of the data that the lane reads in this pass. Job-wide lanes all give equally often, so
 * they move round: else one with less data would repeat that more often, for ever. */
static int64_t part_in_pass(const lane_reader *lane)
{
    int64_t moves = lane->is_job_wide && is_endless(lane) ? lane->latest.pass : 0;
    return (lane->name.number + moves) % lane->name.count;
}

/* ---- Opening ---- */

static stoker_status open_stream(lane_reader *lane, stoker_error *err)
{
    const setup *s = setup_of(lane);
    stoker_lane wanted = {.id = part_in_pass(lane),
                          .count = lane->name.count,
                          .pass = lane->latest.pass,
                          .seed = pass_seed(lane, SEED_LANES),
                          .shuffle = s->settings.shuffle,
                          .position = lane->latest.position_size ? lane->latest.position : NULL,
                          .position_size = lane->latest.position_size,
                          .peers = lane->is_job_wide ? min_i64(lane->name.count, MOST_PEERS) : 0};
    dataset_extras extras = dataset_extras_of(s->type, &s->dataset);
    stoker_status status =
        extras.open_part
            ? extras.open_part(s->dataset.user, (int)lane->name.source, &wanted, &lane->cursor, err)
            : s->dataset.open_lane(s->dataset.user, &wanted, &lane->cursor, err);
    if (status == STOKER_OK)
        return STOKER_OK;
    error_adopt(err, status, "open_lane");
    return lane_fail(lane, LANE_NOT_OPENED, err);
}

/* Else the cache of pages finds its size only by unpacking them twice. In a mix it has to, since a
 * lane knows nothing of the other sources. */
static void announce_working_set(const lane_reader *lane)
{
    const setup *s = setup_of(lane);
    dataset_extras extras = dataset_extras_of(s->type, &s->dataset);
    ranks job;
    if (!extras.expect_working_set || lane->source->name ||
        ranks_resolve(&job, &s->settings, &(stoker_hooks){0}, NULL) != STOKER_OK)
        return;
    lane_load load = lane->source->load;
    int64_t each = lanes_working_set(load, (int)lane->name.count, lane->name.window);
    int64_t lanes = divide_up(lane->name.count, job.world_size);
    extras.expect_working_set(s->dataset.user, min_i64(lanes * each, load.bytes));
}

static stoker_status open_at(lane_reader *lane, checkpoint point, stoker_error *err)
{
    lane_close(lane);
    lane->in_use = lane->ended = false;
    lane->count = point.count;
    lane->latest = point;
    TRY(begin_step(lane, NO_MARK, -1, err));
    if (lane->source->is_stream)
        TRY(open_stream(lane, err));
    else
        announce_working_set(lane);
    lane->asked_ahead = 0;
    lane->in_use = lane->open = true;
    return STOKER_OK;
}

/* Under epoch_steps a lane starts over when it runs out, unless it keeps giving nothing at all. */
stoker_status lane_start_next_pass(lane_reader *lane, stoker_error *err)
{
    int64_t patience = lane->is_job_wide ? 16 * lane->name.count : 0;
    lane->empty_passes = lane->count == lane->latest.pass_start ? lane->empty_passes + 1 : 0;
    if (!lane->ended && is_endless(lane) && lane->empty_passes <= patience)
        return open_at(lane, (checkpoint){lane->count, lane->latest.pass + 1, lane->count}, err);
    lane_close(lane);
    lane->ended = true;
    return STOKER_END;
}

/* ---- Reading ---- */

static stoker_sample *aim(lane_reader *lane, int64_t row)
{
    uint64_t seed = derive_seed(pass_seed(lane, SEED_SAMPLES), lane->index - lane->source->start);
    return rows_aim(lane->rows, row, lane->latest.pass, seed);
}

/* A built-in stream cannot read on after a shortage without shifting all its later samples. */
static stoker_status check_read(lane_reader *lane, stoker_status status, const char *callback,
                                stoker_error *err)
{
    const dataset_type *type = setup_of(lane)->type;
    if ((status == STOKER_INTERRUPTED && type && !type->keeps_descriptors) ||
        (status < 0 && remote_was_interrupted())) {
        lane->in_use = false;
        return STOKER_INTERRUPTED;
    }
    status = inputs_check(&lane->rows->in, status, callback, err);
    bool held_up = status == STOKER_ERROR_UNAVAILABLE ||
                   (status < 0 && error_is_shortage(err) && type && !type->keeps_descriptors);
    return held_up ? lane_fail(lane, LANE_HELD_UP, err) : status;
}

static stoker_status read_stream(lane_reader *lane, int64_t row, stoker_error *err)
{
    lane->index = lane->source->start + part_in_pass(lane) +
                  (lane->count - lane->latest.pass_start) * lane->name.count;
    stoker_status status =
        begin_step(lane, mark_of(lane, lane->count, PHASE_READ), lane->index, err);
    if (status < 0) {
        error_prefix(err, "the stream cannot get past sample %" PRId64, lane->index);
        err->sample = lane->index;
        return lane_fail(lane, LANE_BARRED, err);
    }
    TRY(status);
    status = setup_of(lane)->dataset.read(lane->cursor, aim(lane, row), err);
    if (status == STOKER_END)
        return status;
    lane->count++;
    return check_read(lane, status, "read", err);
}

static int64_t pass_length(const lane_reader *lane)
{
    return lane_length(&lane->source->lanes, (int)part_in_pass(lane));
}

/* The window that the lane is in, and the next once it is half way through. */
static void read_ahead(lane_reader *lane, lane_spot at)
{
    int64_t horizon = min_i64(at.number + lane->name.window / 2, pass_length(lane) - 1);
    for (at.number = max_i64(at.number, lane->asked_ahead); at.number <= horizon;)
        at.number = lane->asked_ahead = job_source_read_ahead(lane->source, setup_of(lane), at);
}

static stoker_status read_indexed(lane_reader *lane, int64_t row, stoker_error *err)
{
    const stoker_dataset *d = &setup_of(lane)->dataset;
    lane_spot at = {lane->latest.pass, (int)part_in_pass(lane),
                    lane->count - lane->latest.pass_start};
    if (at.number >= pass_length(lane))
        return STOKER_END;
    if (setup_of(lane)->settings.read_ahead)
        read_ahead(lane, at);
    lane->index = job_source_sample(lane->source, at);
    stoker_sample *sample = aim(lane, row);
    stoker_status status =
        begin_step(lane, mark_of(lane, lane->count, PHASE_READ), lane->index, err);
    lane->count += status != STOKER_INTERRUPTED;
    TRY(status);
    return check_read(lane, d->fill(d->user, lane->index, sample, err), "fill", err);
}

stoker_status lane_read_in_pass(lane_reader *lane, int64_t row, stoker_error *err)
{
    if (lane->ended)
        return STOKER_END;
    return lane->source->is_stream ? read_stream(lane, row, err) : read_indexed(lane, row, err);
}

stoker_status lane_read(lane_reader *lane, int64_t row, stoker_error *err)
{
    stoker_status status;
    while ((status = lane_read_in_pass(lane, row, err)) == STOKER_END)
        TRY(lane_start_next_pass(lane, err));
    return status;
}

stoker_status lane_commit_earlier(lane_reader *lane, int64_t row, int64_t number, int64_t index,
                                  stoker_error *err)
{
    TRY(begin_step(lane, mark_of(lane, number, PHASE_TRANSFORM), index, err));
    return rows_commit(lane->rows, row, err);
}

stoker_status lane_commit(lane_reader *lane, int64_t row, stoker_error *err)
{
    return lane_commit_earlier(lane, row, lane->count - 1, lane->index, err);
}

stoker_status lane_fill_row(lane_reader *lane, int64_t row, stoker_error *err)
{
    stoker_status status = lane_read(lane, row, err);
    if (status > 0 || lane->fault)
        return status;
    if (status == STOKER_OK)
        status = lane_commit(lane, row, err);
    rows_indices(lane->rows)[row] = lane->rows->in.sample.is_filtered ? FILTERED_ROW : lane->index;
    rows_valid(lane->rows)[row] = status == STOKER_OK;
    return status < 0 ? rows_report_bad(lane->rows, row, lane->index, err) : status;
}

void lane_ask_position(lane_reader *lane)
{
    const stoker_dataset *d = &setup_of(lane)->dataset;
    uint8_t position[STOKER_POSITION_MAX];
    bool tells = lane->open && lane->source->is_stream && d->tell;
    size_t size = tells ? d->tell(lane->cursor, position) : 0;
    if (lane->source->is_stream && (size == 0 || size > sizeof position))
        return;
    lane->latest.count = lane->count;
    lane->latest.position_size = size;
    memcpy(lane->latest.position, position, size);
}

/* ---- Moving ---- */

static stoker_status skip_to(lane_reader *lane, int64_t count, stoker_error *err)
{
    while (lane->count < count) {
        if (!lane->source->is_stream)
            lane->count = min_i64(count, lane->latest.pass_start + pass_length(lane));
        if (lane->count == count)
            break;
        stoker_status status = lane_read_in_pass(lane, 0, err);
        if (!grouping_packs(&setup_of(lane)->grouping))
            rows_discard_staged(lane->rows);
        if (status == STOKER_END)
            TRY(lane_start_next_pass(lane, err));
        else if (status > 0 || lane->fault)
            return status;
    }
    return STOKER_OK;
}

stoker_status lane_move_to(lane_reader *lane, lane_name name, const checkpoint *known,
                           int64_t count, stoker_error *err)
{
    bool is_same = lane->in_use && memcmp(&name, &lane->name, sizeof name) == 0;
    bool can_read_on =
        is_same && lane->count <= count && lane->count >= known->count && (lane->open || count > 0);
    lane->name = name;
    lane->fault = LANE_SOUND;
    if (!can_read_on) {
        /* This worker, or one before it, may have taken samples of this pass. */
        bool was_begun = count > 0 || lane->rows->task->careful || is_same;
        if (setup_of(lane)->dataset.single_pass && was_begun) {
            stoker_fail(err, STOKER_ERROR_WORKER,
                        "the stream cannot recover its place, since it can be read only once");
            return lane_fail(lane, LANE_BARRED, err);
        }
        lane->empty_passes = 0;
        TRY(open_at(lane, *known, err));
    }
    return skip_to(lane, count, err);
}
