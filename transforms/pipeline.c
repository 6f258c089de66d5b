#include "transforms/pipeline.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "transforms/audio/audio_pipeline.h"
#include "transforms/batch/mixing.h"
#include "transforms/objects/objects.h"
#include "transforms/pipeline_type.h"
#include "transforms/video/video_pipeline.h"

static const pipeline_type *const types[] = {
    &image_pipeline_type, &array_pipeline_type, &audio_pipeline_type,
    &video_pipeline_type, &text_pipeline_type,
};

static const pipeline_type *type_for(const stoker_field *input, step_list steps,
                                     pipeline_options options)
{
    if (options.objects)
        return object_pipeline_type(options.objects->role);
    if (options.follows)
        return options.second.scale ? &image_pipeline_type : &mask_pipeline_type;
    if ((input->kind == STOKER_KIND_AUDIO && steps.count > 0) ||
        (input->kind == STOKER_KIND_ARRAY && has_audio_steps(steps)))
        return &audio_pipeline_type;
    if (steps.count > 0 && video_is_meant(input, steps.items[0]))
        return &video_pipeline_type;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->takes(input))
            return types[i];
    return NULL;
}

static stoker_status refuse_steps(const stoker_field *input, const value *list, stoker_error *err)
{
    return FAIL_AT(list, err, "field '%s' is %s %s, which no step takes; remove its steps",
                   input->name, stoker_dtype_name(input->dtype),
                   format_shape(input->shape, input->ndim).text);
}

stoker_status pipeline_new_of_type(pipeline **out, const pipeline_type *type,
                                   const stoker_field *input, step_list steps,
                                   pipeline_options options, stoker_error *err)
{
    pipeline *p = calloc(1, type->size);
    if (!p)
        return FAIL_MEMORY(err);
    p->type = type;
    p->options = options;
    p->input = p->output = field_completed(*input);
    stoker_status status = type->open(p, steps, err);
    if (status == STOKER_OK)
        *out = p;
    else
        pipeline_free(p);
    return status;
}

stoker_status pipeline_new(pipeline **out, const stoker_field *input, step_list steps,
                           pipeline_options options, stoker_error *err)
{
    *out = NULL;
    if (steps.count == 0 && !kind_of(input)->is_encoded && !options.follows && !options.objects)
        return STOKER_OK;

    if (steps.count > 0 && step_find(text_pipeline_type.steps, steps.items[0]) &&
        !text_pipeline_type.takes(input))
        return FAIL_AT(steps.items[0], err, "this step needs text, and field '%s' holds %s",
                       input->name, kind_of(input)->name);
    if (options.follows && options.second.scale && !image_pipeline_type.takes(input))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "field '%s' holds %s, so it cannot follow `as: image`; that takes image files, "
                    "or uint8 pixels of 1 or 3 channels",
                    input->name, kind_of(input)->name);
    const pipeline_type *type = type_for(input, steps, options);
    if (!type)
        return refuse_steps(input, steps.written, err);
    return pipeline_new_of_type(out, type, input, steps, options, err);
}

void pipeline_free(pipeline *p)
{
    if (p && p->type->close)
        p->type->close(p);
    free(p);
}

const stoker_field *pipeline_output(const pipeline *p)
{
    return &p->output;
}

uint64_t pipeline_fingerprint(const pipeline *p)
{
    return p->fingerprint;
}

int64_t pipeline_vocab_size(const pipeline *p)
{
    return p->vocab_size;
}

stoker_status pipeline_run(pipeline *p, const cell *input, uint64_t seed, cell *output,
                           stoker_error *err)
{
    errno = 0;
    return unless_out_of_memory(p->type->run(p, input, seed, output, err), err);
}

unsigned pipeline_sized_by(const pipeline *p)
{
    return p->sized_by;
}

stoker_status pipeline_settle(pipeline *p, size_terms terms, const int64_t *input, int64_t *output,
                              stoker_error *err)
{
    return p->type->settle ? p->type->settle(p, terms, input, output, err) : STOKER_OK;
}

int64_t pipeline_next_change(const pipeline *p, int64_t epoch)
{
    return p->type->next_change ? p->type->next_change(p, epoch) : INT64_MAX;
}

cache_lookup pipeline_cache_lookup(pipeline *p)
{
    return p->type->cache_lookup ? p->type->cache_lookup(p) : (cache_lookup){0};
}

const struct geometry *pipeline_record_geometry(pipeline *p)
{
    return p->type->record_geometry ? p->type->record_geometry(p) : NULL;
}

ending_use pipeline_ending(const pipeline *p, pixel_ending *ending)
{
    return p->type->ending ? p->type->ending(p, ending) : NO_ENDING;
}

void pipeline_leave_ending(pipeline *p, bool leaves)
{
    p->type->leave_ending(p, leaves);
}

bool pipeline_can_measure(const pipeline *p)
{
    return p->type->measure && !p->cannot_measure;
}

stoker_status pipeline_measure(pipeline *p, const cell *input, int64_t *shape, stoker_error *err)
{
    errno = 0;
    return unless_out_of_memory(p->type->measure(p, input, shape, err), err);
}

bool step_is_random(const value *item)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->steps && step_is_random_in(types[i]->steps, item))
            return true;
    return step_is_random_in(mixing_steps, item);
}

bool pipeline_describe_steps(buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->steps && !steps_describe(types[i]->steps, out))
            return false;
    return true;
}

bool pipeline_describe_build(buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->describe_build && !types[i]->describe_build(out))
            return false;
    return true;
}
