#include "loader/schema/stages.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/random.h"
#include "loader/config/config.h"
#include "loader/schema/step_files.h"
#include "loader/schema/transform_entries.h"

/* How far one entry has come. */
typedef struct chain {
    int value, count; /* its outputs so far */
    uint64_t seed_branch;
    int first_stage, stage_count;
    pipeline *pipeline; /* its last */
} chain;

typedef struct stage_builder {
    stages *stages;
    const buffer *own;
    pipeline_options options;
    const transform_entry *entries;
    int entry_count;
    chain *chains;
    int base;     /* the first of the values that entries start from */
    int *decoded; /* for each of those: the value that its views share, or 0 */
} stage_builder;

static stoker_status add_value(stages *s, const stoker_field *field, stoker_error *err)
{
    return buffer_append(&s->values, field, sizeof *field) ? STOKER_OK : FAIL_MEMORY(err);
}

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
                     .seed_branch = c->seed_branch + ((uint64_t)c->stage_count++ << 32)};
    c->value = added->first_output;
    c->first_stage = stages_count(s) - c->stage_count;
    return added;
}

static stoker_field input_of(const stages *s, const chain *c, const char *name)
{
    stoker_field input = stages_values(s)[c->value];
    input.name = c->stage_count == 0 ? name : input.name;
    return input;
}

static stoker_status add_pipeline(stages *s, chain *c, const char *name, step_list steps,
                                  pipeline_options options, stoker_error *err)
{
    pipeline *p;
    stoker_field input = input_of(s, c, name);
    options.after = c->pipeline;
    TRY(pipeline_new(&p, &input, steps, options, err));
    if (!p)
        return STOKER_OK;
    stage *added = add_stage(s, c);
    if (!added) {
        pipeline_free(p);
        return FAIL_MEMORY(err);
    }
    c->pipeline = added->pipeline = p;
    return add_value(s, pipeline_output(p), err);
}

static stoker_status add_own_outputs(stages *s, const own_step *own, const stoker_field *input,
                                     stoker_error *err)
{
    if (own->output_count == 0)
        return add_value(s, input, err);
    for (int i = 0; i < own->output_count; i++) {
        stoker_field output;
        TRY(field_read(own->outputs, i, input->name, &output, err));
        TRY(add_value(s, &output, err));
    }
    return STOKER_OK;
}

static stoker_status add_own_step(stages *s, chain *c, const char *name, const value *item,
                                  const stoker_transform *transform, stoker_error *err)
{
    if (!transform->apply_to_sample)
        return FAIL_AT(item, err, "'%s' works on whole batches; move it to `batch_transforms`",
                       transform->name);
    stoker_field input = input_of(s, c, name);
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

/* Each run of built-in steps is one pipeline. An empty run is one too, where it must decode. */
static stoker_status add_steps(stage_builder *p, chain *c, const transform_entry *e,
                               pipeline_options options, stoker_error *err)
{
    step_list run = {e->steps.written, e->steps.items};
    for (size_t i = 0; i < e->steps.count; i++) {
        const value *item = e->steps.items[i];
        const stoker_transform *own = transforms_find(p->own, step_name(item));
        if (!own) {
            run.count++;
            continue;
        }
        TRY(add_pipeline(p->stages, c, e->name, run, options, err));
        TRY(add_own_step(p->stages, c, e->name, item, own, err));
        if (c->count > 1 && i + 1 < e->steps.count)
            return FAIL_AT(item, err, "this step gives %d fields, so it must be the last",
                           c->count);
        run = (step_list){e->steps.written, e->steps.items + i + 1};
        options.follows = NULL;
    }
    return c->count == 1 ? add_pipeline(p->stages, c, e->name, run, options, err) : STOKER_OK;
}

static int count_entries_from(const stage_builder *p, int field, bool with_masks)
{
    int count = 0;
    for (const transform_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        count += e->from == field && (with_masks || !e->follow);
    return count;
}

static stoker_status share_decoding(stage_builder *p, const transform_entry *e, chain *c,
                                    stoker_error *err)
{
    const stoker_field *field = &stages_values(p->stages)[p->base + e->from];
    if (!kind_of(field)->views_share_decoding || count_entries_from(p, e->from, false) < 2)
        return STOKER_OK;
    if (!p->decoded[e->from]) {
        chain decoding = {.value = p->base + e->from};
        TRY(add_pipeline(p->stages, &decoding, field->name, (step_list){0}, p->options, err));
        p->decoded[e->from] = decoding.value;
    }
    c->value = p->decoded[e->from];
    return STOKER_OK;
}

static step_list leading_built_in_steps(const stage_builder *p, step_list steps)
{
    step_list run = {steps.written, steps.items};
    while (run.count < steps.count && !transforms_find(p->own, step_name(steps.items[run.count])))
        run.count++;
    return run;
}

/* Users' steps cut an image's steps into several pipelines, and are taken to move no pixel. This
 * makes the mask follow all but the last, and leaves that one in `options`. */
static stoker_status follow_leader(const stage_builder *p, const transform_entry *e, chain *c,
                                   pipeline_options *options, stoker_error *err)
{
    const chain *leader = &p->chains[e->leader];
    options->mask_fill = e->fill;
    for (int i = leader->first_stage; i < leader->first_stage + leader->stage_count; i++) {
        pipeline *image = stages_list(p->stages)[i].pipeline;
        const struct geometry *next = image ? pipeline_record_geometry(image) : NULL;
        pipeline_options earlier = *options;
        earlier.mask_goes_on = true;
        if (next && earlier.follows)
            TRY(add_pipeline(p->stages, c, e->name, leading_built_in_steps(p, e->steps), earlier,
                             err));
        options->follows = next ? next : options->follows;
    }
    if (!options->follows)
        return FAIL_AT(e->follow, err, "'%s' has no image steps to follow%s", e->follow->text,
                       leader->pipeline ? ", since it is no 8-bit image" : "");
    return STOKER_OK;
}

static stoker_status plan_entry(stage_builder *p, const transform_entry *e, chain *c,
                                stoker_error *err)
{
    stages *s = p->stages;
    bool is_view = strcmp(e->name, stages_values(s)[p->base + e->from].name) != 0;
    pipeline_options options = p->options;
    *c = (chain){p->base + e->from, 1,
                 is_view ? XXH3_64bits(e->name, strlen(e->name)) : (uint64_t)e->from};
    TRY(e->follow ? follow_leader(p, e, c, &options, err) : share_decoding(p, e, c, err));
    TRY(add_steps(p, c, e, options, err));
    if (c->stage_count > 0 || (!is_view && count_entries_from(p, e->from, true) == 1))
        return STOKER_OK;
    stoker_field copy = input_of(s, c, e->name);
    return add_stage(s, c) ? add_value(s, &copy, err) : FAIL_MEMORY(err);
}

static stoker_status plan_entries(stage_builder *p, stoker_error *err)
{
    stages *s = p->stages;
    for (int masks = 0; masks < 2; masks++)
        for (int i = 0; i < p->entry_count; i++)
            if ((p->entries[i].follow != NULL) == masks)
                TRY(plan_entry(p, &p->entries[i], &p->chains[i], err));
    for (const chain *c = p->chains; c < p->chains + p->entry_count; c++) {
        for (int v = c->value; v < c->value + c->count; v++) {
            batch_field field = {stages_values(s)[v],
                                 v,
                                 -1,
                                 NEVER_REPLACED,
                                 -1,
                                 .fill = c->count == 1 ? p->entries[c - p->chains].fill : 0};
            if (!buffer_append(&s->fields, &field, sizeof field))
                return FAIL_MEMORY(err);
        }
    }
    s->unchanged = stages_count(s) == 0;
    return STOKER_OK;
}

stoker_status stages_begin(stages *s, const stoker_dataset *dataset, stoker_error *err)
{
    for (; s->dataset_fields < dataset->field_count; s->dataset_fields++) {
        stoker_field field;
        TRY(field_read(dataset->fields, s->dataset_fields, NULL, &field, err));
        TRY(add_value(s, &field, err));
    }
    return STOKER_OK;
}

static stoker_status plan_transforms(stage_builder *p, const value *transforms, stoker_error *err)
{
    buffer entries = {0};
    int count = stages_value_count(p->stages) - p->base;
    stoker_status status = transform_entries_read(transforms, stages_values(p->stages) + p->base,
                                                  count, &entries, err);
    if (status == STOKER_OK) {
        p->entries = (const transform_entry *)entries.data;
        p->entry_count = (int)(entries.size / sizeof(transform_entry));
        p->chains = calloc(p->entry_count, sizeof *p->chains);
        p->decoded = calloc(count, sizeof *p->decoded);
        status = p->chains && p->decoded ? plan_entries(p, err) : FAIL_MEMORY(err);
    }
    free(p->decoded);
    free(p->chains);
    buffer_free(&entries);
    return status;
}

static stoker_status add_first_step(stages *s, const stoker_transform *step, stoker_error *err)
{
    for (int v = 0; v < s->dataset_fields; v++)
        if (!buffer_append(&s->fields, &(batch_field){stages_values(s)[v], v}, sizeof(batch_field)))
            return FAIL_MEMORY(err);
    TRY(stages_add_sample_step(s, step, err));
    s->fields.size = 0;
    return STOKER_OK;
}

stoker_status stages_plan(stages *s, const value *transforms, const buffer *own,
                          sample_step_choice whole, pipeline_options options, stoker_error *err)
{
    const stoker_transform *step = transforms_find(own, whole.name);
    options.read_file = step_file_read;
    stage_builder p = {s, own, options, .base = step && whole.is_first ? s->dataset_fields : 0};
    if (step && whole.is_first)
        TRY(add_first_step(s, step, err));
    TRY(plan_transforms(&p, transforms, err));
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
    buffer_free(&s->values);
    buffer_free(&s->list);
    buffer_free(&s->fields);
}

const stage *stages_sole_pipeline(const stages *s, int value_number)
{
    for (int i = 0; i < stages_count(s); i++) {
        const stage *found = &stages_list(s)[i];
        if (found->first_output == value_number)
            return found->pipeline && found->input < s->dataset_fields ? found : NULL;
    }
    return NULL;
}

uint64_t stages_fingerprint(const stages *s)
{
    uint64_t print = 0;
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (each->pipeline && pipeline_fingerprint(each->pipeline))
            print = derive_seed(print, pipeline_fingerprint(each->pipeline));
    return print;
}
