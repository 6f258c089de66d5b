/* The pipeline for a mask of each object. Eight masks at a time are the bits of one grey picture,
 * which is moved as the image was, by its nearest pixels. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/outlines.h"
#include "base/sizes.h"
#include "transforms/objects/object_pipeline.h"

enum { BITS = 8, HEAD_WORDS = 3 };
#define MAX_MASK_BYTES ((int64_t)1 << 32)

typedef struct masks_pipeline {
    object_pipeline objects;
    workpiece work;
    mask_pen pen;
    buffer drawn; /* the runs of outlines that were in fractions */
} masks_pipeline;

/* One source's masks, as planes or as runs, from the next one on. */
typedef struct mask_reader {
    int64_t count;
    extent size;
    bool has_runs;
    span rest;
} mask_reader;

/* Where a mask's pixel (x, y) lies on the upright picture. */
typedef struct placement {
    uint8_t *corner;
    int64_t across, down;
} placement;

static placement place_on(picture upright, turn t, extent size)
{
    int64_t across = t.swap ? upright.stride : 1, down = t.swap ? 1 : upright.stride;
    return (placement){upright.data + (t.mirror_x ? (size.width - 1) * across : 0) +
                           (t.mirror_y ? (size.height - 1) * down : 0),
                       t.mirror_x ? -across : across, t.mirror_y ? -down : down};
}

/* ---- Reading --------------------------------------------------------------------------------- */

static stoker_status fail_damaged(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the runs of its masks do not add up to their size");
}

static stoker_status open_runs(span bytes, mask_reader *r, stoker_error *err)
{
    uint32_t head[HEAD_WORDS] = {0};
    if ((bytes.size > 0 && !span_read(&bytes, head, sizeof head)) ||
        head[0] > bytes.size / sizeof(uint32_t))
        return fail_damaged(err);
    *r = (mask_reader){head[0], {head[2], head[1]}, true, bytes};
    return STOKER_OK;
}

static stoker_status open_source(masks_pipeline *p, int source, mask_reader *r, journey *j,
                                 stoker_error *err)
{
    const cell *input = objects_value(&p->objects, source);
    span bytes = {input->data, input->bytes};
    annotated_frame frame = input->frame;
    if (frame.in_fractions) {
        TRY(journey_find(&p->objects, source, frame, NULL, j, err));
        TRY(mask_pen_draw_fractions(&p->pen, bytes, j->drawn_on.width, j->drawn_on.height,
                                    &p->drawn, err));
        return open_runs((span){p->drawn.data, p->drawn.size}, r, err);
    }
    if (input->field->kind == STOKER_KIND_ENCODED_MASKS)
        TRY(open_runs(bytes, r, err));
    else
        *r = (mask_reader){input->shape[0], {input->shape[2], input->shape[1]}, false, bytes};
    if (r->count > 0) {
        TRY(extent_check(r->size, err));
        frame.width = (int32_t)r->size.width;
        frame.height = (int32_t)r->size.height;
    }
    TRY(journey_find(&p->objects, source, frame, NULL, j, err));
    if (j->drawn_on.width == 0)
        j->drawn_on = r->size;
    return STOKER_OK;
}

static void paint_run(placement to, int64_t height, int64_t start, int64_t length, uint8_t bit)
{
    for (int64_t x = start / height, y = start % height; length > 0; x++, y = 0) {
        int64_t end = min_i64(y + length, height);
        length -= end - y;
        for (uint8_t *column = to.corner + x * to.across; y < end; y++)
            column[y * to.down] |= bit;
    }
}

static stoker_status paint_runs(mask_reader *r, placement to, uint8_t bit, stoker_error *err)
{
    uint32_t count, length;
    int64_t done = 0, all = r->size.width * r->size.height;
    if (!span_read(&r->rest, &count, sizeof count))
        return fail_damaged(err);
    for (uint32_t i = 0; i < count; i++, done += length) {
        if (!span_read(&r->rest, &length, sizeof length) || length > all - done)
            return fail_damaged(err);
        if (i % 2 && bit)
            paint_run(to, r->size.height, done, length, bit);
    }
    return count == 0 || done == all ? STOKER_OK : fail_damaged(err);
}

/* Takes the next mask. With a `bit` of 0 it only passes over it. */
static stoker_status paint_next(mask_reader *r, placement to, uint8_t bit, stoker_error *err)
{
    if (r->has_runs)
        return paint_runs(r, to, bit, err);
    const uint8_t *plane = span_skip(&r->rest, (size_t)(r->size.width * r->size.height));
    for (int64_t y = 0; bit && y < r->size.height; y++)
        for (int64_t x = 0; x < r->size.width; x++)
            to.corner[x * to.across + y * to.down] |= *plane++ ? bit : 0;
    return STOKER_OK;
}

/* ---- Moving ---------------------------------------------------------------------------------- */

static void take_bit(const uint8_t *restrict bits, int64_t count, int bit, uint8_t *restrict out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = (bits[i] >> bit) & 1;
}

/* Moves the next masks that stay, up to eight of them, and goes past them in `kept` and `out`. */
static stoker_status move_group(masks_pipeline *p, mask_reader *r, const journey *j,
                                const bool **kept, uint8_t **out, stoker_error *err)
{
    static const uint8_t outside[RGB];
    image_view *view = &p->work.view;
    picture bits;
    int used = 0;
    TRY(view_new_canvas(view, j->turn.swap ? (extent){r->size.height, r->size.width} : r->size, 1,
                        &bits, err));
    memset(bits.data, 0, (size_t)(bits.width * bits.height));
    placement to = place_on(bits, j->turn, r->size);
    for (; r->count > 0 && used < BITS; r->count--)
        TRY(paint_next(r, to, *(*kept)++ ? (uint8_t)(1 << used++) : 0, err));
    if (used == 0)
        return STOKER_OK;
    view_go_on_from(view, bits);
    TRY(geometry_apply(&p->objects.moved, &p->work, NEAREST, outside, err));
    TRY(view_pixels(view, &bits, err));
    for (int bit = 0; bit < used; bit++, *out += bits.width * bits.height)
        take_bit(bits.data, bits.width * bits.height, bit, *out);
    return STOKER_OK;
}

/* A mirrored border shows the object again, but that copy lies outside its box. */
static void pad_with_nothing(geometry *g)
{
    pixel_move *moves = (pixel_move *)g->moves.data;
    for (size_t i = 0; i < g->moves.size / sizeof *moves; i++)
        if (moves[i].type == MOVE_CROP)
            moves[i].crop.padding = PAD_CONSTANT;
}

static stoker_status add_masks(masks_pipeline *p, int source, cell *output, stoker_error *err)
{
    mask_reader r;
    journey j;
    const bool *kept;
    void *room;
    TRY(open_source(p, source, &r, &j, err));
    TRY(objects_ask_boxes(&p->objects, source, r.count, &kept, err));
    const geometry *last = objects_last_geometry(&p->objects);
    extent size = last ? last->to : j.drawn_on;
    if (r.count > 0 && size.width * size.height > MAX_MASK_BYTES / r.count)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%" PRId64 " masks of %" PRId64 "x%" PRId64 " are past the limit of %s",
                    r.count, size.width, size.height, format_bytes(MAX_MASK_BYTES).text);
    TRY(objects_add_room(output, (int64_t[]){r.count, size.height, size.width}, kept, &room, err));
    pad_with_nothing(&p->objects.moved);
    for (uint8_t *out = room; r.count > 0;)
        TRY(move_group(p, &r, &j, &kept, &out, err));
    return STOKER_OK;
}

static stoker_status run_masks(pipeline *p, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    (void)input, (void)seed;
    masks_pipeline *masks = (masks_pipeline *)p;
    stoker_status status = STOKER_OK;
    for (int source = 0; status == STOKER_OK && source < objects_source_count(&masks->objects);
         source++)
        status = add_masks(masks, source, output, err);
    view_end(&masks->work.view);
    return status;
}

static stoker_status open_masks(pipeline *p, step_list steps, stoker_error *err)
{
    (void)steps;
    masks_pipeline *masks = (masks_pipeline *)p;
    workpiece_init(&masks->work);
    TRY(objects_open(&masks->objects, STOKER_UINT8, STOKER_KIND_MASKS, err));
    const geometry *last = objects_last_geometry(&masks->objects);
    p->output.ndim = 3;
    p->output.shape[1] = last ? last->to.height : STOKER_VARIABLE;
    p->output.shape[2] = last ? last->to.width : STOKER_VARIABLE;
    return STOKER_OK;
}

static void close_masks(pipeline *p)
{
    masks_pipeline *masks = (masks_pipeline *)p;
    view_free(&masks->work.view);
    mask_pen_free(&masks->pen);
    buffer_free(&masks->drawn);
    objects_close(p);
}

const pipeline_type masks_pipeline_type = {
    .size = sizeof(masks_pipeline),
    .open = open_masks,
    .close = close_masks,
    .run = run_masks,
};
