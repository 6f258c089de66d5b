#include "loader/schema/stages/batch_steps.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "loader/config/config.h"
#include "loader/schema/reply.h"
#include "transforms/batch/mixing.h"
#include "transforms/step_list.h"

static int step_count(const buffer *steps)
{
    return (int)(steps->size / sizeof(own_step));
}

static bool is_input_of(const batch_field *f, int step)
{
    return f->made_by < step && f->replaced_by >= step;
}

static bool is_fixed(const stoker_field *field)
{
    return shape_variable_axes(field->shape, field->ndim) == 0;
}

static bool is_alike(const stoker_field *a, const stoker_field *b)
{
    return a->dtype == b->dtype && a->ndim == b->ndim &&
           memcmp(a->shape, b->shape, a->ndim * sizeof *a->shape) == 0;
}

static bool list_inputs(const stages *s, int step, buffer *list)
{
    for (int i = 0; i <= stages_field_count(s); i++) {
        const batch_field *f = i < stages_field_count(s) ? &stages_fields(s)[i] : NULL;
        const stoker_field *field = f ? &f->field : NULL;
        if ((!f || is_input_of(f, step)) && !buffer_append(list, &field, sizeof(void *)))
            return false;
    }
    return true;
}

/* Each input is the first member of its batch_field. */
static bool goes_by_batch(const stoker_field *input)
{
    return ((const batch_field *)input)->room > 0;
}

static stoker_status open_step(own_step *step, const value *item, const buffer *own,
                               const stoker_field *const *inputs, int64_t rows, stoker_error *err)
{
    const stoker_transform *transform = transforms_find(own, step_name(item));
    if (transform && !transform->apply_to_batch)
        return FAIL_AT(item, err, "'%s' works on one sample; move it to a field of `transforms`",
                       transform->name);
    if (transform)
        return own_step_open(step, transform, item, inputs, err);
    stoker_step made = {.inputs = inputs};
    TRY(mixing_open(item, &made, goes_by_batch, &step->transform, err));
    *step = (own_step){step->transform, made.state, made.outputs, made.output_count};
    if (rows < 2)
        return FAIL_AT(item, err,
                       "%s mixes the rows of a batch, and there is one; raise `batch_size`",
                       step->transform.name);
    return STOKER_OK;
}

static stoker_status add_output(stages *s, int number, const own_step *step, int index,
                                stoker_error *err)
{
    batch_field output = {.value = -1, .made_by = number, NEVER_REPLACED, -1};
    TRY(field_read(step->outputs, index, NULL, &output.field, err));
    bool fixed = is_fixed(&output.field);
    for (batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++) {
        if (is_input_of(f, number) && strcmp(f->field.name, output.field.name) == 0) {
            f->replaced_by = number;
            fixed = fixed && is_fixed(&f->field) && !f->is_whole;
            if (f->room && is_alike(&f->field, &output.field)) {
                output.room = f->room;
                output.shaped_like = f->shaped_like;
                fixed = true;
            }
        }
    }
    if (!fixed)
        return FAIL(
            err, STOKER_ERROR_CONFIG,
            "a batch step can add or replace only fields of a fixed shape, and '%s' is none",
            output.field.name);
    return buffer_append(&s->fields, &output, sizeof output) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status add_step(buffer *steps, const value *item, const buffer *own, stages *s,
                              int64_t rows, stoker_error *err)
{
    int number = step_count(steps);
    own_step *step = buffer_extend(steps, sizeof *step);
    if (!step)
        return FAIL_MEMORY(err);
    *step = (own_step){0};
    buffer inputs = {0};
    stoker_status status =
        list_inputs(s, number, &inputs)
            ? open_step(step, item, own, (const stoker_field *const *)inputs.data, rows, err)
            : FAIL_MEMORY(err);
    buffer_free(&inputs);
    for (int i = 0; status == STOKER_OK && i < step->output_count; i++)
        if ((status = add_output(s, number, step, i, err)) != STOKER_OK)
            value_locate(item, err);
    s->unchanged = false;
    return status;
}

stoker_status batch_steps_open(buffer *steps, const value *list, const buffer *own, stages *s,
                               int64_t rows, stoker_error *err)
{
    step_list items;
    TRY(step_list_read(list, &items, err));
    for (size_t i = 0; i < items.count; i++)
        TRY(add_step(steps, items.items[i], own, s, rows, err));
    return STOKER_OK;
}

void batch_steps_close(buffer *steps)
{
    for (int i = step_count(steps) - 1; i >= 0; i--)
        own_step_close((own_step *)steps->data + i);
    buffer_free(steps);
}

static bool add_tensor(drafter *d, stoker_tensor tensor)
{
    tensor.device = STOKER_DEVICE_CPU;
    tensor.device_index = 0;
    tensor_complete(&tensor);
    return buffer_append(&d->tensors, &tensor, sizeof tensor);
}

static bool add_placed(drafter *d, const filled_batch *b, int index)
{
    if (index < 0)
        return true;
    span reply = {b->task->reply->data, b->task->reply->size};
    const tensor_location *locations =
        reply_next(&reply, NOTE_TENSORS, b->layout->tensor_count * sizeof *locations);
    stoker_tensor tensor = b->layout->schema[index];
    tensor.data = b->task->data + locations[index].offset;
    memcpy(tensor.shape, locations[index].shape, sizeof tensor.shape);
    return add_tensor(d, tensor);
}

static bool add_field(drafter *d, const filled_batch *b, int number)
{
    const batch_field *f = &stages_fields(b->stages)[number];
    const column *c = f->column >= 0 ? &b->layout->columns[f->column] : NULL;
    if (c && c->collate != COLLATE_STACK)
        return add_placed(d, b, c->tensor) && add_placed(d, b, c->offsets_tensor) &&
               add_placed(d, b, c->sizes_tensor);
    stoker_tensor tensor = {.name = f->field.name,
                            .data = b->bases[number],
                            .dtype = f->field.dtype,
                            .kind = f->field.kind,
                            .ndim = f->field.ndim + 1,
                            .shape = {b->rows}};
    const stoker_field *shaped = f->room ? &b->values[f->shaped_like] : &f->field;
    memcpy(tensor.shape + 1, shaped->shape, f->field.ndim * sizeof *tensor.shape);
    return add_tensor(d, tensor);
}

static bool draw_up(drafter *d, const filled_batch *b, int step)
{
    d->tensors.size = d->pointers.size = d->outputs.size = 0;
    for (int i = 0; i < stages_field_count(b->stages); i++) {
        const batch_field *f = &stages_fields(b->stages)[i];
        if ((is_input_of(f, step) && !add_field(d, b, i)) ||
            (f->made_by == step && !buffer_append(&d->outputs, &b->bases[i], sizeof(void *))))
            return false;
    }
    for (size_t at = 0; at <= d->tensors.size; at += sizeof(stoker_tensor)) {
        const void *tensor = at < d->tensors.size ? d->tensors.data + at : NULL;
        if (!buffer_append(&d->pointers, &tensor, sizeof tensor))
            return false;
    }
    return true;
}

stoker_status batch_steps_run(const buffer *steps, drafter *d, const filled_batch *batch,
                              stoker_error *err)
{
    const uint8_t *slot = batch->task->data;
    for (int i = 0; i < step_count(steps); i++) {
        const own_step *step = (const own_step *)steps->data + i;
        if (!draw_up(d, batch, i))
            return FAIL_MEMORY(err);
        stoker_draft draft = {.rows = batch->rows,
                              .epoch = batch->epoch,
                              .seed = derive_seed(~batch->seed, i),
                              .indices = (const int64_t *)slot,
                              .valid = (const bool *)(slot + batch->layout->valid_offset),
                              .tensors = (const stoker_tensor *const *)d->pointers.data,
                              .outputs = (void *const *)d->outputs.data};
        error_clear(err);
        stoker_status status = step->transform.apply_to_batch(step->state, &draft, err);
        if (status != STOKER_OK) {
            status = error_adopt(err, status, "it");
            error_prefix(err, "batch step '%s'", step->transform.name);
            return status;
        }
    }
    return STOKER_OK;
}

void drafter_free(drafter *d)
{
    buffer_free(&d->tensors);
    buffer_free(&d->pointers);
    buffer_free(&d->outputs);
}
