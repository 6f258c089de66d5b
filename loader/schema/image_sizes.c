#include "loader/schema/image_sizes.h"

#include <string.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "loader/schema/grouping/measuring.h"
#include "loader/schema/inputs.h"

enum { SAMPLES_LOOKED_AT = 256, LOOKED_AT_IN_WORKER = 32, SIDE_BITS = 31 };

static stoker_status find_shape(const stoker_dataset *dataset, inputs *in, pipeline *p, int field,
                                int64_t index, int64_t *shape, stoker_error *err)
{
    inputs_begin(in, 0, 0);
    TRY(inputs_check(in, dataset->fill(dataset->user, index, &in->sample, err), "fill", err));
    return pipeline_measure(p, &in->sample.cells[field], shape, err);
}

static stoker_status compare_sizes(const stoker_dataset *dataset, bool is_remote, inputs *in,
                                   pipeline *p, int field, stoker_field *output, stoker_error *err)
{
    int64_t count = min_i64(dataset->length, SAMPLES_LOOKED_AT);
    int64_t common[STOKER_MAX_DIMS];
    bool found = false;
    for (int64_t i = 0, asked = 0; i < count; i++) {
        /* Further ahead as it goes, since the second image often settles it. */
        for (; is_remote && asked < min_i64(8 * (i + 1), count); asked++)
            dataset->read_ahead(dataset->user, mul_div(dataset->length, asked, count));
        int64_t shape[STOKER_MAX_DIMS] = {0};
        int64_t index = mul_div(dataset->length, i, count);
        stoker_error trouble = {0};
        stoker_status status = find_shape(dataset, in, p, field, index, shape, &trouble);
        if (status != STOKER_OK && error_is_mishap(&trouble))
            return error_copy(err, &trouble);
        if (status != STOKER_OK) /* it will be reported at its batch's turn */
            continue;
        if (found && memcmp(common, shape, sizeof shape) != 0)
            return STOKER_OK;
        memcpy(common, shape, sizeof shape);
        found = true;
    }
    if (found)
        memcpy(output->shape, common, sizeof common);
    return STOKER_OK;
}

/* The lengths of the axes that vary, of which an image has two, in one number. */
static int64_t take_sides(const void *user, const stoker_sample *sample)
{
    const stage *maker = user;
    const stoker_field *output = pipeline_output(maker->pipeline);
    int64_t shape[STOKER_MAX_DIMS] = {0}, sides = 0;
    if (pipeline_measure(maker->pipeline, &sample->cells[maker->input], shape,
                         &(stoker_error){0}) != STOKER_OK)
        return -1;
    for (int axis = 0; axis < output->ndim; axis++)
        if (output->shape[axis] == STOKER_VARIABLE)
            sides = sides << SIDE_BITS | shape[axis];
    return sides;
}

/* Python's datasets open files and connections as they are read, which workers must not inherit. */
static stoker_status compare_in_worker(const setup *s, const stage *maker, stoker_field *output,
                                       stoker_error *err)
{
    int64_t count = min_i64(s->dataset.length, LOOKED_AT_IN_WORKER), common = -1;
    int64_t indices[LOOKED_AT_IN_WORKER] = {0}, sides[LOOKED_AT_IN_WORKER];
    for (int64_t i = 0; i < count; i++)
        indices[i] = mul_div(s->dataset.length, i, count);
    measure what = {output->name, maker->input, take_sides, maker, -1};
    TRY(measure_samples(s, &what, indices, count, sides, NULL, err));
    for (int64_t i = 0; i < count; i++) {
        if (sides[i] >= 0 && common >= 0 && sides[i] != common)
            return STOKER_OK;
        common = max_i64(common, sides[i]);
    }
    for (int axis = output->ndim - 1; common > 0 && axis >= 0; axis--) {
        if (output->shape[axis] == STOKER_VARIABLE) {
            output->shape[axis] = common & INT32_MAX;
            common >>= SIDE_BITS;
        }
    }
    return STOKER_OK;
}

stoker_status image_sizes_find_common(const setup *s, const stage *maker, stoker_field *output,
                                      stoker_error *err)
{
    if (s->given.size > 0)
        return compare_in_worker(s, maker, output, err);
    const stoker_dataset *dataset = &s->dataset;
    bool is_remote = dataset_extras_of(s->type, dataset).is_remote;
    stoker_worker_info worker = {0, 1, 0, -1};
    if (dataset->worker_init)
        TRY(dataset->worker_init(dataset->user, &worker, err));
    inputs in;
    stoker_status status = inputs_open(&in, &s->stages, &worker, err);
    if (status == STOKER_OK)
        status = inputs_use_scratch(&in, err);
    if (status == STOKER_OK)
        status = compare_sizes(dataset, is_remote, &in, maker->pipeline, maker->input, output, err);
    inputs_close(&in);
    if (dataset->worker_exit)
        dataset->worker_exit(dataset->user, &worker);
    return status;
}
