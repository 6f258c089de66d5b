/* The pipeline for boxes. It also decides which objects stay. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "transforms/objects/motion.h"

typedef struct boxes_pipeline {
    object_pipeline objects;
    buffer found; /* of box: those that stay, of all sources */
} boxes_pipeline;

static stoker_status open_boxes(pipeline *p, step_list steps, stoker_error *err)
{
    (void)steps;
    object_pipeline *objects = (object_pipeline *)p;
    TRY(objects_open(objects, STOKER_FLOAT32, STOKER_KIND_BOXES, err));
    p->output.ndim = 2;
    p->output.shape[1] = 4;
    if (objects->terms.boxes || buffer_append(&p->options.context->box_lists, &p, sizeof(void *)))
        return STOKER_OK;
    return FAIL_MEMORY(err);
}

static void close_boxes(pipeline *p)
{
    buffer_free(&((boxes_pipeline *)p)->found);
    objects_close(p);
}

static stoker_status count_boxes(const cell *input, int64_t *count, stoker_error *err)
{
    bool is_one = input->field->ndim == 1;
    *count = is_one ? 1 : input->shape[0];
    if (is_one || *count == 0 || input->shape[1] == 4)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA, "a box is 4 numbers, and these have %" PRId64,
                input->shape[1]);
}

static stoker_status read_box(const cell *input, int64_t i, const journey *j, box *out,
                              stoker_error *err)
{
    box b = {number_at(input, 4 * i), number_at(input, 4 * i + 1), number_at(input, 4 * i + 2),
             number_at(input, 4 * i + 3)};
    if (!isfinite(b.x0 + b.y0 + b.x1 + b.y1) || b.x1 < b.x0 || b.y1 < b.y0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "box %" PRId64 " is [%g, %g, %g, %g], and a box is [x0, y0, x1, y1] with x0 <= "
                    "x1 and y0 <= y1",
                    i, b.x0, b.y0, b.x1, b.y1);
    /* A dataset's own never come to this, so a function of the whole sample has made pixels. */
    if (input->frame.in_fractions && (b.x1 > 4 || b.y1 > 4))
        return FAIL(err, STOKER_ERROR_DATA,
                    "box %" PRId64 " is [%g, %g, %g, %g]; a function that comes first gets this "
                    "dataset's boxes as fractions of the image, and must return them so",
                    i, b.x0, b.y0, b.x1, b.y1);
    float width = input->frame.in_fractions ? (float)j->drawn_on.width : 1;
    float height = input->frame.in_fractions ? (float)j->drawn_on.height : 1;
    *out = (box){b.x0 * width, b.y0 * height, b.x1 * width, b.y1 * height};
    return STOKER_OK;
}

static bool is_large_enough(moving_box b, const object_rules *rules)
{
    double least = rules->min_size >= 0 ? rules->min_size : b.was_cut;
    return b.at.x1 - b.at.x0 >= least && b.at.y1 - b.at.y0 >= least &&
           b.visible >= rules->min_visible;
}

/* Sizes count only at the end, since a later resize may change them. */
static stoker_status move_boxes(boxes_pipeline *p, int source, const geometry *until,
                                stoker_error *err)
{
    object_pipeline *objects = &p->objects;
    const cell *input = objects_value(objects, source);
    int64_t count;
    journey j;
    const bool *led = NULL;
    TRY(count_boxes(input, &count, err));
    TRY(journey_find(objects, source, input->frame, until, &j, err));
    if (objects->terms.boxes)
        TRY(objects_ask_boxes(objects, source, count, &led, err));
    objects->kept[source].size = 0;
    for (int64_t i = 0; i < count; i++) {
        box start;
        TRY(read_box(input, i, &j, &start, err));
        moving_box b = box_travel(start, &j);
        bool stays =
            led ? led[i] : !b.is_gone && (until || is_large_enough(b, &objects->terms.rules));
        if (!buffer_append(&objects->kept[source], &stays, sizeof stays) ||
            (stays && !buffer_append(&p->found, &b.at, sizeof b.at)))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status find_boxes(boxes_pipeline *p, const geometry *until, stoker_error *err)
{
    p->found.size = 0;
    for (int source = 0; source < objects_source_count(&p->objects); source++)
        TRY(move_boxes(p, source, until, err));
    p->objects.base.options.context->in_hand = 0;
    return STOKER_OK;
}

static stoker_status run_boxes(pipeline *p, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    (void)input, (void)seed;
    const buffer *found = &((boxes_pipeline *)p)->found;
    TRY(find_boxes((boxes_pipeline *)p, NULL, err));
    TRY(cell_reserve(output, (int64_t[]){(int64_t)(found->size / sizeof(box)), 4}, err));
    if (found->size > 0)
        memcpy(output->data, found->data, found->size);
    return STOKER_OK;
}

stoker_status boxes_in_view(sample_context *context, const geometry *so_far, const box **boxes,
                            size_t *count, stoker_error *err)
{
    for (size_t i = 0; context && i < context->box_lists.size / sizeof(void *); i++) {
        boxes_pipeline *p = ((boxes_pipeline **)context->box_lists.data)[i];
        if (!objects_pass_through(&p->objects, so_far))
            continue;
        stoker_status status = find_boxes(p, so_far, err);
        if (status != STOKER_OK)
            error_prefix(err, "its '%s'", p->objects.base.output.name);
        *boxes = (const box *)p->found.data;
        *count = p->found.size / sizeof(box);
        return status;
    }
    return FAIL(err, STOKER_ERROR_CONFIG, "this step needs boxes that follow the image");
}

const pipeline_type boxes_pipeline_type = {
    .size = sizeof(boxes_pipeline),
    .open = open_boxes,
    .close = close_boxes,
    .run = run_boxes,
};
