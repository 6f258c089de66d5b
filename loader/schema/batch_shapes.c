#include "loader/schema/batch_shapes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

#define NO_ROOM SIZE_MAX /* while trying: under some terms the shape still follows the data */

const stage *batch_shapes_first_user(const stages *s, unsigned sized_by)
{
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (each->pipeline && pipeline_sized_by(each->pipeline) & sized_by)
            return each;
    return NULL;
}

/* In their order, whatever the layout. */
static void keep_sides(const stoker_field *declared, const int64_t *input, stoker_field *output)
{
    if (shape_variable_axes(declared->shape, declared->ndim) !=
        shape_variable_axes(output->shape, output->ndim))
        return;
    for (int from = 0, to = 0; from < declared->ndim; from++) {
        if (declared->shape[from] != STOKER_VARIABLE)
            continue;
        while (output->shape[to] != STOKER_VARIABLE)
            to++;
        output->shape[to++] = input[from];
    }
}

/* Of the whole sample, that is the field of the same name; or -1. */
static int input_for(const stages *s, const stage *step, const char *name)
{
    for (int i = 0; i < step->input_count; i++)
        if (strcmp(stages_values(s)[step->inputs[i]].name, name) == 0)
            return step->inputs[i];
    return step->output_count == 1 ? step->input : -1;
}

/* A user's step is taken to keep the sides that vary, unless `collate` expects otherwise. If it
 * does not, its result fails to fit. */
static void settle_own_step(const stages *s, const stage *step, stoker_field *values)
{
    for (int number = step->first_output; number < step->first_output + step->output_count;
         number++) {
        int input = input_for(s, step, values[number].name);
        if (input >= 0 &&
            (step->own.transform.keeps_places || !value_get(s->collate, values[number].name)))
            keep_sides(&stages_values(s)[input], values[input].shape, &values[number]);
    }
}

stoker_status batch_shapes_settle(const stages *s, size_terms terms, stoker_field *values,
                                  stoker_error *err)
{
    memcpy(values, stages_values(s), s->values.size);
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++) {
        stoker_field *output = &values[each->first_output];
        if (each->own.transform.name) {
            settle_own_step(s, each, values);
            continue;
        }
        const int64_t *input = values[each->input].shape;
        if (!each->pipeline) {
            int stacked = stage_stacks(each);
            memcpy(output->shape + stacked, input, (output->ndim - stacked) * sizeof *input);
        } else if (pipeline_settle(each->pipeline, terms, input, output->shape, err) != STOKER_OK) {
            error_prefix(err, "field '%s'", output->name);
            return err->status;
        }
    }
    return STOKER_OK;
}

static bool is_fixed(const stoker_field *f)
{
    return shape_variable_axes(f->shape, f->ndim) == 0;
}

static void make_room(stages *s, const stoker_field *values)
{
    for (batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++) {
        const stoker_field *now = &values[f->value];
        size_t bytes;
        if (is_fixed(&f->field))
            continue;
        if (!is_fixed(now) || !shape_bytes(now->dtype, now->shape, now->ndim, &bytes))
            bytes = NO_ROOM;
        f->room = bytes > f->room ? bytes : f->room;
        f->shaped_like = f->value;
    }
}

static int64_t next_change(const stages *s, int64_t epoch)
{
    int64_t next = INT64_MAX;
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (each->pipeline)
            next = min_i64(next, pipeline_next_change(each->pipeline, epoch));
    return next;
}

static stoker_status try_terms(stages *s, size_terms terms, stoker_field *values,
                               const value *where, stoker_error *err)
{
    stoker_error why;
    if (batch_shapes_settle(s, terms, values, &why) == STOKER_OK) {
        make_room(s, values);
        return STOKER_OK;
    }
    if (terms.bucket_height > 0)
        error_prefix(&why, "in the bucket [%" PRId64 ", %" PRId64 "]", terms.bucket_height,
                     terms.bucket_width);
    if (batch_shapes_first_user(s, SIZED_BY_EPOCH))
        error_prefix(&why, "from epoch %" PRId64, terms.epoch);
    return FAIL_AT(where, err, "%s", why.message);
}

static stoker_status try_all_terms(stages *s, const aspects *buckets, stoker_field *values,
                                   const value *where, stoker_error *err)
{
    for (int64_t epoch = 0; epoch < INT64_MAX; epoch = next_change(s, epoch))
        for (int k = 0; k == 0 || k < buckets->count; k++)
            TRY(try_terms(s, aspects_terms(buckets, k, epoch), values, where, err));
    for (batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++)
        f->room = f->room == NO_ROOM ? 0 : f->room;
    return batch_shapes_settle(s, aspects_terms(buckets, 0, 0), values, err);
}

stoker_status batch_shapes_find(stages *s, const aspects *buckets, const value *where,
                                stoker_error *err)
{
    if (buckets->count == 0 && batch_shapes_first_user(s, SIZED_BY_BUCKET))
        return FAIL_AT(where, err,
                       "`size: bucket` needs buckets by aspect ratio; add `bucket: {resolution: "
                       "1024}` or `bucket: {shapes: [...]}`");
    if (!batch_shapes_first_user(s, SIZED_BY_BUCKET | SIZED_BY_EPOCH))
        return STOKER_OK;
    stoker_field *values = malloc(s->values.size);
    stoker_status status =
        values ? try_all_terms(s, buckets, values, where, err) : FAIL_MEMORY(err);
    free(values);
    return status;
}
