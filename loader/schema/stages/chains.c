#include "loader/schema/stages/chains.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The stage is in the list before it holds anything, so that a failure leaks nothing. Each has a
 * seed of its own, so that its random choices do not depend on the others. */
static stage *add_stage(stages *s, chain *c)
{
    stage *added = buffer_extend(&s->list, sizeof *added);
    if (!added)
        return NULL;
    *added = (stage){.input = c->value,
                     .first_output = stages_value_count(s),
                     .output_count = 1,
                     .seed_branch = c->seed_branch + c->stage_count++ * (UINT64_C(1) << 32)};
    c->value = added->first_output;
    return added;
}

static stoker_field input_of(const stages *s, const chain *c)
{
    stoker_field input = stages_values(s)[c->value];
    input.name = c->stage_count == 0 ? c->name : input.name;
    return input;
}

stoker_status chain_adopt_pipeline(stages *s, chain *c, pipeline *p, bool follows,
                                   stoker_error *err)
{
    stage *added = p ? add_stage(s, c) : NULL;
    if (!added) {
        pipeline_free(p);
        return FAIL_MEMORY(err);
    }
    c->pipeline = added->pipeline = p;
    added->follows = follows;
    return stages_add_value(s, pipeline_output(p), err);
}

stoker_status chain_add_pipeline(stages *s, chain *c, step_list steps, pipeline_options options,
                                 stoker_error *err)
{
    pipeline *p;
    stoker_field input = input_of(s, c);
    options.after = c->pipeline;
    TRY(pipeline_new(&p, &input, steps, options, err));
    return p ? chain_adopt_pipeline(s, c, p, options.follows || options.objects, err) : STOKER_OK;
}

static stoker_status add_own_outputs(stages *s, const own_step *own, const stoker_field *input,
                                     stoker_error *err)
{
    if (own->output_count == 0)
        return stages_add_value(s, input, err);
    for (int i = 0; i < own->output_count; i++) {
        stoker_field output;
        TRY(field_read(own->outputs, i, input->name, &output, err));
        TRY(stages_add_value(s, &output, err));
    }
    return STOKER_OK;
}

static stoker_status add_own_step(stages *s, chain *c, const value *item,
                                  const stoker_transform *transform, stoker_error *err)
{
    if (!transform->apply_to_sample)
        return FAIL_AT(item, err, "'%s' works on whole batches; move it to `batch_transforms`",
                       transform->name);
    stoker_field input = input_of(s, c);
    stage *added = add_stage(s, c);
    if (!added)
        return FAIL_MEMORY(err);
    TRY(own_step_open(&added->own, transform, item, (const stoker_field *[]){&input, NULL}, err));
    stoker_status status = add_own_outputs(s, &added->own, &input, err);
    if (status != STOKER_OK)
        value_locate(item, err);
    c->count = added->output_count = stages_value_count(s) - added->first_output;
    return status;
}

stoker_status chain_add_steps(stages *s, chain *c, step_list steps, const buffer *own,
                              pipeline_options options, stoker_error *err)
{
    step_list run = {steps.written, steps.items};
    for (size_t i = 0; i < steps.count; i++) {
        const value *item = steps.items[i];
        const stoker_transform *transform = transforms_find(own, step_name(item));
        if (!transform) {
            run.count++;
            continue;
        }
        TRY(chain_add_pipeline(s, c, run, options, err));
        TRY(add_own_step(s, c, item, transform, err));
        if (c->count > 1 && i + 1 < steps.count)
            return FAIL_AT(item, err, "this step gives %d fields, so it must be the last",
                           c->count);
        run = (step_list){steps.written, steps.items + i + 1};
        options.follows = NULL;
    }
    return c->count == 1 ? chain_add_pipeline(s, c, run, options, err) : STOKER_OK;
}

stoker_status chain_add_copy(stages *s, chain *c, stoker_error *err)
{
    stoker_field copy = input_of(s, c);
    return add_stage(s, c) ? stages_add_value(s, &copy, err) : FAIL_MEMORY(err);
}

stoker_status chains_stack(stages *s, const chain *copies, int count, chain *whole,
                           stoker_error *err)
{
    *whole = copies[0];
    stoker_field field = input_of(s, whole);
    if (whole->count > 1 || kind_of(&field)->is_bytes || kind_of(&field)->lies_on_image ||
        field.ndim + 1 >= STOKER_MAX_DIMS)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "`count` stacks the copies of '%s', and cannot stack %s", whole->name,
                    whole->count > 1                    ? "several fields"
                    : field.ndim + 1 >= STOKER_MAX_DIMS ? "so many axes"
                                                        : kind_of(&field)->name);
    memmove(field.shape + 1, field.shape, field.ndim++ * sizeof *field.shape);
    field.shape[0] = count;
    if (kind_of(&field)->has_one_length) /* that axis is no longer the first */
        field.kind = STOKER_KIND_ARRAY;
    stage *added = add_stage(s, whole);
    if (!added || !(added->inputs = calloc(count, sizeof *added->inputs)))
        return FAIL_MEMORY(err);
    for (; added->input_count < count; added->input_count++)
        added->inputs[added->input_count] = copies[added->input_count].value;
    s->has_stacks = true;
    return stages_add_value(s, &field, err);
}
