/* The pipeline for numeric arrays that are no images: a change of type, and normalisation. */
#include <inttypes.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/half.h"
#include "base/sizes.h"
#include "transforms/ending.h"
#include "transforms/image/recipe.h"
#include "transforms/pipeline_type.h"

enum { BLOCK = 256 };

typedef struct array_pipeline {
    pipeline base;
    double mean, std;
} array_pipeline;

static bool takes_array(const stoker_field *input)
{
    return (input->kind == STOKER_KIND_ARRAY || input->kind == STOKER_KIND_IMAGE) &&
           (dtype_fits_int64(input->dtype) || input->dtype == STOKER_FLOAT32 ||
            input->dtype == STOKER_FLOAT64);
}

static stoker_status need_image(const stoker_field *input, const value *item, const char *what,
                                stoker_error *err)
{
    return FAIL_AT(item, err,
                   "%s needs an image: uint8 [height, width], or [height, width, 1 or 3]. Field "
                   "'%s' is %s %s; store it as an image, or remove this",
                   what, input->name, stoker_dtype_name(input->dtype),
                   format_shape(input->shape, input->ndim).text);
}

static stoker_status read_normalize(array_pipeline *array, const ending *end, stoker_error *err)
{
    const stoker_field *input = &array->base.input;
    if (value_list_count(end->mean) != 1 || value_list_count(end->std) != 1)
        return need_image(input, end->normalize, "a mean for each channel", err);
    TRY(value_to_real(value_list_at(end->mean, 0), -1e30, 1e30, &array->mean, err));
    TRY(value_to_real(value_list_at(end->std, 0), 1e-30, 1e30, &array->std, err));
    if (input->dtype == STOKER_UINT8 && array->mean < 1 && array->std < 1)
        return FAIL_AT(end->normalize, err,
                       "field '%s' has the shape %s, so it is no image, and its values stay from 0 "
                       "to 255; multiply mean and std by 255",
                       input->name, format_shape(input->shape, input->ndim).text);
    return STOKER_OK;
}

static stoker_status check_dtype(const stoker_field *input, const ending *end, stoker_dtype dtype,
                                 stoker_error *err)
{
    bool integers = dtype_fits_int64(input->dtype) && !end->normalize;
    if ((dtype >= STOKER_FLOAT16 && dtype <= STOKER_FLOAT64) ||
        (integers && (dtype == STOKER_INT32 || dtype == STOKER_INT64)))
        return STOKER_OK;
    return FAIL_AT(end->output, err, "set dtype to %sfloat16, bfloat16, float32 or float64",
                   integers ? "int32, int64, " : "");
}

static stoker_status open_array(pipeline *p, step_list steps, stoker_error *err)
{
    array_pipeline *array = (array_pipeline *)p;
    ending end = {0};
    for (size_t i = 0; i < steps.count; i++) {
        const value *item = steps.items[i];
        if (!is_ending_step(item) && step_find(image_steps, item))
            return need_image(&p->input, item, step_name(item), err);
        TRY(ending_read(&end, item, err));
    }
    if (end.layout != LAYOUT_HWC)
        return need_image(&p->input, end.output, "layout", err);
    array->std = 1;
    if (end.normalize)
        TRY(read_normalize(array, &end, err));
    p->output.dtype = ending_dtype(&end, p->input.dtype);
    return check_dtype(&p->input, &end, p->output.dtype, err);
}

#define FOR_EACH(statement)                                                                        \
    for (size_t i = 0; i < count; i++)                                                             \
    statement

static void load_reals(stoker_dtype dtype, const void *in, size_t count, double *out)
{
    if (dtype == STOKER_FLOAT32) {
        FOR_EACH(out[i] = ((const float *)in)[i]);
    } else if (dtype == STOKER_FLOAT64) {
        FOR_EACH(out[i] = ((const double *)in)[i]);
    } else {
        int64_t integers[BLOCK];
        dtype_load_integers(dtype, in, count, integers);
        FOR_EACH(out[i] = (double)integers[i]);
    }
}

static void convert_reals(const array_pipeline *array, const void *in, size_t count, void *out)
{
    double values[BLOCK];
    load_reals(array->base.input.dtype, in, count, values);
    FOR_EACH(values[i] = (values[i] - array->mean) / array->std);
    stoker_dtype dtype = array->base.output.dtype;
    if (dtype == STOKER_FLOAT64)
        FOR_EACH(((double *)out)[i] = values[i]);
    else if (dtype == STOKER_FLOAT32)
        FOR_EACH(((float *)out)[i] = (float)values[i]);
    else if (dtype == STOKER_FLOAT16)
        FOR_EACH(((uint16_t *)out)[i] = float16_from((float)values[i]));
    else
        FOR_EACH(((uint16_t *)out)[i] = bfloat16_from((float)values[i]));
}

static stoker_status convert_to_int32(const stoker_field *input, const void *in, size_t count,
                                      int32_t *out, stoker_error *err)
{
    int64_t values[BLOCK];
    dtype_load_integers(input->dtype, in, count, values);
    for (size_t i = 0; i < count; i++) {
        if (values[i] < INT32_MIN || values[i] > INT32_MAX)
            return FAIL(err, STOKER_ERROR_DATA,
                        "field '%s' holds %" PRId64 ", which does not fit int32; use int64",
                        input->name, values[i]);
        out[i] = (int32_t)values[i];
    }
    return STOKER_OK;
}

static stoker_status run_array(pipeline *p, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    (void)seed;
    TRY(cell_reserve(output, input->shape, err));
    size_t in_size = stoker_dtype_size(p->input.dtype),
           out_size = stoker_dtype_size(p->output.dtype);
    size_t total = input->bytes / in_size;
    for (size_t at = 0; at < total; at += BLOCK) {
        size_t count = total - at < BLOCK ? total - at : BLOCK;
        const void *in = (const uint8_t *)input->data + at * in_size;
        void *out = (uint8_t *)output->data + at * out_size;
        if (p->output.dtype == STOKER_INT64)
            dtype_load_integers(p->input.dtype, in, count, out);
        else if (p->output.dtype == STOKER_INT32)
            TRY(convert_to_int32(&p->input, in, count, out, err));
        else
            convert_reals((array_pipeline *)p, in, count, out);
    }
    return STOKER_OK;
}

const pipeline_type array_pipeline_type = {
    .size = sizeof(array_pipeline),
    .takes = takes_array,
    .open = open_array,
    .run = run_array,
};
