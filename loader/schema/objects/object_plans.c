#include "loader/schema/objects/object_plans.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "loader/schema/stages/following.h"
#include "transforms/objects/object_pipeline.h"
#include "transforms/step_search.h"

static stoker_status find_lineage(const stages *s, const transform_entry *e, const chain *image,
                                  buffer *lineage, stoker_error *err)
{
    follower who = {e->name, image->name, e->follow ? e->follow : e->written,
                    .needs_no_steps = true, .needs_only_size = e->stays};
    buffer found = {0};
    stoker_status status = following_find(s, image->value, who, &found, err);
    span rest = {found.data, found.size};
    for (followed f; status == STOKER_OK && span_read(&rest, &f, sizeof f);)
        if (!buffer_append(lineage, &f.geometry, sizeof(void *)))
            status = FAIL_MEMORY(err);
    buffer_free(&found);
    if (status == STOKER_ERROR_CONFIG && !e->follow)
        error_append(err, "; to leave it as it is, write `%s: {follow: off}` under `transforms`",
                     e->name);
    return status;
}

stoker_status objects_begin(stages *s, chain *c, const transform_entry *e, const chain *image,
                            const pipeline *boxes, pipeline_options options, stoker_error *err)
{
    if (e->count > 0)
        return FAIL_AT(e->written, err,
                       "`count` would stack copies of '%s' that hold different objects; give each "
                       "view of the image a name, and a view of '%s' that follows it",
                       e->name, e->name);
    buffer lineage = {0};
    stoker_status status = image ? find_lineage(s, e, image, &lineage, err) : STOKER_OK;
    options.objects = &(object_options){e->role,  e->rules, c->value, {lineage.data, lineage.size},
                                        e->stays, boxes};
    if (status == STOKER_OK)
        status = chain_add_pipeline(s, c, (step_list){e->written}, options, err);
    if (status == STOKER_OK && image && !e->stays && e->role != ROLE_ENTRIES) {
        stage *added = &stages_list(s)[stages_count(s) - 1];
        added->places_objects = true;
        added->image = image->value;
    }
    buffer_free(&lineage);
    return status;
}

static bool has_boxes(const transform_entry *entries, int count, int image)
{
    for (const transform_entry *b = entries; b < entries + count; b++)
        for (int view = b->leader; b->is_needed && b->role == ROLE_BOXES && !b->stays && view >= 0;
             view = entries[view].source)
            if (view == image)
                return true;
    return false;
}

static stoker_status check_mosaic(const transform_entry *e, const stoker_field *field,
                                  stoker_error *err)
{
    for (size_t i = 0; i < e->steps.count; i++)
        if (i == 0 ? !steps_begin_with(e->steps, "mosaic") &&
                         steps_find_within(e->steps.items[0], "mosaic")
                   : steps_find_within(e->steps.items[i], "mosaic") != NULL)
            return FAIL_AT(e->steps.items[i], err,
                           "mosaic joins images as they are read, so it must be the first step");
    if (e->source >= 0 || e->follow || field->kind == STOKER_KIND_ENCODED_VIDEO || field->ndim > 3)
        return FAIL_AT(e->steps.items[0], err,
                       "mosaic joins images as they are read, so it needs one of the dataset's "
                       "images that follows no other");
    return STOKER_OK;
}

stoker_status objects_check_steps(stages *s, const transform_entry *entries, int count,
                                  const stoker_field *fields, stoker_error *err)
{
    for (const transform_entry *e = entries; e < entries + count; e++) {
        const value *crop = steps_find_within(e->steps.written, "iou_crop");
        const value *mosaic = steps_find_within(e->steps.written, "mosaic");
        if (e->is_needed && crop && !has_boxes(entries, count, (int)(e - entries)))
            return FAIL_AT(crop, err,
                           "iou_crop goes by boxes, and none follow '%s'; add `boxes: {follow: "
                           "%s}`, or use random_resized_crop",
                           e->name, e->name);
        if (e->is_needed && mosaic) {
            TRY(check_mosaic(e, &fields[e->from], err));
            s->mosaic = mosaic;
        }
    }
    return STOKER_OK;
}

/* The pipeline of the boxes that a field holds, or with which its entries leave; or NULL. */
static const object_pipeline *boxes_of(const stages *s, const batch_field *f)
{
    const stage *maker = f->column >= 0 && f->value >= 0 ? stages_maker_of(s, f->value) : NULL;
    for (; maker && maker->input >= 0; maker = stages_maker_of(s, maker->input))
        for (object_role r = ROLE_BOXES; maker->pipeline && r <= ROLE_ENTRIES; r++)
            if (maker->pipeline->type == object_pipeline_type(r)) {
                const object_pipeline *p = (const object_pipeline *)maker->pipeline;
                return r == ROLE_BOXES ? p : (const object_pipeline *)p->terms.boxes;
            }
    return NULL;
}

static stoker_status check_cut(const column *cut, const column *other, stoker_error *err)
{
    if (shape_variable_axes(cut->field.shape, cut->field.ndim) > 1 ||
        padding_cut(&other->padding, INT64_MAX) <= cut->padding.max_length ||
        shape_variable_axes(other->field.shape, other->field.ndim) > 1)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_CONFIG,
                "collate: `max_length` would leave '%s' with fewer objects than '%s'; give both "
                "the same",
                cut->field.name, other->field.name);
}

/* The value of which this is a copy, or that a function of the whole sample had under its name; or
 * -1. */
static int earlier_self(const stages *s, int value_number)
{
    const stage *maker = stages_maker_of(s, value_number);
    const stoker_field *values = stages_values(s);
    for (int i = 0; maker && maker->input < 0 && i < maker->input_count; i++)
        if (strcmp(values[maker->inputs[i]].name, values[value_number].name) == 0)
            return maker->inputs[i];
    return maker && !maker->pipeline && !maker->own.transform.name ? maker->input : -1;
}

static const char *objects_lying_on(const stages *s, int value_number)
{
    for (; value_number >= 0; value_number = earlier_self(s, value_number))
        for (const stage *step = stages_list(s); step < stages_list(s) + stages_count(s); step++)
            if (step->places_objects && step->image == value_number)
                return stages_values(s)[step->first_output].name;
    return NULL;
}

stoker_status objects_check_cuts(stages *s, const layout *l, stoker_error *err)
{
    batch_field *first = stages_fields(s), *end = first + stages_field_count(s);
    for (batch_field *f = first; f < end; f++) {
        if (f->column < 0 || l->columns[f->column].padding.max_length == 0)
            continue;
        f->bears = objects_lying_on(s, f->value);
        for (const batch_field *other = first; boxes_of(s, f) && other < end; other++)
            if (boxes_of(s, other) == boxes_of(s, f))
                TRY(check_cut(&l->columns[f->column], &l->columns[other->column], err));
    }
    return STOKER_OK;
}

stoker_status objects_check_fit(const stages *s, const layout *l, const cell *cells,
                                stoker_error *err)
{
    for (const batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s);
         f++) {
        for (int axis = 0; f->bears && axis < f->field.ndim; axis++) {
            const int64_t *shape = cells[f->value].shape;
            int64_t most = l->columns[f->column].padding.max_length;
            if (is_length_axis(&f->field, axis) && shape[axis] > most)
                return FAIL(err, STOKER_ERROR_DATA,
                            "field '%s' is %s, so `max_length: %lld` under `collate` would cut it, "
                            "and '%s' would not follow; make it fit with a resize or a crop",
                            f->field.name, format_shape(shape, f->field.ndim).text, (long long)most,
                            f->bears);
        }
    }
    return STOKER_OK;
}
