#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "transforms/objects/object_pipeline.h"

const pipeline_type *object_pipeline_type(object_role role)
{
    static const pipeline_type *const types[] = {[ROLE_BOXES] = &boxes_pipeline_type,
                                                 [ROLE_KEYPOINTS] = &keypoints_pipeline_type,
                                                 [ROLE_MASKS] = &masks_pipeline_type,
                                                 [ROLE_ENTRIES] = &entries_pipeline_type};
    return types[role];
}

bool object_role_fits(object_role role, const stoker_field *field, const char **form)
{
    int64_t last = field->ndim > 0 ? field->shape[field->ndim - 1] : 0;
    bool is_plain = !kind_of(field)->is_bytes;
    bool has_numbers =
        is_plain && (field->dtype == STOKER_FLOAT32 || field->dtype == STOKER_FLOAT64 ||
                     dtype_is_integer(field->dtype));
    switch (role) {
    case ROLE_BOXES:
        *form = "boxes are numbers of the shape [objects, 4]";
        return has_numbers && field->ndim <= 2 &&
               (last == 4 || (field->ndim == 2 && last == STOKER_VARIABLE));
    case ROLE_KEYPOINTS:
        *form = "keypoints are numbers of the shape [objects, points, 2 or 3], or [points, 2 or 3]";
        return has_numbers && (field->ndim == 2 || field->ndim == 3) && (last == 2 || last == 3);
    case ROLE_MASKS:
        *form = "masks of objects are uint8 or bool of the shape [objects, height, width]";
        return field->kind == STOKER_KIND_ENCODED_MASKS ||
               (field->ndim == 3 && (field->dtype == STOKER_UINT8 || field->dtype == STOKER_BOOL));
    default:
        *form = "what goes with boxes is an array with an entry for each";
        return is_plain && field->ndim > 0;
    }
}

stoker_status objects_open(object_pipeline *p, stoker_dtype dtype, stoker_kind kind,
                           stoker_error *err)
{
    p->terms = *p->base.options.objects;
    p->base.options.objects = &p->terms;
    if (!buffer_append(&p->lineage, p->terms.lineage.data, p->terms.lineage.size))
        return FAIL_MEMORY(err);
    p->terms.lineage.data = p->lineage.data;
    p->base.output.dtype = dtype;
    p->base.output.kind = kind;
    p->base.output.shape[0] = STOKER_VARIABLE;
    return STOKER_OK;
}

void objects_close(pipeline *p)
{
    object_pipeline *objects = (object_pipeline *)p;
    buffer_free(&objects->lineage);
    buffer_free(&objects->moved.moves);
    for (int source = 0; source < SOURCES; source++)
        buffer_free(&objects->kept[source]);
}

const cell *objects_value(const object_pipeline *p, int source)
{
    return context_take(p->base.options.context, source, p->terms.value);
}

stoker_status objects_ask_boxes(object_pipeline *p, int source, int64_t count, const bool **kept,
                                stoker_error *err)
{
    const object_pipeline *boxes = (const object_pipeline *)p->terms.boxes;
    const buffer *flags = &(boxes ? boxes : p)->kept[source];
    if (!boxes) {
        if (!buffer_reserve(&p->kept[source], (size_t)count))
            return FAIL_MEMORY(err);
        memset(flags->data, true, (size_t)count);
    } else if (flags->size != (size_t)count) {
        return FAIL(err, STOKER_ERROR_DATA,
                    "it has %" PRId64 " entries, and '%s' has %zu; if it does not go with those, "
                    "give it `follow: off` under `transforms`",
                    count, boxes->base.output.name, flags->size);
    }
    *kept = (const bool *)flags->data;
    return STOKER_OK;
}

stoker_status objects_add_room(cell *output, const int64_t *shape, const bool *kept, void **room,
                               stoker_error *err)
{
    int ndim = output->field->ndim;
    size_t before = output->bytes, inner_axes = (size_t)(ndim - 1) * sizeof *shape;
    int64_t all[STOKER_MAX_DIMS] = {output->shape[0]};
    bool is_empty = output->shape[0] == 0;
    if (!is_empty && shape[0] > 0 && memcmp(output->shape + 1, shape + 1, inner_axes) != 0)
        return FAIL(err, STOKER_ERROR_DATA, "a mosaic cannot join the shapes %s and %s",
                    format_shape(output->shape, ndim).text, format_shape(shape, ndim).text);
    memcpy(all + 1, (is_empty ? shape : output->shape) + 1, inner_axes);
    for (int64_t i = 0; i < shape[0]; i++)
        all[0] += kept[i];
    TRY(cell_reserve(output, all, err));
    *room = (uint8_t *)output->data + before;
    return STOKER_OK;
}

float number_at(const cell *c, int64_t index)
{
    if (c->field->dtype == STOKER_FLOAT32)
        return ((const float *)c->data)[index];
    if (c->field->dtype == STOKER_FLOAT64)
        return (float)((const double *)c->data)[index];
    return (float)dtype_integer_at(c->field->dtype, c->data, index);
}

/* ---- Entries that only leave ----------------------------------------------------------------- */

static stoker_status open_entries(pipeline *p, step_list steps, stoker_error *err)
{
    (void)steps;
    return objects_open((object_pipeline *)p, p->input.dtype, p->input.kind, err);
}

static stoker_status add_entries(object_pipeline *p, int source, cell *output, stoker_error *err)
{
    const cell *input = objects_value(p, source);
    const bool *kept;
    void *room;
    TRY(objects_ask_boxes(p, source, input->shape[0], &kept, err));
    TRY(objects_add_room(output, input->shape, kept, &room, err));
    size_t size = input->bytes / (size_t)max_i64(input->shape[0], 1);
    for (int64_t i = 0; size > 0 && i < input->shape[0]; i++)
        if (kept[i])
            room = mempcpy(room, (const uint8_t *)input->data + (size_t)i * size, size);
    return STOKER_OK;
}

static stoker_status run_entries(pipeline *p, const cell *input, uint64_t seed, cell *output,
                                 stoker_error *err)
{
    (void)input, (void)seed;
    for (int source = 0; source < objects_source_count((object_pipeline *)p); source++)
        TRY(add_entries((object_pipeline *)p, source, output, err));
    return STOKER_OK;
}

const pipeline_type entries_pipeline_type = {
    .size = sizeof(object_pipeline),
    .open = open_entries,
    .close = objects_close,
    .run = run_entries,
};
