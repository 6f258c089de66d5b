#include "loader/order/sampler/sampler_lanes.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/order/lanes/dealing.h"

enum { LEAST_BANDS = 8, LANES_PER_BAND = 8 };

/* ---- What there is to read ---- */

static int count_parts(const sampler *s)
{
    return s->extras.parts ? s->extras.part_count : 1;
}

static mix_part part_of(const sampler *s, int k)
{
    return s->extras.parts ? s->extras.parts[k]
                           : (mix_part){.length = s->samples, .blocks = s->extras.blocks};
}

static int count_costly(const sampler *s)
{
    int count = 0;
    for (int k = 0; k < count_parts(s); k++)
        count += part_of(s, k).blocks.are_costly;
    return count;
}

/* Of all parts together, without the starts. */
static dataset_blocks all_blocks(const sampler *s)
{
    dataset_blocks all = {.are_costly = count_costly(s) > 0};
    for (int k = 0; k < count_parts(s); k++) {
        dataset_blocks b = part_of(s, k).blocks;
        all.count += max_i64(b.count, 1);
        all.bytes += b.bytes;
        all.grain_bytes = sampler_is_mixed(s) ? all.grain_bytes + b.grain_bytes
                                              : max_i64(all.grain_bytes, b.grain_bytes);
    }
    return all;
}

static void list_starts(const sampler *s, int64_t *starts)
{
    for (int k = 0; k < count_parts(s); k++) {
        mix_part part = part_of(s, k);
        for (int64_t b = 0; b < max_i64(part.blocks.count, 1); b++)
            *starts++ = part.start + (b > 0 ? part.blocks.starts[b] : 0);
    }
}

int64_t lane_set_sample(const lane_set *l, const sampler *s, int source, int64_t member)
{
    if (sampler_is_mixed(s))
        return s->sources[source].start + order_sample(&s->sources[source].order, member);
    return l->sorted ? l->sorted[member] : sampler_sample(s, member);
}

/* ---- Opening ---- */

typedef struct opening {
    lane_set *lanes;
    const sampler *sampler;
} opening;

static int64_t sample_of_all(const void *user, int64_t member)
{
    const opening *o = user;
    return lane_set_sample(o->lanes, o->sampler, 0, member);
}

static int64_t auto_window(const opening *o, lane_load load, bool is_costly)
{
    const sampler *s = o->sampler;
    const settings *options = &s->setup->settings;
    bool is_asked = options->job_lanes > 0 || !sampler_is_mixed(s);
    if (!is_asked && !is_costly)
        return 0;
    if (options->shuffle_window > 0)
        return options->shuffle_window;
    return lanes_auto_window(load, is_asked ? o->lanes->source_count : count_costly(s),
                             o->lanes->count);
}

static stoker_status open_source(const opening *o, int k, const order *members, member_map map,
                                 const dataset_blocks *blocks, int64_t samples, int64_t window,
                                 stoker_error *err)
{
    lane_source *source = &o->lanes->sources[k];
    int64_t reach = map.sample_of(map.user, members->length - 1) - map.sample_of(map.user, 0) + 1;
    source->load =
        (lane_load){members->length, mul_div(blocks->bytes, reach, samples), blocks->grain_bytes};
    if (window == SETTING_AUTO)
        window = auto_window(o, source->load, blocks->are_costly);
    if (window == 0)
        return STOKER_OK;
    if (!(source->told = calloc(o->lanes->count, sizeof *source->told)))
        return FAIL_MEMORY(err);
    return lane_order_open(&source->order, members, map, blocks, o->lanes->count, window, err);
}

static int rising(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static stoker_status open_all_as_one(const opening *o, int64_t window, stoker_error *err)
{
    const sampler *s = o->sampler;
    size_t list_bytes = s->order.length * sizeof *s->list;
    if (s->list && !(o->lanes->sorted = malloc(list_bytes)))
        return FAIL_MEMORY(err);
    if (s->list)
        memcpy(o->lanes->sorted, s->list, list_bytes);
    if (s->list && s->order.shuffle)
        qsort(o->lanes->sorted, s->order.length, sizeof *s->list, rising);
    dataset_blocks blocks = all_blocks(s);
    int64_t *starts = calloc(blocks.count + 1, sizeof *starts);
    if (!(blocks.starts = starts))
        return FAIL_MEMORY(err);
    list_starts(s, starts);
    stoker_status status = open_source(o, 0, &s->order, (member_map){sample_of_all, o}, &blocks,
                                       s->samples, window, err);
    free(starts);
    return status;
}

/* An unshuffled list says in which order its samples are to come, and a weighted draw may fall
 * anywhere. */
static const char *obstacle_of(const sampler *s)
{
    return s->weights                     ? "`weights`, which draw from the whole dataset"
           : s->order.block > 0           ? "`shuffle_block`, which is another order"
           : s->list && !s->order.shuffle ? "a list of indices that is not shuffled"
                                          : NULL;
}

stoker_status lane_set_open(lane_set *l, const sampler *s, int count, const int64_t *windows,
                            stoker_error *err)
{
    *l = (lane_set){0};
    if (count == 0 || obstacle_of(s))
        return STOKER_OK;
    int sources = sampler_is_mixed(s) ? s->source_count : 1;
    int64_t bands = max_i64(count / LANES_PER_BAND, min_i64(count, LEAST_BANDS));
    *l = (lane_set){count, s->setup->grouping.kind == GROUP_NONE ? count : (int)bands,
                    calloc(count, sizeof *l->turns), calloc(sources, sizeof *l->sources)};
    if (!l->turns || !l->sources)
        return FAIL_MEMORY(err);
    l->source_count = sources;
    lane_turns(count, l->turns);
    opening o = {l, s};
    if (!sampler_is_mixed(s))
        return open_all_as_one(&o, windows ? windows[0] : SETTING_AUTO, err);
    for (int k = 0; k < sources; k++) {
        const order *members = &s->sources[k].order;
        const mix_part *part = &s->extras.parts[k];
        TRY(open_source(&o, k, members, member_map_of(members), &part->blocks, part->length,
                        windows ? windows[k] : SETTING_AUTO, err));
    }
    return STOKER_OK;
}

void lane_set_free(lane_set *l)
{
    for (int k = 0; k < l->source_count; k++) {
        lane_order_free(&l->sources[k].order);
        free(l->sources[k].told);
    }
    free(l->sources);
    free(l->turns);
    free(l->sorted);
    *l = (lane_set){0};
}

int sampler_lanes_wanted(const sampler *s)
{
    int64_t asked = s->setup->settings.job_lanes;
    if (asked != SETTING_AUTO)
        return (int)max_i64(asked, 0);
    dataset_blocks all = all_blocks(s);
    if (!all.are_costly || !s->order.shuffle)
        return 0;
    return lanes_auto_count((lane_load){s->samples, all.bytes, all.grain_bytes},
                            s->ranks.world_size, s->setup->grouping.kind != GROUP_NONE);
}

static void warn_of_little_memory(const sampler *s)
{
    int64_t needed = s->setup->page_bytes > 0 ? sampler_working_set(s, 0) / 4 * 5 : 0;
    if (needed > 0 && needed > s->setup->settings.memory_limit / 2)
        log_message(&s->setup->hooks, STOKER_EVENT_WARNING,
                    "the shuffle reads from about %s of pages at a time, and these may take half "
                    "of memory_limit (%s), so many will be unpacked again and again; raise the "
                    "limit, or lower `job_lanes`",
                    format_bytes(needed).text, format_bytes(s->setup->settings.memory_limit).text);
}

void sampler_warn_of_few_lanes(const sampler *s)
{
    if (s->lanes.count > 0 && s->ranks.world_size > s->lanes.bands && count_costly(s) > 0)
        log_message(&s->setup->hooks, STOKER_EVENT_WARNING,
                    "%d job_lanes keep at most %d ranks apart, so these %d fetch or unpack some "
                    "data more than once; a new run can have more",
                    s->lanes.count, s->lanes.bands, s->ranks.world_size);
}

stoker_status sampler_open_lanes(sampler *s, ranks r, stoker_error *err)
{
    const settings *options = &s->setup->settings;
    s->ranks = r;
    if (options->job_lanes > 0 && obstacle_of(s))
        return FAIL_AT(settings_node(options, "job_lanes"), err,
                       "lanes cannot be used with %s; remove one of the two", obstacle_of(s));
    if (options->job_lanes == SETTING_AUTO && s->weights && count_costly(s) > 0)
        log_message(&s->setup->hooks, STOKER_EVENT_WARNING,
                    "`weights` draw from the whole dataset, so each sample is fetched or unpacked "
                    "on its own, which is slow; make a `mix` of the parts that you weigh, or set "
                    "`job_lanes: off` to accept that");
    TRY(lane_set_open(&s->lanes, s, sampler_lanes_wanted(s), NULL, err));
    sampler_warn_of_few_lanes(s);
    warn_of_little_memory(s);
    return STOKER_OK;
}

/* ---- What will be read ---- */

/* Between sparse members lies more than is worth fetching. */
static bool add_window(sampler *s, int source, lane_spot at, lane_window w, buffer *runs)
{
    lane_order *o = &s->lanes.sources[source].order;
    int64_t count;
    for (at.number = w.first; at.number < w.end; at.number += count) {
        int64_t member = lane_run(o, at, &count);
        count = min_i64(count, w.end - at.number);
        int64_t first = lane_set_sample(&s->lanes, s, source, member);
        int64_t run[] = {first,
                         lane_set_sample(&s->lanes, s, source, member + count - 1) + 1 - first};
        if (run[1] <= count + count / 4 && !buffer_append(runs, run, sizeof run))
            return false;
    }
    return true;
}

bool sampler_announce(sampler *s, spot where, buffer *runs)
{
    const lane_set *l = &s->lanes;
    lane_source *source = &l->sources[where.source];
    if (!source->told || s->ranks.world_size > l->bands ||
        lane_home(lane_set_band(l, where.lane), l->bands, s->ranks.world_size) != s->ranks.rank)
        return true;
    lane_spot at = lane_spot_at(&source->order, where.pass, where.position);
    told_window *told = &source->told[at.lane];
    if (told->pass == at.pass && at.number >= told->first && at.number < told->end)
        return true;
    /* The window after the last that was entered is told already. */
    lane_window w = lane_window_at(&source->order, at);
    bool was_last = told->end == lane_length(&source->order, at.lane);
    bool is_told =
        told->end > 0 && (was_last ? at.pass == told->pass + 1 && w.first == 0 && told->first > 0
                                   : at.pass == told->pass && w.first == told->end);
    *told = (told_window){at.pass, w.first, w.end};
    lane_spot next = {at.pass, at.lane, w.end};
    if (w.end == lane_length(&source->order, at.lane))
        next = (lane_spot){at.pass + 1, at.lane, 0};
    /* The next pass waits until this one has got past its own first window. */
    return (is_told || add_window(s, where.source, at, w, runs)) &&
           ((next.number == 0 && w.first == 0) ||
            add_window(s, where.source, next, lane_window_at(&source->order, next), runs));
}

void sampler_forget_announced(sampler *s)
{
    for (int k = 0; k < s->lanes.source_count; k++)
        if (s->lanes.sources[k].told)
            memset(s->lanes.sources[k].told, 0, s->lanes.count * sizeof(told_window));
}

int64_t sampler_working_set(const sampler *s, int64_t scattered)
{
    const lane_set *l = &s->lanes;
    int64_t bytes = 0, world = s->ranks.world_size;
    for (int i = 0; i < l->source_count; i++) {
        const lane_source *k = &l->sources[i];
        int64_t bands = min_i64(divide_up(l->bands, world) + (l->bands % world != 0), l->bands);
        int64_t window = k->order.window + scattered / l->count / l->source_count;
        int64_t lanes = divide_up(bands * l->count, l->bands);
        if (k->told)
            bytes += min_i64(lanes * lanes_working_set(k->load, l->count, window), k->load.bytes);
    }
    return bytes;
}
