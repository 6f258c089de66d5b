#include "loader/schema/image_sizes.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/schema/inputs.h"

enum { SAMPLES_LOOKED_AT = 256 };

static stoker_status measure(const stoker_dataset *dataset, inputs *in, pipeline *p, int field,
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
        stoker_status status = measure(dataset, in, p, field, index, shape, &trouble);
        if (status != STOKER_OK && error_is_shortage(&trouble))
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

stoker_status image_sizes_find_common(const stoker_dataset *dataset, bool is_remote,
                                      const stages *s, const stage *maker, stoker_field *output,
                                      stoker_error *err)
{
    stoker_worker_info worker = {0, 1, 0, -1};
    if (dataset->worker_init)
        TRY(dataset->worker_init(dataset->user, &worker, err));
    inputs in;
    stoker_status status = inputs_open(&in, s, &worker, err);
    if (status == STOKER_OK)
        status = inputs_use_scratch(&in, err);
    if (status == STOKER_OK)
        status = compare_sizes(dataset, is_remote, &in, maker->pipeline, maker->input, output, err);
    inputs_close(&in);
    if (dataset->worker_exit)
        dataset->worker_exit(dataset->user, &worker);
    return status;
}
