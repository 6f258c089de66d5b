#include "loader/schema/stages/entry_plans.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/random.h"
#include "loader/schema/objects/object_plans.h"
#include "loader/schema/stages/following.h"
#include "transforms/audio/audio_pipeline.h"
#include "transforms/ending.h"
#include "transforms/step_search.h"

typedef struct entry_plan {
    chain *copies;  /* NULL until it is planned */
    chain *sources; /* each copy as it stood before its ending, where views of it begin */
    chain result;
    const pipeline *objects; /* that moves them, if it has any */
} entry_plan;

typedef struct entry_planner {
    stages *stages;
    const buffer *own;
    pipeline_options options;
    const transform_entry *entries;
    int entry_count;
    entry_plan *plans;
    int base;
    int *decoded; /* for each value from `base` on: the one that its views share, or 0 */
} entry_planner;

static int copies_of(const transform_entry *e)
{
    return e->count > 0 ? e->count : 1;
}

static int count_readers(const entry_planner *p, int field, bool with_masks)
{
    int count = 0;
    for (const transform_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        if (e->is_needed && !e->is_framing && e->source < 0 && e->from == field &&
            (with_masks || !entry_is_mask(e)))
            count += copies_of(e);
    return count;
}

static bool has_views(const entry_planner *p, const transform_entry *source)
{
    for (const transform_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        if (e->is_needed && e->source == source - p->entries)
            return true;
    return false;
}

static stoker_status share_decoding(entry_planner *p, int from, chain *c, stoker_error *err)
{
    stages *s = p->stages;
    const stoker_field *field = &stages_values(s)[p->base + from];
    if (!kind_of(field)->views_share_decoding || count_readers(p, from, false) < 2)
        return STOKER_OK;
    if (p->options.reduced_decoding && field->kind == STOKER_KIND_ENCODED_IMAGE)
        return STOKER_OK; /* each view has a scale of its own */
    if (!p->decoded[from]) {
        chain decoding = {p->base + from, 1, .name = field->name};
        TRY(chain_add_pipeline(s, &decoding, (step_list){0}, p->options, err));
        stages_list(s)[stages_count(s) - 1].is_shared = true;
        p->decoded[from] = decoding.value;
    }
    c->value = p->decoded[from];
    return STOKER_OK;
}

/* What has no count of its own serves all copies of what comes from it, or follows it. */
static int matching_copy(const entry_planner *p, int entry, int copy)
{
    return p->entries[entry].count > 0 ? copy : 0;
}

static stoker_status begin_copy(entry_planner *p, const transform_entry *e, int copy, chain *c,
                                stoker_error *err)
{
    uint64_t branch = e->is_view ? XXH3_64bits(e->name, strlen(e->name)) : (uint64_t)e->from;
    *c = (chain){p->base + e->from, 1, copy ? derive_seed(branch, copy) : branch, e->name};
    if (e->source < 0)
        return entry_is_mask(e) || steps_begin_with(e->steps, "mosaic")
                   ? STOKER_OK
                   : share_decoding(p, e->from, c, err);
    const chain *source = &p->plans[e->source].sources[matching_copy(p, e->source, copy)];
    if (source->count > 1)
        return FAIL_AT(e->written, err, "'%s' ends in %d fields, so no view can come from it",
                       source->name, source->count);
    c->value = source->value;
    c->pipeline = source->pipeline;
    return STOKER_OK;
}

static size_t count_before_ending(const entry_planner *p, step_list steps)
{
    size_t count = 0;
    while (count < steps.count && (!is_ending_step(steps.items[count]) ||
                                   transforms_find(p->own, step_name(steps.items[count]))))
        count++;
    return count;
}

static stoker_status add_steps(entry_planner *p, const transform_entry *e, chain *c, chain *source,
                               pipeline_options options, stoker_error *err)
{
    step_list head = e->steps;
    if (!entry_is_mask(e) && has_views(p, e))
        head.count = count_before_ending(p, e->steps);
    TRY(chain_add_steps(p->stages, c, head, p->own, options, err));
    *source = *c;
    if (head.count == e->steps.count || c->count > 1) /* the view then says why it cannot be */
        return STOKER_OK;
    step_list tail = {head.written, head.items + head.count, e->steps.count - head.count};
    return chain_add_steps(p->stages, c, tail, p->own, p->options, err);
}

static stoker_status plan_copy(entry_planner *p, const transform_entry *e, entry_plan *plan,
                               int copy, stoker_error *err)
{
    chain *c = &plan->copies[copy];
    pipeline_options options = p->options;
    TRY(begin_copy(p, e, copy, c, err));
    if (e->role) {
        TRY(objects_begin(p->stages, c, e, e->leader >= 0 ? p->plans[e->leader].copies : NULL,
                          e->boxes >= 0 ? p->plans[e->boxes].objects : NULL, options, err));
        plan->objects = c->pipeline;
    } else if (e->follow) {
        int leader = p->plans[e->leader].copies[matching_copy(p, e->leader, copy)].value;
        TRY(e->is_framing
                ? following_add_framing(p->stages, c, e, leader, err)
                : following_begin(p->stages, c, e, leader, p->own, &options, copy == 0, err));
    }
    TRY(add_steps(p, e, c, &plan->sources[copy], options, err));
    bool is_as_read = !e->is_view && e->count == 0 && count_readers(p, e->from, true) == 1;
    return c->stage_count > 0 || is_as_read ? STOKER_OK : chain_add_copy(p->stages, c, err);
}

static stoker_status plan_entry(entry_planner *p, int number, stoker_error *err)
{
    if (number < 0 || p->plans[number].copies)
        return STOKER_OK;
    const transform_entry *e = &p->entries[number];
    entry_plan *plan = &p->plans[number];
    TRY(plan_entry(p, e->source, err));
    TRY(plan_entry(p, e->leader, err));
    TRY(plan_entry(p, e->boxes, err));
    if (!(plan->copies = calloc(copies_of(e), 2 * sizeof *plan->copies)))
        return FAIL_MEMORY(err);
    plan->sources = plan->copies + copies_of(e);
    for (int copy = 0; copy < copies_of(e); copy++)
        TRY(plan_copy(p, e, plan, copy, err));
    plan->result = plan->copies[0];
    if (e->count == 0 || !e->keep)
        return STOKER_OK;
    stoker_status status = chains_stack(p->stages, plan->copies, e->count, &plan->result, err);
    if (status != STOKER_OK)
        value_locate(e->written, err);
    return status;
}

static stoker_status add_fields(stages *s, const transform_entry *e, const chain *c,
                                stoker_error *err)
{
    for (int v = c->value; v < c->value + c->count; v++) {
        batch_field field = {
            stages_values(s)[v], v,  -1,
            NEVER_REPLACED,      -1, .fill = c->count == 1 && entry_is_mask(e) ? e->fill : 0};
        if (!buffer_append(&s->fields, &field, sizeof field))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status add_true_lengths(entry_planner *p, int number, stoker_error *err)
{
    const transform_entry *e = &p->entries[number];
    const chain *c = p->plans[number].copies;
    if (!wants_true_lengths(c->pipeline))
        return STOKER_OK;
    const stoker_field *field = &stages_values(p->stages)[c->value];
    if (c->count == 1 && kind_of(field)->is_bytes)
        return STOKER_OK; /* it has no frames, as while a Python function is tried */
    const char *obstacle = e->count > 0   ? "it has a `count`; write each view by itself"
                           : c->count > 1 ? "your own step makes several fields of it"
                                          : true_lengths_obstacle(c->pipeline, field);
    if (!obstacle)
        return stages_add_true_lengths(p->stages, c->value, c->pipeline, err);
    if (e->source >= 0 && p->entries[e->source].keep &&
        wants_true_lengths(p->plans[e->source].copies->pipeline))
        return STOKER_OK; /* they were asked of the view that it comes from */
    return FAIL_AT(e->written, err, "`lengths: true` cannot give the lengths of '%s', since %s",
                   e->name, obstacle);
}

static stoker_status plan_entries(entry_planner *p, stoker_error *err)
{
    stages *s = p->stages;
    TRY(objects_check_steps(s, p->entries, p->entry_count, stages_values(s) + p->base, err));
    for (int i = 0; i < p->entry_count; i++)
        if (p->entries[i].keep)
            TRY(plan_entry(p, i, err));
    for (int i = 0; i < p->entry_count; i++)
        if (p->entries[i].keep)
            TRY(add_fields(s, &p->entries[i], &p->plans[i].result, err));
    for (int i = 0; i < p->entry_count; i++)
        if (p->entries[i].keep)
            TRY(add_true_lengths(p, i, err));
    s->unchanged = stages_count(s) == 0 && stages_field_count(s) == s->dataset_fields;
    return STOKER_OK;
}

stoker_status entries_plan(stages *s, int base, const value *transforms, const buffer *own,
                           pipeline_options options, stoker_error *err)
{
    entry_planner p = {s, own, options, .base = base};
    buffer entries = {0};
    int count = stages_value_count(s) - base;
    stoker_status status = transform_entries_read(transforms, stages_values(s) + base, count,
                                                  options.hooks, &entries, err);
    if (status == STOKER_OK) {
        p.entries = (const transform_entry *)entries.data;
        p.entry_count = (int)(entries.size / sizeof(transform_entry));
        p.plans = calloc(p.entry_count, sizeof *p.plans);
        p.decoded = calloc(count, sizeof *p.decoded);
        status = p.plans && p.decoded ? plan_entries(&p, err) : FAIL_MEMORY(err);
    }
    for (int i = 0; p.plans && i < p.entry_count; i++)
        free(p.plans[i].copies);
    free(p.decoded);
    free(p.plans);
    buffer_free(&entries);
    return status;
}
