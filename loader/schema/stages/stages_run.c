/* Taking one sample through the stages. */
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "loader/schema/layout.h"
#include "loader/schema/stages/stages.h"
#include "transforms/audio/audio_pipeline.h"
#include "transforms/video/video_pipeline.h"

static bool size_was_guessed(const stages *s, int value_number)
{
    for (int i = 0; i < stages_field_count(s); i++)
        if (stages_fields(s)[i].value == value_number)
            return stages_fields(s)[i].size_guessed;
    return false;
}

static void explain_odd_size(pipeline *p, const cell *input, const stoker_field *expected,
                             stoker_error *err)
{
    int64_t shape[STOKER_MAX_DIMS];
    stoker_error unused;
    if (pipeline_measure(p, input, shape, &unused) == STOKER_OK &&
        memcmp(shape, expected->shape, expected->ndim * sizeof *shape) != 0)
        stoker_fail(err, STOKER_ERROR_DATA,
                    "its shape is %s, and that of the images looked at on opening %s; add a resize "
                    "or a crop, or set `collate: {%s: ragged}`",
                    format_shape(shape, expected->ndim).text,
                    format_shape(expected->shape, expected->ndim).text, expected->name);
}

static stoker_tensor tensor_of(const cell *c)
{
    stoker_tensor tensor = {.name = c->field->name,
                            .data = c->data,
                            .dtype = c->field->dtype,
                            .kind = c->field->kind,
                            .ndim = c->field->ndim};
    memcpy(tensor.shape, c->shape, sizeof tensor.shape);
    tensor_complete(&tensor);
    return tensor;
}

static stoker_status run_own_step(const stage *step, const stoker_tensor *input,
                                  const stoker_sample *sample, uint64_t seed, stoker_sample *output,
                                  stoker_error *err)
{
    output->cells = &sample->cells[step->first_output];
    output->cell_count = step->output_count;
    output->epoch = sample->epoch;
    output->seed = seed;
    output->worker = sample->worker;
    output->failure.status = STOKER_OK;
    error_clear(err);
    stoker_status status = step->own.transform.apply_to_sample(step->own.state, input, output, err);
    if (status == STOKER_INTERRUPTED && sample->worker->done_fd < 0) /* in the caller's thread */
        return status;
    if (output->failure.status != STOKER_OK)
        status = error_copy(err, &output->failure);
    else if (status != STOKER_OK)
        status = error_adopt(err, status, "it");
    if (status != STOKER_OK)
        error_prefix(err, "step '%s'", step->own.transform.name);
    return status;
}

/* A function that gives no image file may have changed the image, and its size with it. */
static void pass_frames_on(const stage *step, cell *cells)
{
    cell *first = &cells[step->first_output], *end = first + step->output_count;
    bool has_file = false;
    for (const cell *c = first; c < end; c++)
        has_file |= c->field->kind == STOKER_KIND_ENCODED_IMAGE;
    for (int i = 0; i < step->input_count; i++) {
        const cell *in = &cells[step->inputs[i]];
        for (cell *c = first; kind_of(in->field)->lies_on_image && c < end; c++)
            if (strcmp(c->field->name, in->field->name) == 0)
                c->frame = has_file ? in->frame
                                    : (annotated_frame){.in_fractions = in->frame.in_fractions};
    }
}

static stoker_status run_sample_step(const stage *step, stoker_sample *sample, uint64_t seed,
                                     stoker_sample *output, stoker_error *err)
{
    for (int i = 0; i < step->input_count; i++) {
        cell *c = &sample->cells[step->inputs[i]];
        if (c->source && c->field->kind == STOKER_KIND_ENCODED_AUDIO)
            TRY(segment_make_file(c, err));
        if (c->source && c->field->kind == STOKER_KIND_ENCODED_VIDEO)
            TRY(video_read_whole(c, err));
        step->tensors[i] = tensor_of(c);
    }
    output->is_filtered = false;
    TRY(run_own_step(step, step->tensors, sample, seed, output, err));
    sample->is_filtered = output->is_filtered;
    pass_frames_on(step, sample->cells);
    return STOKER_OK;
}

static stoker_status copy_cell(const cell *input, cell *output, stoker_error *err)
{
    TRY(cell_reserve(output, input->shape, err));
    if (input->bytes > 0)
        memcpy(output->data, input->data, input->bytes);
    return STOKER_OK;
}

/* Copies of a fixed shape are made where the stack wants them. */
static void aim_copies(const stages *s, cell *cells)
{
    for (const stage *step = stages_list(s); step < stages_list(s) + stages_count(s); step++) {
        if (!stage_stacks(step) || cells[step->input].store)
            continue;
        uint8_t *to = cells[step->first_output].data;
        for (int i = 0; i < step->input_count; i++)
            cells[step->inputs[i]].data = to + i * cells[step->input].bytes;
    }
}

static stoker_status stack_cells(const stage *step, cell *cells, stoker_error *err)
{
    const cell *first = &cells[step->input];
    if (!first->store)
        return STOKER_OK;
    cell *output = &cells[step->first_output];
    int ndim = first->field->ndim;
    int64_t shape[STOKER_MAX_DIMS] = {step->input_count};
    memcpy(shape + 1, first->shape, ndim * sizeof *shape);
    TRY(cell_reserve(output, shape, err));
    for (int i = 0; i < step->input_count; i++) {
        const cell *copy = &cells[step->inputs[i]];
        if (memcmp(copy->shape, first->shape, ndim * sizeof *shape) != 0)
            return FAIL(
                err, STOKER_ERROR_DATA,
                "one copy is %s and another %s, so `count` cannot stack them; give them one "
                "size",
                format_shape(first->shape, ndim).text, format_shape(copy->shape, ndim).text);
        if (copy->bytes > 0)
            memcpy((uint8_t *)output->data + i * copy->bytes, copy->data, copy->bytes);
    }
    return STOKER_OK;
}

static stoker_status run_field_stage(const stages *s, const stage *step, stoker_sample *sample,
                                     uint64_t seed, stoker_sample *spare, stoker_error *err)
{
    const cell *input = &sample->cells[step->input];
    cell *output = &sample->cells[step->first_output];
    stoker_status status =
        step->pipeline ? pipeline_run(step->pipeline, input, seed, output, err)
        : step->own.transform.name
            ? run_own_step(step, (stoker_tensor[]){tensor_of(input)}, sample, seed, spare, err)
        : step->inputs ? stack_cells(step, sample->cells, err)
                       : copy_cell(input, output, err);
    if (status == STOKER_OK || status == STOKER_INTERRUPTED)
        return status;
    if (size_was_guessed(s, step->first_output))
        explain_odd_size(step->pipeline, input, output->field, err);
    error_prefix(err, "field '%s'", (step->pipeline ? output : input)->field->name);
    return status;
}

stoker_status stages_run(const stages *s, stoker_sample *sample, stoker_sample *spare,
                         stoker_error *err)
{
    if (s->has_stacks)
        aim_copies(s, sample->cells);
    s->context->sources[0] = sample;
    for (int i = 0; i < stages_count(s) && !sample->is_filtered; i++) {
        const stage *step = &stages_list(s)[i];
        uint64_t seed = derive_seed(sample->seed, step->seed_branch);
        TRY(step->input < 0 ? run_sample_step(step, sample, seed, spare, err)
                            : run_field_stage(s, step, sample, seed, spare, err));
        s->context->in_hand = 0;
    }
    return STOKER_OK;
}

stoker_status stages_run_first(const stages *s, stoker_sample *sample, stoker_sample *spare,
                               stoker_error *err)
{
    const stage *step = stages_list(s);
    return s->starts_whole
               ? run_sample_step(step, sample, derive_seed(sample->seed, step->seed_branch), spare,
                                 err)
               : STOKER_OK;
}
