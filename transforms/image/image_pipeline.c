/* The pipeline for image files, and for pixels that a dataset gives as uint8. */
#include <stdlib.h>

#include "base/sizes.h"
#include "transforms/image/codecs/jpeg/own.h"
#include "transforms/image/image_opener.h"
#include "transforms/image/recipe.h"
#include "transforms/image/second_image.h"
#include "transforms/pipeline_type.h"
#include "transforms/sample_context.h"
#include "transforms/step_search.h"

typedef struct image_pipeline {
    pipeline base;
    image_opener opener;
    value *grey_step; /* that the dataset asks for; or NULL */
    image_recipe recipe;
    workpiece work;
    const cell *input; /* of the run in progress */
    geometry geometry; /* of the last image; its moves only if something follows */
} image_pipeline;

static bool is_encoded(const stoker_field *field)
{
    return field->kind == STOKER_KIND_ENCODED_IMAGE;
}

static bool holds_pixels(const stoker_field *field)
{
    return field->dtype == STOKER_UINT8 &&
           (field->ndim == 2 ||
            (field->ndim == 3 && (field->shape[2] == 1 || field->shape[2] == RGB)));
}

static bool takes_image(const stoker_field *input)
{
    return is_encoded(input) ||
           ((input->kind == STOKER_KIND_IMAGE || input->kind == STOKER_KIND_ARRAY) &&
            holds_pixels(input));
}

/* Returns the number of axes. [height, width] gains one for its channel only under `chw`. */
static int output_shape(const image_pipeline *image, extent size, int64_t *shape)
{
    bool first = image->recipe.ending.channels_first;
    shape[first] = size.height;
    shape[first + 1] = size.width;
    if (!first && image->base.input.ndim == 2 && image->recipe.channels == 1)
        return 2;
    shape[first ? 0 : 2] = image->recipe.channels;
    return 3;
}

static stoker_status read_recipe(image_pipeline *image, step_list steps, extent *size,
                                 stoker_error *err)
{
    if (!is_encoded(&image->base.input) || !(image->base.input.flags & FIELD_IS_GREY))
        return recipe_read(&image->recipe, steps, image->opener.channels, size, err);
    value **items = calloc(steps.count + 1, sizeof(value *));
    if (!items ||
        !(items[0] = image->grey_step = value_new(VALUE_TEXT, "grayscale", (value_origin){0}))) {
        free(items);
        return FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < steps.count; i++)
        items[i + 1] = steps.items[i];
    if (steps_begin_with(steps, "mosaic")) {
        items[0] = items[1];
        items[1] = image->grey_step;
    }
    stoker_status status =
        recipe_read(&image->recipe, (step_list){steps.written, items, steps.count + 1},
                    image->opener.channels, size, err);
    free(items);
    return status;
}

/* The size with which its own steps begin. */
static extent size_after_following(const pipeline *p, extent input)
{
    return p->options.follows ? second_image_size(&p->options, p->options.follows->to) : input;
}

/* Only a first image with one recipe lets a second one tell its size from its own file. */
static bool knows_what_it_follows(const pipeline *p)
{
    const pipeline *first = p->options.second.first;
    return first->type == &image_pipeline_type && !first->options.follows && !first->sized_by &&
           !first->cannot_measure && !p->options.second.fits;
}

static stoker_status open_image(pipeline *p, step_list steps, stoker_error *err)
{
    image_pipeline *image = (image_pipeline *)p;
    const stoker_field *input = &p->input;
    workpiece_init(&image->work);
    decode_options decoding = {p->options.only_libjpeg ? NULL : own_jpeg_decoder(),
                               p->options.caches, p->options.tally, p->options.reduced_decoding};
    image->opener = (image_opener){input, RGB, decoding};
    extent size = {STOKER_VARIABLE, STOKER_VARIABLE};
    if (!is_encoded(input)) {
        size = (extent){input->shape[1], input->shape[0]};
        image->opener.channels = input->ndim == 2 ? 1 : (int)input->shape[2];
        if (size.width == 0 || size.height == 0)
            return FAIL_AT(steps.written, err, "field '%s' is %s, which holds no pixels",
                           input->name, format_shape(input->shape, input->ndim).text);
    }
    size = size_after_following(p, size);
    TRY(read_recipe(image, steps, &size, err));
    const geometry *first = p->options.follows;
    if (first && first->may_be_mosaic)
        return FAIL_AT(steps.written, err, "'%s' is a second image, which cannot follow a mosaic",
                       input->name);
    image->work.context = p->options.context;
    image->geometry = (geometry){.to = size,
                                 .applies_exif = input->flags & STOKER_FIELD_APPLY_EXIF,
                                 .may_be_mosaic = steps_begin_with(steps, "mosaic"),
                                 .lost_by = image->recipe.lost_by,
                                 .reflects = image->recipe.reflects || (first && first->reflects)};
    p->cannot_measure = image->recipe.has_random_size || (first && !knows_what_it_follows(p));

    p->sized_by = image->recipe.sized_by;
    p->output.kind = STOKER_KIND_IMAGE;
    p->output.flags = 0;
    p->output.dtype = image->recipe.format.planes[0].dtype;
    p->output.ndim = output_shape(image, size, p->output.shape);
    return STOKER_OK;
}

static void close_image(pipeline *p)
{
    image_pipeline *image = (image_pipeline *)p;
    recipe_free(&image->recipe);
    value_free(image->grey_step);
    view_free(&image->work.view);
    buffer_free(&image->work.spare);
    buffer_free(&image->geometry.moves);
}

static stoker_status settle_image(pipeline *p, size_terms terms, const int64_t *input,
                                  int64_t *output, stoker_error *err)
{
    image_pipeline *image = (image_pipeline *)p;
    extent *size = &image->geometry.to;
    *size = is_encoded(&p->input) ? (extent){STOKER_VARIABLE, STOKER_VARIABLE}
                                  : (extent){input[1], input[0]};
    *size = size_after_following(p, *size);
    TRY(recipe_settle(&image->recipe, terms, size, err));
    output_shape(image, *size, output);
    return STOKER_OK;
}

static int64_t next_change(const pipeline *p, int64_t epoch)
{
    return recipe_next_change(&((const image_pipeline *)p)->recipe, epoch);
}

static const geometry *record_geometry(pipeline *p)
{
    image_pipeline *image = (image_pipeline *)p;
    image->opener.wants_orientation = true;
    return image->work.geometry = &image->geometry;
}

static ending_use find_ending(const pipeline *p, pixel_ending *ending)
{
    const image_recipe *recipe = &((const image_pipeline *)p)->recipe;
    *ending = recipe->ending;
    return recipe_ending_use(recipe);
}

static void leave_ending(pipeline *p, bool leaves)
{
    image_recipe *recipe = &((image_pipeline *)p)->recipe;
    recipe_leave_ending(recipe, leaves);
    p->output.dtype = leaves ? STOKER_UINT8 : recipe->ending.dtype;
}

static cache_lookup image_cache_lookup(pipeline *p)
{
    return opener_cache_lookup(&((image_pipeline *)p)->opener);
}

static stoker_status open_input(const image_pipeline *image, const cell *input, image_input *opened,
                                stoker_error *err)
{
    if (!image->base.options.frame)
        return opener_open(&image->opener, input, opened, err);
    *opened = *image->base.options.frame;
    return STOKER_OK;
}

static stoker_status measure_image(pipeline *p, const cell *input, int64_t *shape,
                                   stoker_error *err)
{
    image_pipeline *image = (image_pipeline *)p;
    image_input opened;
    TRY(open_input(image, input, &opened, err));
    if (p->options.follows) {
        int64_t scale = p->options.second.scale;
        extent first = {divide_up(opened.size.width, scale), divide_up(opened.size.height, scale)};
        TRY(recipe_predict(&((const image_pipeline *)p->options.second.first)->recipe, &first,
                           err));
        opened.size = second_image_size(&p->options, first);
    }
    TRY(recipe_predict(&image->recipe, &opened.size, err));
    output_shape(image, opened.size, shape);
    return STOKER_OK;
}

static stoker_status begin_partner(workpiece *work, int source, int *orientation, stoker_error *err)
{
    image_pipeline *image = (image_pipeline *)((char *)work - offsetof(image_pipeline, work));
    image_input opened;
    TRY(work->context->read_partners(work->context->user, err));
    const cell *input =
        context_take(work->context, source, context_value_of(work->context, image->input));
    TRY(open_input(image, input, &opened, err));
    *orientation = opener_orientation(&image->opener, input, &opened);
    view_begin(&work->view, &opened);
    return STOKER_OK;
}

static stoker_status reserve_output(image_pipeline *image, cell *output, stoker_error *err)
{
    int64_t shape[STOKER_MAX_DIMS];
    TRY(extent_check(image->geometry.to, err));
    output_shape(image, image->geometry.to, shape);
    /* A ragged value is soon read again, to be copied into its batch. */
    image->recipe.format.may_bypass_cache = !output->store;
    return cell_reserve(output, shape, err);
}

/* A size that the output cannot hold fails before any work, if it can be told. */
static stoker_status run_steps(image_pipeline *image, uint64_t seed, cell *output,
                               stoker_error *err)
{
    const pipeline *p = &image->base;
    geometry *g = &image->geometry;
    g->from = view_size(&image->work.view);
    g->to = size_after_following(p, g->from);
    g->moves.size = 0;
    g->is_mosaic = false;
    TRY(recipe_predict(&image->recipe, &g->to, err));
    if (!image->recipe.has_random_size)
        TRY(reserve_output(image, output, err));
    if (p->options.follows)
        TRY(second_image_follow(&p->options, &image->work, err));
    TRY(recipe_apply(&image->recipe, &image->work, seed, err));
    g->to = view_size(&image->work.view);
    if (image->recipe.has_random_size)
        TRY(reserve_output(image, output, err));
    return recipe_finish(&image->recipe, &image->work, seed, output->data, err);
}

static stoker_status run_image(pipeline *p, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    image_pipeline *image = (image_pipeline *)p;
    image_input opened;
    TRY(open_input(image, input, &opened, err));
    image->input = input;
    image->work.begin_partner = begin_partner;
    image->geometry.orientation = opener_orientation(&image->opener, input, &opened);
    view_begin(&image->work.view, &opened);
    stoker_status status = run_steps(image, seed, output, err);
    view_end(&image->work.view);
    return status;
}

static bool describe_build(buffer *out)
{
    return image_describe_formats(out) &&
           buffer_printf(out, "image kernels: %s\n", best_kernels()->name);
}

const pipeline_type image_pipeline_type = {
    .size = sizeof(image_pipeline),
    .takes = takes_image,
    .open = open_image,
    .close = close_image,
    .run = run_image,
    .cache_lookup = image_cache_lookup,
    .measure = measure_image,
    .settle = settle_image,
    .next_change = next_change,
    .record_geometry = record_geometry,
    .ending = find_ending,
    .leave_ending = leave_ending,
    .steps = image_steps,
    .describe_build = describe_build,
};
