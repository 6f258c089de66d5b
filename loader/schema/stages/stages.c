#include "loader/schema/stages/stages.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "loader/schema/stages/entry_plans.h"
#include "loader/schema/stages/step_files.h"

stoker_status stages_add_value(stages *s, const stoker_field *field, stoker_error *err)
{
    return buffer_append(&s->values, field, sizeof *field) ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status stages_begin(stages *s, const stoker_dataset *dataset, stoker_error *err)
{
    for (; s->dataset_fields < dataset->field_count; s->dataset_fields++) {
        stoker_field field;
        TRY(field_read(dataset->fields, s->dataset_fields, NULL, &field, err));
        TRY(stages_add_value(s, &field, err));
    }
    return STOKER_OK;
}

static stoker_status add_first_step(stages *s, const stoker_transform *step, stoker_error *err)
{
    for (int v = 0; v < s->dataset_fields; v++)
        if (!buffer_append(&s->fields, &(batch_field){stages_values(s)[v], v}, sizeof(batch_field)))
            return FAIL_MEMORY(err);
    TRY(stages_add_sample_step(s, step, err));
    s->fields.size = 0;
    s->starts_whole = true;
    return STOKER_OK;
}

stoker_status stages_plan(stages *s, const value *transforms, const buffer *own,
                          sample_step_choice whole, pipeline_options options, stoker_error *err)
{
    const stoker_transform *step = transforms_find(own, whole.name);
    options.read_file = step_file_read;
    if (!(options.context = s->context = calloc(1, sizeof *s->context)))
        return FAIL_MEMORY(err);
    int base = step && whole.is_first ? s->dataset_fields : 0;
    if (step && whole.is_first)
        TRY(add_first_step(s, step, err));
    TRY(entries_plan(s, base, transforms, own, options, err));
    return step && !whole.is_first ? stages_add_sample_step(s, step, err) : STOKER_OK;
}

void stages_free(stages *s)
{
    for (int i = stages_count(s) - 1; i >= 0; i--) {
        pipeline_free(stages_list(s)[i].pipeline);
        free(stages_list(s)[i].inputs);
        free(stages_list(s)[i].tensors);
        own_step_close(&stages_list(s)[i].own);
    }
    if (s->context)
        buffer_free(&s->context->box_lists);
    free(s->context);
    buffer_free(&s->values);
    buffer_free(&s->list);
    buffer_free(&s->fields);
}

const stage *stages_maker_of(const stages *s, int value_number)
{
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (value_number >= each->first_output &&
            value_number < each->first_output + each->output_count)
            return each;
    return NULL;
}

const stage *stages_sole_pipeline(const stages *s, int value_number)
{
    const stage *maker = stages_maker_of(s, value_number);
    return maker && maker->pipeline && maker->input < s->dataset_fields ? maker : NULL;
}

uint64_t stages_fingerprint(const stages *s)
{
    uint64_t print = 0;
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (each->pipeline && pipeline_fingerprint(each->pipeline))
            print = derive_seed(print, pipeline_fingerprint(each->pipeline));
    return print;
}
