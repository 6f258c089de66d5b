#include "loader/order/sampler/sampler_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/order/mix/source_match.h"
#include "loader/order/sampler/file_summary.h"
#include "loader/order/sampler/sampler_lanes.h"
#include "loader/order/step_grid.h"

/* ---- Saving ---- */

static bool put(json_t *object, const char *key, json_t *item)
{
    return json_object_set_new(object, key, item) == 0;
}

static json_t *save_source(sampler *s, int k, const source_cursor *now)
{
    const mix_part *part = &s->extras.parts[k];
    mixed_source *source = &s->sources[k];
    const mix_change *change = &s->mixer.change;
    json_t *saved = source_identity(part);
    if (!source->files)
        source->files = file_summary_make(part->list_files, part->user, part->length);
    if (put(saved, "branch", json_integer(source->branch)) &&
        put(saved, "cursor", source_cursor_save(now)) &&
        (!change->holds || put(saved, "origin", source_cursor_save(&change->cursors[k]))) &&
        (!s->lanes.count || put(saved, "window", json_integer(s->lanes.sources[k].order.window))) &&
        put(saved, "files", json_incref(source->files)))
        return saved;
    json_decref(saved);
    return NULL;
}

static bool save_sources(sampler *s, standpoint at, json_t *list)
{
    source_cursor *cursors = mixer_cursors(&s->mixer, at);
    bool ok = cursors != NULL;
    for (int k = 0; ok && k < s->source_count; k++)
        ok = json_array_append_new(list, save_source(s, k, &cursors[k])) == 0;
    source_cursors_free(cursors, s->source_count);
    return ok && (!s->removed || json_array_extend(list, s->removed) == 0);
}

static bool save_mix(sampler *s, standpoint at, json_t *place)
{
    const mix_change *c = &s->mixer.change;
    int64_t sample = mixer_sample_at(&s->mixer, at.pass, at.position);
    return put(place, "weights", json_hex(timeline_fingerprint(&s->mixer.timeline))) &&
           put(place, "drawn",
               json_pack("[II]", (json_int_t)max_i64(at.position - at.owed_count, 0),
                         (json_int_t)max_i64(sample - at.owed_count, 0))) &&
           (!c->holds || put(place, "changed",
                             json_pack("[IIII]", (json_int_t)c->pass, (json_int_t)c->position,
                                       (json_int_t)c->sample, (json_int_t)c->units))) &&
           put(place, "sources", json_array()) &&
           save_sources(s, at, json_object_get(place, "sources"));
}

bool sampler_save(sampler *s, standpoint at, json_t *place)
{
    if (s->lanes.count > 0 && !put(place, "job_lanes", json_integer(s->lanes.count)))
        return false;
    if (sampler_is_mixed(s))
        return save_mix(s, at, place);
    return !s->lanes.count || put(place, "window", json_integer(s->lanes.sources->order.window));
}

/* ---- Loading ---- */

typedef struct loading {
    sampler *sampler;
    const json_t *place, *sources;
    int *matches;     /* for each source of the mix */
    int64_t *windows; /* likewise, or one */
    sampler_setting *setting;
} loading;

static stoker_status read_number(const json_t *number, int64_t most, int64_t *out,
                                 stoker_error *err)
{
    *out = json_integer_value(number);
    if (*out < 0 || *out > most)
        return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this dataset");
    return STOKER_OK;
}

static const json_t *saved_source(const loading *l, int k, const char *key)
{
    return l->matches[k] < 0 ? NULL
                             : json_object_get(json_array_get(l->sources, l->matches[k]), key);
}

static bool has_same_sources(const loading *l)
{
    size_t count = l->sampler->source_count;
    for (int k = 0; k < (int)count; k++)
        if (l->matches[k] != k || saved_source(l, k, "removed"))
            return false;
    const json_t *next = json_array_get(l->sources, count);
    return !next || json_object_get(next, "removed");
}

/* An epoch that has grown or shrunk goes on at the same position, if it still has that. */
static stoker_status begin_change(const loading *l, resumption *r, stoker_error *err)
{
    const json_t *drawn = json_object_get(l->place, "drawn");
    const order *o = &l->sampler->order;
    int64_t sample;
    TRY(read_number(json_array_get(drawn, 0), MAX_POSITION, &r->position, err));
    TRY(read_number(json_array_get(drawn, 1), MAX_POSITION, &sample, err));
    if (!r->endless && (r->ended || r->position > o->length))
        r->position = o->length;
    l->setting->change = (mix_change){true, r->pass, r->position,
                                      (int64_t)round_up(sample, o->copies + 1), r->units};
    return STOKER_OK;
}

static stoker_status read_change(const json_t *saved, mix_change *c, stoker_error *err)
{
    int64_t *numbers[] = {&c->pass, &c->position, &c->sample, &c->units};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(read_number(json_array_get(saved, i), MAX_POSITION, numbers[i], err));
    c->holds = saved != NULL;
    return STOKER_OK;
}

static stoker_status open_change(const loading *l, const char *key, stoker_error *err)
{
    const sampler *s = l->sampler;
    mix_change *c = &l->setting->change;
    if (!(c->cursors = calloc(s->source_count, sizeof *c->cursors)))
        return FAIL_MEMORY(err);
    for (int k = 0; k < s->source_count; k++)
        if (l->matches[k] >= 0)
            TRY(source_cursor_load(&c->cursors[k], saved_source(l, k, key), err));
    return timeline_open(&c->timeline, &s->extras, s->order.copies,
                         c->sample / (s->order.copies + 1), err);
}

static stoker_status read_mix(const loading *l, resumption *r, stoker_error *err)
{
    const sampler *s = l->sampler;
    TRY(sources_match(&s->extras, l->sources, l->matches, err));
    if (!(l->setting->removed = sources_left_over(&s->extras, l->sources, l->matches)))
        return FAIL_MEMORY(err);
    for (int k = 0; k < s->source_count; k++) {
        l->windows[k] = SETTING_AUTO;
        if (l->matches[k] < 0)
            continue;
        TRY(read_number(saved_source(l, k, "branch"), INT32_MAX, &l->setting->branches[k], err));
        TRY(read_number(saved_source(l, k, "window"), MAX_POSITION, &l->windows[k], err));
    }
    r->has_same_sources = has_same_sources(l);
    r->has_changed = !r->has_same_sources || !json_is_hex(json_object_get(l->place, "weights"),
                                                          timeline_fingerprint(&s->mixer.timeline));
    TRY(r->has_changed
            ? begin_change(l, r, err)
            : read_change(json_object_get(l->place, "changed"), &l->setting->change, err));
    return l->setting->change.holds ? open_change(l, r->has_changed ? "cursor" : "origin", err)
                                    : STOKER_OK;
}

static short_text number_or_off(int64_t number)
{
    short_text out = {"off"};
    if (number > 0)
        snprintf(out.text, sizeof out.text, "%" PRId64, number);
    return out;
}

static stoker_status check_option(const char *name, int64_t saved, int64_t asked, stoker_error *err)
{
    if (asked == SETTING_AUTO || saved == SETTING_AUTO || max_i64(asked, 0) == saved)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_STATE,
                "it was saved with `%s: %s`, and that is now %s; `auto` follows the state", name,
                number_or_off(saved).text, number_or_off(asked).text);
}

/* A source that a mix has gained may be its first that needs lanes. */
static stoker_status count_lanes(const loading *l, const resumption *r, int64_t *count,
                                 stoker_error *err)
{
    const sampler *s = l->sampler;
    const settings *options = &s->setup->settings;
    TRY(read_number(json_object_get(l->place, "job_lanes"), MAX_JOB_LANES, count, err));
    TRY(check_option("job_lanes", *count, options->job_lanes, err));
    for (int k = 0; k < (l->sources ? s->source_count : 1); k++)
        if (l->windows[k] != 0)
            TRY(check_option("shuffle_window", l->windows[k], options->shuffle_window, err));
    if (*count > 0 && !l->sources && (l->windows[0] == 0 || sampler_is_mixed(s)))
        return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this dataset");
    for (int k = 0; *count == 0 && r->has_changed && k < s->source_count; k++)
        if (l->matches[k] < 0 && s->extras.parts[k].blocks.are_costly)
            *count = sampler_lanes_wanted(s);
    return STOKER_OK;
}

#define SWAP(type, a, b)                                                                           \
    do {                                                                                           \
        type kept = (a);                                                                           \
        (a) = (b);                                                                                 \
        (b) = kept;                                                                                \
    } while (0)

static void swap_setting(sampler *s, sampler_setting *other)
{
    SWAP(lane_set, s->lanes, other->lanes);
    SWAP(mix_change, s->mixer.change, other->change);
    SWAP(void *, s->removed, other->removed);
    for (int k = 0; k < s->source_count; k++) {
        SWAP(int64_t, s->sources[k].branch, other->branches[k]);
        s->sources[k].order.seed = sampler_source_seed(s, s->sources[k].branch);
    }
}

static stoker_status read_setting(const loading *l, resumption *r, int64_t *lanes,
                                  stoker_error *err)
{
    for (int k = 0; k < l->sampler->source_count; k++)
        l->setting->branches[k] = k;
    TRY(l->sources
            ? read_mix(l, r, err)
            : read_number(json_object_get(l->place, "window"), MAX_POSITION, l->windows, err));
    return count_lanes(l, r, lanes, err);
}

static void log_outcome(const loading *l)
{
    const sampler *s = l->sampler;
    const stoker_hooks *hooks = &s->setup->hooks;
    if (l->sources)
        sources_log_changes(&s->extras, l->sources, l->matches, hooks);
    if (s->lanes.count == 0 && sampler_lanes_wanted(s) > 0 && !s->weights && !s->order.block)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the state was saved without job_lanes, so the run goes on with a full "
                    "shuffle, which is slow for data that must be fetched or unpacked");
    sampler_warn_of_few_lanes(s);
}

stoker_status sampler_load(sampler *s, const json_t *place, resumption *r, stoker_error *err)
{
    size_t count = s->source_count + 1;
    loading l = {s,
                 place,
                 sampler_is_mixed(s) ? json_object_get(place, "sources") : NULL,
                 calloc(count, sizeof(int)),
                 calloc(count, sizeof(int64_t)),
                 &r->before};
    int64_t lanes = 0;
    r->has_same_sources = true;
    r->before = (sampler_setting){.branches = calloc(count, sizeof(int64_t))};
    stoker_status status = l.matches && l.windows && r->before.branches
                               ? read_setting(&l, r, &lanes, err)
                               : FAIL_MEMORY(err);
    if ((r->is_swapped = status == STOKER_OK)) {
        swap_setting(s, &r->before);
        status = lane_set_open(&s->lanes, s, (int)lanes, l.windows, err);
    }
    if (status == STOKER_OK)
        log_outcome(&l);
    free(l.matches);
    free(l.windows);
    return status;
}

stoker_status sampler_end_load(sampler *s, resumption *r, stoker_status status)
{
    if (status != STOKER_OK && r->is_swapped)
        swap_setting(s, &r->before);
    lane_set_free(&r->before.lanes);
    mix_change_free(&r->before.change, s->source_count);
    json_decref(r->before.removed);
    free(r->before.branches);
    return status;
}
