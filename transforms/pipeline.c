#include "transforms/pipeline.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/pipeline_type.h"

static const pipeline_type *const types[] = {
    &image_pipeline_type,
    &array_pipeline_type,
    &audio_pipeline_type,
};

static bool is_encoded(const stoker_field *field)
{
    return field->kind == STOKER_KIND_ENCODED_IMAGE || field->kind == STOKER_KIND_ENCODED_AUDIO;
}

static const pipeline_type *type_for(const stoker_field *input, const value *steps)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->takes(input, steps))
            return types[i];
    return NULL;
}

static stoker_status refuse_steps(const stoker_field *input, const value *steps, stoker_error *err)
{
    if (input->kind == STOKER_KIND_TEXT || input->kind == STOKER_KIND_BYTES)
        return FAIL_AT(steps, err,
                       "field '%s' holds %s, which no step takes; remove its steps, or have the "
                       "dataset give it as an image or as audio",
                       input->name, input->kind == STOKER_KIND_TEXT ? "text" : "plain bytes");
    return FAIL_AT(steps, err, "field '%s' is %s %s, which no step takes; remove its steps",
                   input->name, stoker_dtype_name(input->dtype),
                   format_shape(input->shape, input->ndim).text);
}

stoker_status pipeline_new(pipeline **out, const stoker_field *input, const value *steps,
                           pipeline_options options, stoker_error *err)
{
    *out = NULL;
    if (steps && steps->type != VALUE_LIST && steps->type != VALUE_NULL)
        return FAIL_AT(steps, err,
                       "expected a list of steps, each on a line that starts with '- '");
    if (steps && steps->count == 0)
        steps = NULL;
    if (!steps && !is_encoded(input) && !options.follows)
        return STOKER_OK;

    const pipeline_type *type = options.follows ? &mask_pipeline_type : type_for(input, steps);
    if (!type)
        return refuse_steps(input, steps, err);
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

void pipeline_free(pipeline *p)
{
    if (p)
        p->type->close(p);
    free(p);
}

const stoker_field *pipeline_output(const pipeline *p)
{
    return &p->output;
}

stoker_status pipeline_run(pipeline *p, const cell *input, uint64_t seed, cell *output,
                           stoker_error *err)
{
    return p->type->run(p, input, seed, output, err);
}

cache_lookup pipeline_cache_lookup(pipeline *p)
{
    return p->type->cache_lookup ? p->type->cache_lookup(p) : (cache_lookup){0};
}

const struct geometry *pipeline_record_geometry(pipeline *p)
{
    return p->type->record_geometry ? p->type->record_geometry(p) : NULL;
}

stoker_status pipeline_measure(pipeline *p, const cell *input, int64_t *shape, stoker_error *err)
{
    if (!p->type->measure)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "the shape of field '%s' is not known without decoding it", p->input.name);
    return p->type->measure(p, input, shape, err);
}

bool pipeline_describe_steps(buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->describe_steps && !types[i]->describe_steps(out))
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
