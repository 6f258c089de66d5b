#include "loader/schema/stages/following.h"

#include "base/error.h"
#include "base/log.h"
#include "transforms/image/framing.h"

/* What lies on the way to a value. */
typedef struct lineage {
    buffer *found;
    int image_pipelines, other_pipelines;
    const char *own_step; /* the first that has not promised to keep places; or NULL */
    const char *lost_by;
} lineage;

static stoker_status trace(const stages *s, int value_number, lineage *l, stoker_error *err)
{
    const stage *maker = stages_maker_of(s, value_number);
    if (!maker || maker->inputs) /* a function of the whole sample moves the follower too */
        return STOKER_OK;
    TRY(trace(s, maker->input, l, err));
    if (!l->own_step && !maker->own.transform.keeps_places)
        l->own_step = maker->own.transform.name;
    if (!maker->pipeline)
        return STOKER_OK;
    followed f = {maker->pipeline, pipeline_record_geometry(maker->pipeline), maker->is_shared};
    l->image_pipelines += f.geometry && !f.only_decodes;
    l->other_pipelines += !f.geometry;
    if (f.geometry && f.geometry->lost_by)
        l->lost_by = f.geometry->lost_by;
    return !f.geometry || buffer_append(l->found, &f, sizeof f) ? STOKER_OK : FAIL_MEMORY(err);
}

/* Configs in which a mask follows one run of built-in steps have always been accepted, and stay so.
 */
static stoker_status object_to_own_step(const lineage *l, follower who, stoker_error *err)
{
    stoker_error why;
    stoker_fail(&why, STOKER_ERROR_CONFIG,
                "'%s' cannot follow your step '%s', and is misaligned if that flips or moves '%s'. "
                "If it leaves every pixel in its place, say so with stoker.Map(function, "
                "keeps_places=True), or with `keeps_places` in C; otherwise use a built-in step, "
                "or move both in one function of the whole sample",
                who.name, l->own_step, who.leader);
    value_locate(who.where, &why);
    if (!who.is_mask || l->image_pipelines + l->other_pipelines > 1)
        return error_copy(err, &why);
    if (who.hooks)
        log_message(who.hooks, STOKER_EVENT_WARNING, "%s", why.message);
    return STOKER_OK;
}

stoker_status following_find(const stages *s, int value_number, follower who, buffer *found,
                             stoker_error *err)
{
    lineage l = {found};
    TRY(trace(s, value_number, &l, err));
    if (who.needs_only_size)
        return STOKER_OK;
    if (l.image_pipelines == 0 && (!who.needs_no_steps || l.other_pipelines > 0))
        return FAIL_AT(who.where, err, "'%s' has no image steps to follow%s", who.leader,
                       l.other_pipelines ? ", since it is no 8-bit image" : "");
    if (l.lost_by)
        return FAIL_AT(who.where, err,
                       "%s blends copies of '%s' that lie in different places, so '%s' cannot "
                       "follow it; use another policy, such as rand_augment",
                       l.lost_by, who.leader, who.name);
    return l.own_step ? object_to_own_step(&l, who, err) : STOKER_OK;
}

static step_list leading_built_in_steps(const buffer *own, step_list steps)
{
    step_list run = {steps.written, steps.items};
    while (run.count < steps.count && !transforms_find(own, step_name(steps.items[run.count])))
        run.count++;
    return run;
}

/* A mask takes its `output` each time, so that its ids fit on the way. */
static stoker_status follow_each(stages *s, chain *c, const transform_entry *e, span found,
                                 const buffer *own, pipeline_options *options, stoker_error *err)
{
    step_list early = e->second.scale ? (step_list){0} : leading_built_in_steps(own, e->steps);
    options->mask_fill = e->fill;
    options->second = e->second;
    for (followed f; span_read(&found, &f, sizeof f);) {
        if (f.only_decodes)
            continue;
        if (f.geometry->reflects && e->second.scale > 1)
            return FAIL_AT(e->follow, err,
                           "`padding_mode: reflect` leaves out one pixel at any scale, so '%s' "
                           "would be misaligned; use `symmetric`",
                           e->name);
        pipeline_options earlier = *options;
        earlier.mask_goes_on = true;
        if (earlier.follows)
            TRY(chain_add_pipeline(s, c, early, earlier, err));
        options->follows = f.geometry;
        options->second.first = f.pipeline;
    }
    return STOKER_OK;
}

stoker_status following_begin(stages *s, chain *c, const transform_entry *e, int leaders_value,
                              const buffer *own, pipeline_options *options, bool warns,
                              stoker_error *err)
{
    follower who = {e->name, e->follow->text, e->follow, entry_is_mask(e),
                    warns ? options->hooks : NULL};
    buffer found = {0};
    stoker_status status = following_find(s, leaders_value, who, &found, err);
    if (status == STOKER_OK)
        status = follow_each(s, c, e, (span){found.data, found.size}, own, options, err);
    buffer_free(&found);
    return status;
}

static stoker_status list_geometries(span found, const transform_entry *e, buffer *out,
                                     stoker_error *err)
{
    for (followed f; span_read(&found, &f, sizeof f);) {
        if (f.geometry->may_be_mosaic)
            return FAIL_AT(e->follow, err, "a mosaic has no one original, and so no framing");
        if (!buffer_append(out, (const void *)&f.geometry, sizeof(geometry *)))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

stoker_status following_add_framing(stages *s, chain *c, const transform_entry *e,
                                    int leaders_value, stoker_error *err)
{
    buffer found = {0}, all = {0};
    stoker_status status = following_find(
        s, leaders_value, (follower){e->name, e->follow->text, e->follow}, &found, err);
    if (status == STOKER_OK)
        status = list_geometries((span){found.data, found.size}, e, &all, err);
    c->value = leaders_value;
    if (status == STOKER_OK)
        status =
            chain_adopt_pipeline(s, c,
                                 framing_pipeline_new(e->name, (const geometry *const *)all.data,
                                                      all.size / sizeof(geometry *)),
                                 true, err);
    buffer_free(&found);
    buffer_free(&all);
    return status;
}
