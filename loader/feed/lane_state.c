/* Saving and loading job-wide lanes. Every rank knows how much each lane has given, but only where
 * its own lanes can be opened; so the states of the other ranks save reading those from the start.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/feed/checkpoint_json.h"
#include "loader/feed/lane_feed.h"
#include "loader/order/mix/source_match.h"
#include "loader/order/sampler/file_summary.h"

#define STATE_FORMAT "{sIsIsbsIsisisIsIsIsIso}"
#define SOURCE_FORMAT "{sososIsoso}"
#define PLACE_FORMAT "[IIIIbo]"

/* ---- Saving ---- */

/* Gives NULL, and frees the list, when memory has run out. */
static json_t *with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static dataset_extras mix_of(const lane_feed *f)
{
    return dataset_extras_of(f->base.setup->type, &f->base.setup->dataset);
}

json_t *lane_feed_identify(const lane_feed *f)
{
    dataset_extras mix = mix_of(f);
    json_t *list = json_array();
    for (const mix_part *part = mix.parts; part < mix.parts + mix.part_count; part++) {
        json_t *identity = source_identity(part);
        json_t *files = file_summary_make(part->list_files, part->user, part->length);
        bool ok = json_object_set_new(identity, "files", files) == 0;
        list = with_item(list, ok ? json_incref(identity) : NULL);
        json_decref(identity);
    }
    return list;
}

static json_t *save_source(const lane_feed *f, int k)
{
    const lane_table *t = &f->table;
    json_t *counts = json_array(), *places = json_array();
    for (int64_t i = t->starts[k]; i < t->starts[k + 1]; i++) {
        const lane_entry *e = &t->lanes[i];
        counts = with_item(counts, json_integer(t->handed.counts[i]));
        if (e->ended || (e->known.unit > 0 && lane_is_own(f, &e->name)))
            places =
                with_item(places, json_pack(PLACE_FORMAT, (json_int_t)e->name.number,
                                            (json_int_t)e->known.unit, (json_int_t)e->known.sample,
                                            (json_int_t)e->known.offset, (int)e->ended,
                                            checkpoint_save(&e->known.before)));
    }
    const lane_name *name = &t->lanes[t->starts[k]].name;
    json_t *saved = json_pack(SOURCE_FORMAT, "members", json_hex(f->sources.all[k].fingerprint),
                              "seed", json_hex(name->seed), "window", (json_int_t)name->window,
                              "counts", counts, "places", places);
    if (f->identities && json_object_update(saved, json_array_get(f->identities, k)) != 0) {
        json_decref(saved);
        return NULL;
    }
    return saved;
}

json_t *lane_feed_save(const feed *base)
{
    const lane_feed *f = (const lane_feed *)base;
    const lane_deal *d = &f->table.handed;
    json_t *sources = f->absent ? json_deep_copy(f->absent) : json_array();
    for (int k = 0; k < f->sources.count; k++)
        sources = with_item(sources, save_source(f, k));
    return json_pack(STATE_FORMAT, "epoch", (json_int_t)d->epoch, "step", (json_int_t)d->step,
                     "ended", base->ended, "first_pass", (json_int_t)f->table.first_pass, "turn",
                     d->turn, "teams", d->teams, "taken", (json_int_t)d->taken, "drawn",
                     (json_int_t)d->drawn, "samples", (json_int_t)f->epoch_samples, "job_lanes",
                     (json_int_t)lanes_in_all(f, &f->table), "sources", sources);
}

/* ---- Loading ---- */

static stoker_status fail_unsound(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_STATE, "its place is not one in these lanes");
}

static bool is_count(json_int_t number)
{
    return number >= 0 && number < MAX_LANE_COUNT;
}

/* NULL for the number -1. */
static json_t *source_in(json_t *place, int number)
{
    return json_array_get(json_object_get(place, "sources"), (size_t)number);
}

static stoker_status check_option(const char *key, int64_t set, int64_t saved, stoker_error *err)
{
    if (set > 0 && set != saved)
        return FAIL(err, STOKER_ERROR_STATE,
                    "it was saved with `%s: %" PRId64 "`, and that is now %" PRId64
                    "; leave it at `auto`, which follows the state",
                    key, saved, set);
    return STOKER_OK;
}

/* A source that the state does not have keeps the cut that it has now. */
static stoker_status read_cut(const lane_feed *f, int k, json_t *saved, lane_cut *cut,
                              stoker_error *err)
{
    const job_source *source = &f->sources.all[k];
    const settings *s = &f->base.setup->settings;
    const lane_name *now = &f->table.lanes[f->table.starts[k]].name;
    const char *seed = json_string_value(json_object_get(saved, "seed"));
    *cut = (lane_cut){now->count, now->window, source->seed};
    if (!saved && source->name)
        return STOKER_OK;
    if (!seed)
        return fail_unsound(err);
    if (!json_is_hex(json_object_get(saved, "members"), source->fingerprint))
        return FAIL(err, STOKER_ERROR_STATE, "it is from another choice of the samples");
    *cut =
        (lane_cut){(int64_t)json_array_size(json_object_get(saved, "counts")),
                   json_integer_value(json_object_get(saved, "window")), strtoull(seed, NULL, 16)};
    if (cut->lanes < 1 || cut->lanes > min_i64(source->max_lanes, MAX_JOB_LANES) ||
        !is_count(cut->window) || (cut->window == 0) != source->is_stream)
        return fail_unsound(err);
    TRY(check_option("job_lanes", min_i64(s->job_lanes, source->max_lanes), cut->lanes, err));
    return check_option("shuffle_window", source->is_stream ? 0 : s->shuffle_window, cut->window,
                        err);
}

static bool read_places(lane_table *t, int k, json_t *places, int64_t capacity)
{
    for (size_t i = 0; i < json_array_size(places); i++) {
        json_int_t number, unit, sample, offset;
        json_t *point;
        int ended;
        checkpoint before;
        if (json_unpack(json_array_get(places, i), PLACE_FORMAT, &number, &unit, &sample, &offset,
                        &ended, &point) != 0 ||
            !checkpoint_load(&before, point) || number < 0 ||
            number >= t->starts[k + 1] - t->starts[k] || !is_count(unit) || !is_count(sample) ||
            !is_count(offset) || unit > t->handed.counts[t->starts[k] + number] ||
            before.count > sample || (capacity == 0 && sample != unit))
            return false;
        lane_entry *e = &t->lanes[t->starts[k] + number];
        e->ended = ended;
        if (unit >= e->known.unit)
            e->known = (lane_place){unit, sample, offset, before};
    }
    return true;
}

static stoker_status read_lanes(const lane_feed *f, lane_table *t, int k, json_t *saved, int match,
                                stoker_error *err)
{
    json_t *counts = json_object_get(source_in(saved, match), "counts");
    json_t *peers = json_object_get(saved, "peers");
    for (size_t i = 0; i < json_array_size(counts); i++)
        if (!is_count(t->handed.counts[t->starts[k] + i] =
                          json_integer_value(json_array_get(counts, i))))
            return fail_unsound(err);
    for (size_t i = 0; counts && i <= json_array_size(peers); i++) {
        json_t *source = source_in(i == 0 ? saved : json_array_get(peers, i - 1), match);
        if (!json_equal(json_object_get(source, "counts"), counts))
            return FAIL(err, STOKER_ERROR_STATE,
                        "the ranks' states are from different steps or jobs; save them all after "
                        "the same batch");
        if (!read_places(t, k, json_object_get(source, "places"), f->base.setup->grouping.capacity))
            return fail_unsound(err);
    }
    return STOKER_OK;
}

static stoker_status read_table(const lane_feed *f, json_t *saved, const int *matches,
                                int64_t first_pass, lane_table *t, stoker_error *err)
{
    lane_cut *cuts = calloc(f->sources.count, sizeof *cuts);
    stoker_status status = cuts ? STOKER_OK : FAIL_MEMORY(err);
    for (int k = 0; status == STOKER_OK && k < f->sources.count; k++)
        status = read_cut(f, k, source_in(saved, matches[k]), &cuts[k], err);
    if (status == STOKER_OK)
        status = lane_table_open(t, f->sources.count, cuts, err);
    free(cuts);
    TRY(status);
    lane_table_restart(f, t, first_pass);
    for (int k = 0; k < f->sources.count; k++)
        TRY(read_lanes(f, t, k, saved, matches[k], err));
    return STOKER_OK;
}

/* A source that has gone keeps the places that all ranks knew, so that it can come back at once. */
static json_t *list_absent(const lane_feed *f, json_t *saved, const int *matches)
{
    dataset_extras mix = mix_of(f);
    json_t *sources = json_object_get(saved, "sources"), *peers = json_object_get(saved, "peers");
    for (int i = 0; i < (int)json_array_size(sources); i++)
        for (size_t p = 0; p < json_array_size(peers); p++)
            if (!json_object_get(source_in(saved, i), "removed"))
                json_array_extend(
                    json_object_get(source_in(saved, i), "places"),
                    json_object_get(source_in(json_array_get(peers, p), i), "places"));
    return sources_left_over(&mix, sources, matches);
}

static stoker_status read_sources(const lane_feed *f, json_t *saved, int64_t first_pass,
                                  lane_table *t, json_t **absent, stoker_error *err)
{
    dataset_extras mix = mix_of(f);
    json_t *sources = json_object_get(saved, "sources");
    int *matches = calloc(f->sources.count, sizeof *matches);
    if (!matches)
        return FAIL_MEMORY(err);
    stoker_status status = mix.parts ? sources_match(&mix, sources, matches, err) : STOKER_OK;
    if (status == STOKER_OK)
        status = read_table(f, saved, matches, first_pass, t, err);
    if (status == STOKER_OK && mix.parts) {
        sources_log_changes(&mix, sources, matches, &f->base.setup->hooks);
        status = (*absent = list_absent(f, saved, matches)) ? STOKER_OK : FAIL_MEMORY(err);
    }
    free(matches);
    return status;
}

static void warn_of_replay(const lane_feed *f, json_t *saved)
{
    const lane_table *t = &f->table;
    int64_t lanes = 0;
    for (int64_t i = 0; i < lanes_in_all(f, t); i++)
        lanes += t->lanes[i].known.unit == 0 && t->handed.counts[i] >= 1000 &&
                 lane_is_own(f, &t->lanes[i].name);
    bool is_slow = f->base.setup->grouping.kind != GROUP_NONE; /* the steps run again too */
    if (lanes > 0 && lanes_are_endless(f) && !json_object_get(saved, "peers"))
        log_message(
            &f->base.setup->hooks, is_slow ? STOKER_EVENT_WARNING : STOKER_EVENT_NOTE,
            "the state does not say where %" PRId64 " of this rank's lanes stand, so they "
            "are read again up to there; load the list of all ranks' states to start at once",
            lanes);
}

stoker_status lane_feed_load(feed *base, json_t *saved, stoker_error *err)
{
    lane_feed *f = (lane_feed *)base;
    json_int_t epoch, step, first_pass, taken, drawn, samples, lanes;
    json_t *sources, *absent = NULL;
    int ended, turn, teams;
    if (base->setup->dataset.single_pass)
        return FAIL(err, STOKER_ERROR_STATE, "this stream can be read only once, so cannot resume");
    if (!json_object_get(saved, "drawn"))
        return FAIL(err, STOKER_ERROR_STATE,
                    "it was saved %s; set `job_lanes: off` to go on with it",
                    setup_is_stream(base->setup) ? "without job-wide lanes"
                                                 : "with all samples measured first");
    if (json_unpack(saved, STATE_FORMAT, "epoch", &epoch, "step", &step, "ended", &ended,
                    "first_pass", &first_pass, "turn", &turn, "teams", &teams, "taken", &taken,
                    "drawn", &drawn, "samples", &samples, "job_lanes", &lanes, "sources",
                    &sources) != 0 ||
        epoch < 0 || epoch > MAX_EPOCH || !is_count(step) || !is_count(first_pass) || turn < 0 ||
        turn >= teams || teams > MAX_JOB_LANES || !is_count(taken) || !is_count(drawn) ||
        !is_count(samples))
        return fail_unsound(err);
    lane_table t = {0};
    stoker_status status = read_sources(f, saved, first_pass, &t, &absent, err);
    lane_table_free(status == STOKER_OK ? &f->table : &t);
    TRY(status);
    int64_t most = base->setup->settings.epoch_steps;
    teams = most > 0 && turn > 0 ? teams : base->lanes;
    t.handed = (lane_deal){epoch,          most > 0 && (ended || step > most) ? most : step,
                           turn % teams,   teams,
                           taken,          drawn,
                           t.handed.counts};
    f->table = t;
    json_decref(f->absent);
    f->absent = absent;
    f->epoch_samples = samples;
    lane_feed_settle(f, ended);
    warn_of_replay(f, saved);
    return STOKER_OK;
}
