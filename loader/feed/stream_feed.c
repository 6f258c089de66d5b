/* The feed of a stream in which each rank has lanes of its own. Its lanes take turns to give a
 * batch, and one that has ended is passed over. The trainer learns of an end only from a job, so
 * some jobs come back empty. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/feed/checkpoint_json.h"
#include "loader/feed/feed.h"
#include "loader/order/plan.h"
#include "loader/schema/batch_shapes.h"

enum { DEFAULT_LANES = 8 };

typedef struct lane_state {
    int64_t count; /* samples handed over */
    bool ended;
    checkpoint known;
    int64_t planned_count;
} lane_state;

typedef struct stream_feed {
    feed base;
    int64_t first_pass;
    int turn, planned_turn;
    int64_t planned_epoch, planned_step; /* under epoch_steps, where a pass is no epoch */
    lane_state lanes[];
} stream_feed;

static int64_t count_steps(feed *f)
{
    return f->setup->settings.epoch_steps;
}

static bool has_epoch_steps(stream_feed *s)
{
    return count_steps(&s->base) > 0;
}

static size_t size_with_lanes(int lanes)
{
    return sizeof(stream_feed) + lanes * sizeof(lane_state);
}

/* The first lane from `turn` on that has not ended, or -1. */
static int next_lane(const stream_feed *s, int turn)
{
    for (int i = 0; i < s->base.lanes; i++)
        if (!s->lanes[(turn + i) % s->base.lanes].ended)
            return (turn + i) % s->base.lanes;
    return -1;
}

static void restart_lanes(stream_feed *s, int64_t pass)
{
    s->first_pass = pass;
    s->turn = 0;
    for (int i = 0; i < s->base.lanes; i++)
        s->lanes[i] = (lane_state){.known.pass = pass};
}

static void set_error_base(stream_feed *s)
{
    int64_t batches = has_epoch_steps(s) ? count_steps(&s->base) : s->base.step;
    s->base.error_base = batches * s->base.setup->settings.batch_size;
    if (!has_epoch_steps(s))
        s->base.error_base = max_i64(s->base.error_base, LEAST_ERROR_BASE);
}

static stoker_status plan_batch(feed *f, buffer *payload, job_request *request, stoker_error *err)
{
    stream_feed *s = (stream_feed *)f;
    int number = next_lane(s, s->planned_turn);
    if (number < 0)
        return FAIL(err, STOKER_ERROR_WORKER, "no lane of the stream has any more for rank %d",
                    f->ranks.rank);
    lane_state *lane = &s->lanes[number];
    stream_plan plan = {.lane = number,
                        .lane_id = (int64_t)number * f->ranks.world_size + f->ranks.rank,
                        .lane_count = (int64_t)f->lanes * f->ranks.world_size,
                        .epoch = has_epoch_steps(s) ? s->planned_epoch : s->first_pass,
                        .first_pass = s->first_pass,
                        .start = lane->planned_count,
                        .known = lane->known};
    if (!buffer_append(payload, &plan, sizeof plan))
        return FAIL_MEMORY(err);
    request->items = request->grain = f->setup->settings.batch_size;
    request->worker = f->workers > 0 ? number % f->workers : ANY_WORKER;
    lane->planned_count += request->items;
    s->planned_turn = (number + 1) % f->lanes;
    if (++s->planned_step == count_steps(f)) {
        s->planned_epoch++;
        s->planned_step = 0;
    }
    return STOKER_OK;
}

static void replan(feed *f)
{
    stream_feed *s = (stream_feed *)f;
    s->planned_turn = s->turn;
    s->planned_epoch = f->epoch + f->ended;
    s->planned_step = f->ended ? 0 : f->step;
    for (int i = 0; i < f->lanes; i++)
        s->lanes[i].planned_count = s->lanes[i].count;
}

static stoker_status accept(feed *f, const job_result *result, arrival *a, stoker_error *err)
{
    stream_feed *s = (stream_feed *)f;
    const stream_plan *plan = (const stream_plan *)result->payload.data;
    lane_state *lane = &s->lanes[plan->lane];
    *a = (arrival){0};
    if (lane->ended)
        return STOKER_OK;
    if (result->error && result->error->status == STOKER_ERROR_WORKER)
        return error_copy(err, result->error);
    const lane_note *note =
        reply_next(&(span){result->reply.data, result->reply.size}, NOTE_LANE, sizeof *note);
    lane->count += f->setup->settings.batch_size;
    if (note) {
        lane->ended = note->ended;
        if (note->latest.count >= lane->known.count)
            lane->known = note->latest;
        *a = (arrival){note->rows, note->samples};
    }
    if (result->error)
        a->rows = f->setup->settings.batch_size;
    s->turn = (int)(plan->lane + 1) % f->lanes;
    f->step += a->rows > 0;
    set_error_base(s);
    f->ended = has_epoch_steps(s) ? f->step >= count_steps(f) : next_lane(s, 0) < 0;
    if (f->ended && !has_epoch_steps(s)) {
        restart_lanes(s, f->epoch + 1);
        a->replan = true;
    }
    /* The lane's jobs under way will give no batch, and were counted as steps of their epochs. */
    bool epoch_matters = f->setup->batch_steps.size > 0 ||
                         batch_shapes_first_user(&f->setup->stages, SIZED_BY_EPOCH);
    if (lane->ended && has_epoch_steps(s) && epoch_matters && !f->setup->dataset.single_pass)
        a->replan = true;
    return STOKER_OK;
}

static void start_next_epoch(feed *f)
{
    f->epoch++;
    f->step = 0;
    f->ended = false;
}

static stoker_status seek(feed *f, int64_t epoch, int64_t step, stoker_error *err)
{
    if (f->setup->dataset.single_pass)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "this stream can be read only once, so cannot seek");
    if (step != 0)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "a stream can seek only to step 0; load a saved state to go further");
    restart_lanes((stream_feed *)f, epoch);
    f->epoch = epoch;
    f->step = 0;
    f->ended = false;
    return STOKER_OK;
}

static stoker_status set_indices(feed *f, const int64_t *indices, int64_t count, stoker_error *err)
{
    (void)f, (void)indices, (void)count;
    return FAIL(err, STOKER_ERROR_ARGUMENT, "a stream has no indices to choose from");
}

#define STATE_FORMAT "{sIsIsbsisisIsiso}"

static json_t *save_lane(const lane_state *lane)
{
    json_t *saved = json_pack("{sIsb}", "count", (json_int_t)lane->count, "ended", lane->ended);
    if (json_object_update_new(saved, checkpoint_save(&lane->known)) == 0)
        return saved;
    json_decref(saved);
    return NULL;
}

static json_t *save(const feed *f)
{
    const stream_feed *s = (const stream_feed *)f;
    json_t *lanes = json_array();
    for (int i = 0; i < f->lanes; i++) {
        if (json_array_append_new(lanes, save_lane(&s->lanes[i])) != 0) {
            json_decref(lanes);
            return NULL;
        }
    }
    return json_pack(STATE_FORMAT, "epoch", (json_int_t)f->epoch, "step", (json_int_t)f->step,
                     "ended", f->ended, "rank", f->ranks.rank, "world_size", f->ranks.world_size,
                     "first_pass", (json_int_t)s->first_pass, "turn", s->turn, "lanes", lanes);
}

static bool load_lane(lane_state *lane, json_t *saved)
{
    json_int_t count;
    int ended;
    if (json_unpack(saved, "{sIsb}", "count", &count, "ended", &ended) != 0)
        return false;
    *lane = (lane_state){count, ended};
    return checkpoint_load(&lane->known, saved) && lane->known.count <= count &&
           count < MAX_LANE_COUNT;
}

static stoker_status load_into(stream_feed *s, json_t *saved, stoker_error *err)
{
    feed *f = &s->base;
    json_int_t epoch, step, first_pass;
    int ended, rank, world_size;
    json_t *lanes = json_object_get(saved, "job_lanes");
    if (lanes)
        return FAIL(err, STOKER_ERROR_STATE,
                    "it was saved in job-wide lanes; set `job_lanes: %lld` to go on with it",
                    (long long)json_integer_value(lanes));
    if (json_unpack(saved, STATE_FORMAT, "epoch", &epoch, "step", &step, "ended", &ended, "rank",
                    &rank, "world_size", &world_size, "first_pass", &first_pass, "turn", &s->turn,
                    "lanes", &lanes) != 0)
        return FAIL(err, STOKER_ERROR_STATE, "its place is not one in a stream");
    if (rank != f->ranks.rank || world_size != f->ranks.world_size ||
        json_array_size(lanes) != (size_t)f->lanes)
        return FAIL(err, STOKER_ERROR_STATE,
                    "it is of rank %d of %d with %zu lanes, and this is rank %d of %d with %d; a "
                    "stream resumes only on the same ones, unless the run sets `job_lanes`",
                    rank, world_size, json_array_size(lanes), f->ranks.rank, f->ranks.world_size,
                    f->lanes);
    bool sound = epoch >= 0 && epoch <= MAX_EPOCH && step >= 0 && step < MAX_LANE_COUNT >> 12 &&
                 first_pass >= 0 && s->turn >= 0 && s->turn < f->lanes;
    for (int i = 0; sound && i < f->lanes; i++)
        sound = load_lane(&s->lanes[i], json_array_get(lanes, i));
    if (!sound)
        return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this stream");
    f->epoch = epoch;
    f->step = step;
    f->ended = ended || (has_epoch_steps(s) && step >= count_steps(f));
    s->first_pass = first_pass;
    return STOKER_OK;
}

static stoker_status load(feed *f, json_t *saved, stoker_error *err)
{
    if (f->setup->dataset.single_pass)
        return FAIL(err, STOKER_ERROR_STATE, "this stream can be read only once, so cannot resume");
    size_t size = size_with_lanes(f->lanes);
    stream_feed *loaded = malloc(size);
    if (!loaded)
        return FAIL_MEMORY(err);
    stoker_status status = load_into(memcpy(loaded, f, size), saved, err);
    if (status == STOKER_OK)
        memcpy(f, loaded, size);
    free(loaded);
    return status;
}

static void free_feed(feed *f)
{
    free(f);
}

/* For one who never asked for a stream, and whose config works on a local copy. */
static const char *way_round(const setup *s)
{
    return dataset_extras_of(s->type, &s->dataset).is_remote &&
                   !value_get(s->settings.dataset, "stream")
               ? ". Uncompressed shards at a URL are indexed instead if you give `dataset.index` "
                 "(see `stoker index`), or set `dataset.stream: false`"
               : "";
}

stoker_status stream_check_options(const setup *data, const stoker_config *config, ranks r,
                                   stoker_error *err)
{
    const settings *s = &data->settings;
    const value *by_index = s->subset        ? s->subset
                            : s->split       ? s->split
                            : s->repeats > 1 ? settings_node(s, "repeats")
                            : s->weights && !settings_weights_are_off(s) ? s->weights
                            : s->shuffle_block > 0 ? settings_node(s, "shuffle_block")
                                                   : NULL;
    if (by_index || config->indices.data || config->weights.data)
        return FAIL_AT(by_index, err, "this picks samples by index, which a stream cannot do");
    if (r.world_size > 1 && s->epoch_steps <= 0)
        return FAIL_AT(settings_node(s, "world_size"), err,
                       "a stream on several ranks needs `epoch_steps`, or the ranks would take "
                       "different numbers of steps%s%s",
                       s->part == PART_VALIDATION ? "; set it in the `validation` block" : "",
                       way_round(data));
    return STOKER_OK;
}

static stoker_status count_lanes(const setup *s, ranks r, int *lanes, stoker_error *err)
{
    int64_t parts = max_i64(s->dataset.max_lanes, 1), most = parts / r.world_size;
    int64_t wanted = s->settings.lanes > 0 ? s->settings.lanes : clamp_i64(most, 1, DEFAULT_LANES);
    if (wanted > most)
        return FAIL_AT(settings_node(&s->settings, most > 0 ? "lanes" : "world_size"), err,
                       "%d ranks with %" PRId64 " lanes each need %" PRId64
                       " shards or other parts, and the stream has %" PRId64,
                       r.world_size, wanted, wanted * r.world_size, parts);
    *lanes = (int)wanted;
    return STOKER_OK;
}

stoker_status stream_feed_open(feed **out, const setup *s, const stoker_config *config, ranks r,
                               stoker_error *err)
{
    static const feed_ops ops = {plan_batch,  replan, accept, start_next_epoch, seek,
                                 set_indices, load,   save,   free_feed,        count_steps};
    int lanes;
    TRY(stream_check_options(s, config, r, err));
    TRY(count_lanes(s, r, &lanes, err));
    stream_feed *made = calloc(1, size_with_lanes(lanes));
    if (!made)
        return FAIL_MEMORY(err);
    made->base = (feed){.ops = &ops,
                        .setup = s,
                        .ranks = r,
                        .lanes = lanes,
                        .order_print = s->settings.epoch_steps > 0};
    *out = &made->base;
    return STOKER_OK;
}
