#include "loader/schema/grouping/lane_use.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/config/ranks.h"
#include "loader/schema/batch_shapes.h"
#include "transforms/step_list.h"

/* For a dataset that does not tell its bytes. */
enum { SMALL_LENGTH = 10000 };

/* Each window leaves a short batch in every bucket, and any order costs the same to read. */
enum { USUAL_ASPECT_WINDOW = 100000 };

static bool names_step(const value *steps, const char *name)
{
    for (size_t i = 0; steps && i < steps->count; i++) {
        const value *item = steps->items[i];
        const char *found = item->key ? NULL : step_name(item);
        if (item->key ? names_step(item, name) : found && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

/* A stream's indices only count what was read, and so name no document. */
static bool names_documents(const settings *o)
{
    const value *origins = value_get(o->pack, "origins");
    return origins && !value_is(origins, "false");
}

void lane_use_offer(const setup *s, dataset_context *context)
{
    const settings *o = &s->settings;
    ranks r;
    bool is_endless = o->epoch_steps > 0, may = o->job_lanes != JOB_LANES_OFF;
    bool is_alone =
        ranks_resolve(&r, o, &(stoker_hooks){0}, NULL) == STOKER_OK && r.world_size == 1;
    context->mixes_streams = may && is_endless && !o->weights;
    context->groups_text = may && (o->pack || o->bucket) && (is_endless || is_alone) &&
                           !o->plugins && !names_documents(o) &&
                           names_step(o->transforms, "tokenize");
}

static bool has_costly_blocks(const dataset_extras *e)
{
    bool is_costly = e->blocks.are_costly;
    for (int k = 0; k < e->part_count; k++)
        is_costly |= e->parts[k].blocks.are_costly;
    return is_costly;
}

/* Headers are quickly read, and a lane's window is too small to fill all buckets well. */
static bool is_costly_to_measure(const setup *s, const dataset_extras *e)
{
    if (s->grouping.aspects)
        return has_costly_blocks(e) && s->settings.epoch_steps > 0;
    return has_costly_blocks(e) || e->is_remote || stages_fingerprint(&s->stages) != 0;
}

static int64_t bytes_of_all(const dataset_extras *e)
{
    int64_t bytes = e->blocks.bytes;
    for (int k = 0; k < e->part_count; k++)
        bytes += e->parts[k].blocks.bytes;
    return bytes;
}

/* Measuring it gives the epoch a length, at no cost that anyone would notice. */
static bool is_small(const setup *s, const dataset_extras *e)
{
    int64_t bytes = bytes_of_all(e);
    return s->transforms.size == 0 &&
           (bytes > 0 ? bytes <= QUICKLY_READ_BYTES : s->dataset.length <= SMALL_LENGTH);
}

static bool sizes_are_at_hand(const setup *s)
{
    const grouping *g = &s->grouping;
    if (g->aspects) /* or not before `map` has run, and a lane keeps only what the dataset gave */
        return g->side_values[0] >= 0 || g->value >= s->stages.dataset_fields;
    return grouping_is_by_number(g) || (s->dataset.size && g->value < s->stages.dataset_fields &&
                                        s->dataset.size(s->dataset.user, 0, g->value) >= 0);
}

/* Only the trainer has the tables that these need. */
static bool picks_by_index(const settings *s, bool is_mix)
{
    return (s->subset && (is_mix || s->subset->type != VALUE_MAP)) || s->shuffle_block > 0 ||
           (s->weights && !settings_weights_are_off(s)) ||
           (is_mix && s->weights && s->epoch_steps > 0);
}

static stoker_status decide_for_indexed(setup *s, const dataset_extras *e, stoker_error *err)
{
    settings *o = &s->settings;
    bool is_asked = o->job_lanes > 0, is_endless = o->epoch_steps > 0;
    if (s->grouping.kind == GROUP_NONE || o->job_lanes == JOB_LANES_OFF || sizes_are_at_hand(s) ||
        picks_by_index(o, e->parts) ||
        (!is_asked && (!is_costly_to_measure(s, e) || (!is_endless && is_small(s, e)))))
        return STOKER_OK;
    if (s->has_callers_picks) { /* a spawned server sees only the tree */
        o->job_lanes = JOB_LANES_OFF;
        return value_put(s->root, "job_lanes", value_new(VALUE_TEXT, "off", (value_origin){0}))
                   ? STOKER_OK
                   : FAIL_MEMORY(err);
    }
    ranks r;
    TRY(ranks_resolve(&r, o, &(stoker_hooks){0}, err));
    s->reads_in_lanes = is_endless || (r.world_size == 1 && (!e->parts || o->weights));
    if (!s->reads_in_lanes && o->part == PART_TRAIN)
        log_message(&s->hooks,
                    bytes_of_all(e) > QUICKLY_READ_BYTES ? STOKER_EVENT_WARNING : STOKER_EVENT_NOTE,
                    "%s, so `%s` measures all samples first; set `epoch_steps` to start at once",
                    e->parts ? "an epoch of this mix needs a length"
                             : "the ranks must agree on an epoch's length",
                    s->grouping.config->key);
    return STOKER_OK;
}

static stoker_status decide_for_stream(setup *s, const dataset_extras *e, stoker_error *err)
{
    int64_t asked = s->settings.job_lanes;
    bool needs_them = e->parts || s->grouping.kind != GROUP_NONE;
    if (needs_them && asked == JOB_LANES_OFF)
        return FAIL_AT(settings_node(&s->settings, "job_lanes"), err,
                       "a stream is mixed, packed or bucketed only in job-wide lanes; remove this, "
                       "or read each source by itself");
    bool is_shared_out = value_get(s->settings.dataset, "portions") != NULL;
    s->reads_in_lanes =
        needs_them || asked > 0 || (asked != JOB_LANES_OFF && e->is_remote && !is_shared_out);
    return STOKER_OK;
}

bool lane_use_follows_state(const setup *s)
{
    return setup_is_stream(s) && s->type && !s->type->keeps_descriptors &&
           s->settings.job_lanes == SETTING_AUTO && s->grouping.kind == GROUP_NONE &&
           !dataset_extras_of(s->type, &s->dataset).parts;
}

static stoker_status fit_aspects(setup *s, const dataset_extras *e, stoker_error *err)
{
    grouping *g = &s->grouping;
    if (!value_get(g->config, "window"))
        g->window = max_i64(has_costly_blocks(e) ? g->window : USUAL_ASPECT_WINDOW, g->max_rows);
    if (!s->reads_in_lanes)
        return STOKER_OK;
    if (g->value >= s->stages.dataset_fields ||
        kind_of(&g->field)->is_encoded != (g->field.kind == STOKER_KIND_ENCODED_IMAGE))
        return FAIL_AT(g->config, err,
                       "a stream is bucketed by the headers of its images as they are read, and "
                       "field '%s' is no image of the dataset itself",
                       g->field.name);
    if (g->drops_short && g->leftovers == LEFTOVERS_KEEP)
        return FAIL_AT(g->config, err,
                       "these images are bucketed as they are read, a few batches at a time, so "
                       "`tail: drop` would lose many of them; set `leftovers: merge`%s",
                       setup_is_stream(s) ? "" : ", or `job_lanes: off`");
    return STOKER_OK;
}

static bool is_scheduled(const stages *s, int value_number)
{
    const stage *maker = stages_maker_of(s, value_number);
    return maker && maker->input >= 0 &&
           ((maker->pipeline && pipeline_sized_by(maker->pipeline) & SIZED_BY_EPOCH) ||
            is_scheduled(s, maker->input));
}

/* Buckets by length run the steps before they know a sample's batch, and so its epoch. */
static stoker_status check_schedules(const setup *s, stoker_error *err)
{
    const grouping *g = &s->grouping;
    if (g->kind != GROUP_BUCKETS || g->aspects ||
        !batch_shapes_first_user(&s->stages, SIZED_BY_EPOCH))
        return STOKER_OK;
    if (is_scheduled(&s->stages, g->value))
        return FAIL_AT(g->config, err,
                       "the size of '%s' changes `by_epoch`, and buckets are planned from one size "
                       "for each sample; bucket by another field, or give it a plain size",
                       g->field.name);
    if (s->reads_in_lanes && s->settings.epoch_steps > 0)
        return FAIL_AT(
            g->config, err,
            "these buckets are filled as the data is read, across the ends of epochs, so "
            "no size can change `by_epoch`; give a plain size, or remove `epoch_steps`");
    return STOKER_OK;
}

stoker_status lane_use_decide(setup *s, stoker_error *err)
{
    dataset_extras e = dataset_extras_of(s->type, &s->dataset);
    TRY(setup_is_stream(s) ? decide_for_stream(s, &e, err) : decide_for_indexed(s, &e, err));
    if (s->grouping.aspects)
        TRY(fit_aspects(s, &e, err));
    TRY(check_schedules(s, err));
    bool draws_rows = s->reads_in_lanes && grouping_packs(&s->grouping);
    for (int k = 0; !draws_rows && !settings_weights_are_off(&s->settings) && k < e.part_count; k++)
        if (e.parts[k].lacks_sizes)
            return FAIL_AT(s->settings.dataset, err,
                           "`weigh: tokens` needs sources of the type `tokens`, or text that is "
                           "packed as it is read under `epoch_steps`, and source '%s' is neither; "
                           "%s",
                           e.parts[k].name,
                           grouping_packs(&s->grouping) && s->settings.epoch_steps <= 0 &&
                                   is_costly_to_measure(s, &e)
                               ? "set `epoch_steps`"
                               : "weigh `samples`, and divide each weight by the mean length of "
                                 "its source's samples");
    return STOKER_OK;
}
