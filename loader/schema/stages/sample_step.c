/* Planning the step that takes and gives a whole sample. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "loader/schema/stages/stages.h"

/* Its seed is unlike that of any field's steps. */
#define SEED_BRANCH ((uint64_t)1 << 63)

/* A field that comes out as it went in keeps what a function cannot declare. */
static batch_field inherit(const stoker_field *output, const batch_field *inputs, int count)
{
    batch_field f = {*output, -1, -1, NEVER_REPLACED, -1};
    for (const batch_field *in = inputs; in < inputs + count; in++) {
        if (strcmp(in->field.name, output->name) != 0 || in->field.dtype != output->dtype ||
            in->field.ndim != output->ndim)
            continue;
        if ((output->kind == STOKER_KIND_ARRAY && !kind_of(&in->field)->is_bytes) ||
            (output->kind == STOKER_KIND_BYTES && in->field.kind == STOKER_KIND_ENCODED_MASKS))
            f.field.kind = in->field.kind;
        if (f.field.kind == in->field.kind)
            f.field.flags = in->field.flags;
        f.field.class_names = in->field.class_names;
        f.field.class_count = in->field.class_count;
        f.fill = in->fill;
    }
    return f;
}

static stoker_status add_outputs(stages *s, stage *step, const batch_field *inputs,
                                 stoker_error *err)
{
    for (int i = 0; i < step->own.output_count; i++) {
        stoker_field output;
        TRY(field_read(step->own.outputs, i, NULL, &output, err));
        batch_field f = inherit(&output, inputs, step->input_count);
        f.value = stages_value_count(s);
        if (!buffer_append(&s->values, &f.field, sizeof f.field) ||
            !buffer_append(&s->fields, &f, sizeof f))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status open_step(stages *s, stage *step, const stoker_transform *transform,
                               const batch_field *inputs, stoker_error *err)
{
    step->inputs = calloc(step->input_count, sizeof *step->inputs);
    step->tensors = calloc(step->input_count + 1, sizeof *step->tensors);
    if (!step->inputs || !step->tensors)
        return FAIL_MEMORY(err);
    for (int i = 0; i < step->input_count; i++)
        step->inputs[i] = inputs[i].value;
    TRY(own_step_open(&step->own, transform, &(value){0}, (const stoker_field *[]){NULL}, err));
    step->output_count = step->own.output_count;
    return add_outputs(s, step, inputs, err);
}

stoker_status stages_add_sample_step(stages *s, const stoker_transform *transform,
                                     stoker_error *err)
{
    stage *step = buffer_extend(&s->list, sizeof *step);
    if (!step)
        return FAIL_MEMORY(err);
    *step = (stage){.input = -1,
                    .input_count = stages_field_count(s),
                    .first_output = stages_value_count(s),
                    .seed_branch = SEED_BRANCH};
    buffer inputs = s->fields;
    s->fields = (buffer){0};
    s->unchanged = false;
    s->may_filter = true;
    stoker_status status = open_step(s, step, transform, (const batch_field *)inputs.data, err);
    buffer_free(&inputs);
    return status;
}
