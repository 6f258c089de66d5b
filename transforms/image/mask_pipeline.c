/* The pipeline for class ids that follow an image: it applies the image's geometry to them. */
#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/sizes.h"
#include "transforms/ending.h"
#include "transforms/image/mask_pixels.h"
#include "transforms/image/ops/geometry.h"
#include "transforms/pipeline_type.h"
#include "transforms/sample_context.h"

enum { BLOCK = 256 };

typedef struct mask_pipeline {
    pipeline base;
    uint8_t fill[RGB];
    bool channels_first;
    int32_t least, most; /* of the ids that can come out */
    workpiece work;
} mask_pipeline;

static bool is_file(const mask_pipeline *mask)
{
    return mask->base.input.kind == STOKER_KIND_ENCODED_IMAGE;
}

/* Returns the number of axes. */
static int output_shape(const mask_pipeline *mask, extent size, int64_t *shape)
{
    int axes = 0;
    if (mask->channels_first)
        shape[axes++] = 1;
    shape[axes++] = size.height;
    shape[axes++] = size.width;
    return axes;
}

static stoker_status check_input(const mask_pipeline *mask, stoker_error *err)
{
    const stoker_field *input = &mask->base.input;
    if (is_file(mask) || (dtype_fits_int64(input->dtype) &&
                          (input->ndim == 2 || (input->ndim == 3 && input->shape[2] == 1))))
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_CONFIG,
                "field '%s' is %s %s, so it cannot follow an image; a mask is a PNG file, or "
                "integers of shape [height, width]. If it holds objects, add `as: boxes`, `as: "
                "keypoints` or `as: masks`",
                input->name, stoker_dtype_name(input->dtype),
                format_shape(input->shape, input->ndim).text);
}

static stoker_status read_steps(mask_pipeline *mask, step_list steps, stoker_error *err)
{
    ending end = {0};
    for (size_t i = 0; i < steps.count; i++) {
        const char *name = step_name(steps.items[i]);
        if (name && strcmp(name, "output") != 0)
            return FAIL_AT(steps.items[i], err,
                           "a mask repeats its image's steps, and takes only output; remove %s, or "
                           "set `as: image` if this is a second image",
                           name);
        TRY(ending_read(&end, steps.items[i], err));
    }
    stoker_dtype stored = mask->base.input.dtype;
    stoker_dtype dtype = ending_dtype(&end, stored == STOKER_BOOL ? STOKER_UINT8 : stored);
    if (!dtype_fits_int64(dtype) || dtype == STOKER_BOOL)
        return FAIL_AT(end.output, err,
                       "a mask holds class ids; set dtype to uint8, int16, int32 or int64");
    mask->base.output.dtype = dtype;
    mask->channels_first = end.layout == LAYOUT_CHW && !mask->base.options.mask_goes_on;
    return STOKER_OK;
}

static stoker_status set_range(mask_pipeline *mask, stoker_error *err)
{
    stoker_dtype dtype = mask->base.output.dtype;
    bool is_signed = dtype <= STOKER_INT64;
    int bits = (int)min_i64(8 * (int64_t)stoker_dtype_size(dtype) - is_signed, 23);
    mask->most = (1 << bits) - 1;
    mask->least = is_signed ? -mask->most - 1 : 0;
    int64_t fill = mask->base.options.mask_fill;
    if (fill < mask->least || fill > mask->most)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "as %s, mask '%s' holds ids from %d to %d, and its fill is %" PRId64
                    "; change the fill%s",
                    stoker_dtype_name(dtype), mask->base.input.name, mask->least, mask->most, fill,
                    mask->least == MIN_CLASS_ID ? "" : ", or give it the step 'output: int64'");
    put_class_id(mask->fill, fill);
    return STOKER_OK;
}

static stoker_status open_mask(pipeline *p, step_list steps, stoker_error *err)
{
    mask_pipeline *mask = (mask_pipeline *)p;
    workpiece_init(&mask->work);
    TRY(check_input(mask, err));
    TRY(read_steps(mask, steps, err));
    TRY(set_range(mask, err));

    /* The image's size, since a mask of any other is refused. */
    p->output.ndim = output_shape(mask, p->options.follows->to, p->output.shape);
    p->output.kind = STOKER_KIND_ARRAY;
    p->output.flags = 0;
    return STOKER_OK;
}

static stoker_status settle_mask(pipeline *p, size_terms terms, const int64_t *input,
                                 int64_t *output, stoker_error *err)
{
    (void)terms, (void)input, (void)err;
    output_shape((mask_pipeline *)p, p->options.follows->to, output);
    return STOKER_OK;
}

static void close_mask(pipeline *p)
{
    view_free(&((mask_pipeline *)p)->work.view);
}

/* For an array it gives only the size. */
static stoker_status open_input(const mask_pipeline *mask, const cell *input, image_input *opened,
                                stoker_error *err)
{
    if (!is_file(mask)) {
        *opened = (image_input){.size = {input->shape[1], input->shape[0]}};
        return extent_check(opened->size, err);
    }
    span bytes = {input->data, input->bytes};
    TRY(image_input_from_file(opened, bytes, mask->base.input.flags, NULL, err));
    if (opened->decoder != &png_decoder)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the mask is no PNG file; save it as a palette or grey PNG, which keeps class "
                    "ids as they are, or set `as: image` if it is a second image");
    opened->decoder = &mask_png_decoder;
    return STOKER_OK;
}

static stoker_status begin_with_array(mask_pipeline *mask, const cell *input, extent size,
                                      stoker_error *err)
{
    stoker_dtype dtype = mask->base.input.dtype;
    picture canvas;
    TRY(view_new_canvas(&mask->work.view, size, RGB, &canvas, err));
    int64_t total = size.width * size.height, ids[BLOCK];
    for (int64_t at = 0; at < total; at += BLOCK) {
        int64_t count = min_i64(BLOCK, total - at);
        dtype_load_integers(dtype,
                            (const uint8_t *)input->data + (size_t)at * stoker_dtype_size(dtype),
                            (size_t)count, ids);
        for (int64_t i = 0; i < count; i++) {
            if (ids[i] < MIN_CLASS_ID || ids[i] > MAX_CLASS_ID)
                return FAIL(err, STOKER_ERROR_DATA,
                            "the mask holds %" PRId64 ", and class ids are from %d to %d", ids[i],
                            MIN_CLASS_ID, MAX_CLASS_ID);
            put_class_id(canvas.data + (at + i) * RGB, ids[i]);
        }
    }
    view_go_on_from(&mask->work.view, canvas);
    return STOKER_OK;
}

static stoker_status write_ids(const mask_pipeline *mask, picture ids, void *out, stoker_error *err)
{
    size_t size = stoker_dtype_size(mask->base.output.dtype);
    int32_t least = mask->least, most = mask->most;
    for (int64_t i = 0; i < ids.width * ids.height; i++) {
        int32_t id = class_id_of(ids.data + i * RGB);
        if (id < least || id > most)
            return FAIL(
                err, STOKER_ERROR_DATA,
                "the mask holds %d, which does not fit %s; give it the step 'output: int64'", id,
                stoker_dtype_name(mask->base.output.dtype));
        if (size == sizeof(int64_t))
            ((int64_t *)out)[i] = id;
        else if (size == sizeof(int32_t))
            ((int32_t *)out)[i] = id;
        else if (size == sizeof(uint16_t))
            ((uint16_t *)out)[i] = (uint16_t)id;
        else
            ((uint8_t *)out)[i] = (uint8_t)id;
    }
    return STOKER_OK;
}

static stoker_status begin_with(mask_pipeline *mask, const cell *input, extent wanted,
                                stoker_error *err)
{
    image_input opened;
    TRY(open_input(mask, input, &opened, err));
    extent size = opened.size;
    if (size.width != wanted.width || size.height != wanted.height)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the mask is %" PRId64 "x%" PRId64 " and its image is %" PRId64 "x%" PRId64
                    "; they must have the same size. If it is a second image, set `as: image`",
                    size.width, size.height, wanted.width, wanted.height);
    if (!is_file(mask))
        return begin_with_array(mask, input, size, err);
    view_begin(&mask->work.view, &opened);
    return STOKER_OK;
}

static stoker_status begin_with_mosaic(mask_pipeline *mask, const cell *input, stoker_error *err)
{
    const geometry *g = mask->base.options.follows;
    sample_context *context = mask->base.options.context;
    picture canvas;
    TRY(picture_in(&mask->work.view.collage, g->from, RGB, &canvas, err));
    picture_fill(canvas, mask->fill);
    for (int source = 0; source < SOURCES; source++) {
        const cell *part = context_take(context, source, context_value_of(context, input));
        TRY(begin_with(mask, part, g->tiles[source].from, err));
        TRY(tile_draw(&g->tiles[source], &mask->work.view, NEAREST, canvas, err));
    }
    context->in_hand = 0;
    view_go_on_from(&mask->work.view, canvas);
    return STOKER_OK;
}

static stoker_status follow(mask_pipeline *mask, const cell *input, cell *output, stoker_error *err)
{
    const geometry *g = mask->base.options.follows;
    int64_t shape[STOKER_MAX_DIMS];
    picture ids;
    TRY(g->is_mosaic ? begin_with_mosaic(mask, input, err) : begin_with(mask, input, g->from, err));
    output_shape(mask, g->to, shape);
    TRY(cell_reserve(output, shape, err));
    TRY(geometry_apply(g, &mask->work, NEAREST, mask->fill, err));
    TRY(view_pixels(&mask->work.view, &ids, err));
    return write_ids(mask, ids, output->data, err);
}

static stoker_status run_mask(pipeline *p, const cell *input, uint64_t seed, cell *output,
                              stoker_error *err)
{
    (void)seed;
    mask_pipeline *mask = (mask_pipeline *)p;
    stoker_status status = follow(mask, input, output, err);
    view_end(&mask->work.view);
    return status;
}

const pipeline_type mask_pipeline_type = {
    .size = sizeof(mask_pipeline),
    .open = open_mask,
    .close = close_mask,
    .run = run_mask,
    .settle = settle_mask,
};
