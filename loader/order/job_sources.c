#include "loader/order/job_sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/order/sampler/sampler.h"
#include "storage/paths/paths.h"

/* Of a dataset that does not tell. */
enum { USUAL_SAMPLE_BYTES = 4096 };

static void take_members(job_source *s, order members, int64_t samples, dataset_blocks blocks)
{
    int64_t bytes = blocks.bytes > 0 ? blocks.bytes : samples * USUAL_SAMPLE_BYTES;
    s->order = members;
    s->order.seed = s->seed;
    s->blocks = blocks;
    s->max_lanes = members.length;
    s->load = (lane_load){members.length, bytes, blocks.grain_bytes};
    int64_t facts[] = {members.length, members.start, members.step, members.split.held_out,
                       members.split.held_out ? members.split.part + members.split.key +
                                                    2 * split_fold_print(&members.split)
                                              : 0};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        s->fingerprint = derive_seed(s->fingerprint, facts[i]);
}

/* Its order rests on its name, or else its data, and not on its place in the list. */
static stoker_status open_part(job_source *s, const settings *options, const mix_part *parts, int k,
                               stoker_error *err)
{
    const mix_part *part = &parts[k];
    int twins = 0;
    for (const mix_part *other = parts; other < part; other++)
        twins += !other->is_named && other->fingerprint == part->fingerprint;
    *s = (job_source){part->name, .fingerprint = part->fingerprint,
                      .is_stream = part->max_lanes > 0, .max_lanes = part->max_lanes};
    char key[256];
    if (part->is_named)
        snprintf(key, sizeof key, "%s", part->name);
    else
        snprintf(key, sizeof key, "/%016" PRIx64 "/%d", part->fingerprint, twins);
    s->seed = hash_text(derive_seed(options->seed, SEED_SOURCES), key);
    if (s->is_stream)
        return STOKER_OK;
    order members = {.length = part->length, .step = 1, .shuffle = options->shuffle};
    TRY(split_read(options->split, &members.length, &members.split, err));
    s->start = part->start;
    take_members(s, members, part->length, part->blocks);
    return STOKER_OK;
}

static stoker_status open_whole(job_source *s, const setup *data, stoker_error *err)
{
    const stoker_dataset *d = &data->dataset;
    dataset_extras extras = dataset_extras_of(data->type, d);
    *s = (job_source){NULL, (uint64_t)data->settings.seed, setup_fingerprint(data),
                      setup_is_stream(data), dataset_max_job_lanes(d, &extras)};
    if (s->is_stream)
        return STOKER_OK;
    sampler all;
    stoker_status status = sampler_open(&all, data, &(stoker_config){0}, err);
    if (status == STOKER_OK)
        take_members(s, all.order, d->length, extras.blocks);
    sampler_free(&all);
    return status;
}

stoker_status job_sources_open(job_sources *s, const setup *data, stoker_error *err)
{
    dataset_extras extras = dataset_extras_of(data->type, &data->dataset);
    int count = extras.parts ? extras.part_count : 1;
    *s = (job_sources){calloc(count, sizeof *s->all)};
    if (!s->all)
        return FAIL_MEMORY(err);
    s->count = count;
    if (!extras.parts)
        return open_whole(s->all, data, err);
    for (int k = 0; k < count; k++)
        TRY(open_part(&s->all[k], &data->settings, extras.parts, k, err));
    return STOKER_OK;
}

void job_sources_free(job_sources *s)
{
    for (int k = 0; k < s->count; k++)
        lane_order_free(&s->all[k].lanes);
    free(s->all);
}

stoker_status job_source_prepare(job_source *s, lane_name name, stoker_error *err)
{
    bool is_done =
        s->seed == name.seed && s->lanes.lanes == name.count && s->lanes.window == name.window;
    s->seed = name.seed;
    if (s->is_stream || is_done)
        return STOKER_OK;
    if (s->name)
        s->order.seed = name.seed;
    lane_order_free(&s->lanes);
    stoker_status status = lane_order_open(&s->lanes, &s->order, member_map_of(&s->order),
                                           &s->blocks, (int)name.count, name.window, err);
    if (status != STOKER_OK)
        lane_order_free(&s->lanes);
    return status;
}

int64_t job_source_sample(job_source *s, lane_spot at)
{
    return s->start + order_sample(&s->order, lane_member(&s->lanes, at));
}

int64_t job_source_read_ahead(job_source *s, const setup *data, lane_spot at)
{
    dataset_extras extras = dataset_extras_of(data->type, &data->dataset);
    lane_window w = lane_window_at(&s->lanes, at);
    at.number = w.first;
    for (int64_t count; extras.read_ahead_run && at.number < w.end; at.number += count) {
        int64_t member = lane_run(&s->lanes, at, &count);
        count = min_i64(count, w.end - at.number);
        int64_t first = order_sample(&s->order, member);
        extras.read_ahead_run(data->dataset.user, s->start + first,
                              order_sample(&s->order, member + count - 1) + 1 - first);
    }
    return w.end;
}
