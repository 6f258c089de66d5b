/* The way from a dataset's fields to a batch's, as `transforms` lays it out.
 *
 * A sample has numbered values: the dataset's fields, and then the outputs of each stage. Stages
 * run in order. Some values are the batch's fields, and the others live in scratch memory. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_STAGES_H
#define STOKER_LOADER_SCHEMA_STAGES_STAGES_H

#include "loader/config/config.h"
#include "loader/schema/stages/own_step.h"
#include "transforms/pipeline.h"
#include "transforms/sample_context.h"

/* With neither a pipeline nor a step of its own, a stage copies; or it stacks, if it has `inputs`.
 */
typedef struct stage {
    int input, first_output, output_count;
    uint64_t seed_branch;
    pipeline *pipeline;
    own_step own;
    bool is_shared;      /* it only decodes, for several views */
    bool follows;        /* it reads what earlier pipelines recorded */
    bool places_objects; /* it gives boxes, keypoints or masks that lie on the value `image` */
    int image;
    /* For the step that takes the whole sample, whose `input` is -1, and for stacking; else NULL.
     */
    int *inputs, input_count;
    stoker_tensor *tensors; /* room for them, and for one more */
} stage;

enum { NEVER_REPLACED = 1 << 30 };

typedef struct batch_field {
    stoker_field field;
    int value;         /* or -1 for the output of a batch step */
    int made_by;       /* that step's number, or -1 */
    int replaced_by;   /* the batch step after which it is gone, and so has no column */
    int column;        /* in the layout; or -1 */
    bool size_guessed; /* stacked because the images looked at were all of one size */
    bool is_whole;     /* it has no rows, and describes the whole batch */
    int64_t fill;      /* for padding, such as a mask's class for what lies outside the image */
    size_t room;       /* unless 0: its shape goes by the batch, and a row takes at most so much */
    int shaped_like;   /* and this is the value that has that shape */
    const char *bears; /* for an image that has a `max_length`: the objects on it; or NULL */
    pixel_ending ending; /* zeroed, unless the GPU is to finish it; see device_finish.h */
} batch_field;

/* A zeroed one is empty. */
typedef struct stages {
    buffer values;        /* of stoker_field */
    buffer list;          /* of stage */
    buffer fields;        /* of batch_field */
    const value *collate; /* the option, for batch_shapes.h */
    int dataset_fields;
    bool unchanged; /* the batch's fields are the dataset's */
    bool may_filter, has_stacks;
    bool starts_whole;   /* the first stage takes the whole sample, before `transforms` */
    const value *mosaic; /* the step, if there is one, for which samples need partners */
    sample_context *context;
} stages;

/* The first gives the dataset's fields, and the second goes on from there. `own` is a list of
 * stoker_transform. Free the stages after a failure too. */
stoker_status stages_begin(stages *s, const stoker_dataset *dataset, stoker_error *err);
stoker_status stages_plan(stages *s, const value *transforms, const buffer *own,
                          sample_step_choice whole, pipeline_options options, stoker_error *err);
void stages_free(stages *s);

stoker_status stages_add_value(stages *s, const stoker_field *field, stoker_error *err);

/* For stages_plan: adds a stage that takes all of `fields`, and gives those that take their place.
 */
stoker_status stages_add_sample_step(stages *s, const stoker_transform *transform,
                                     stoker_error *err);

/* Likewise: adds the field NAME_lengths, if the value is a sound that was padded to a fixed shape
 * and no field has that name. `last` is the last pipeline that led to it, or NULL. */
stoker_status stages_add_true_lengths(stages *s, int value_number, const pipeline *last,
                                      stoker_error *err);

/* Runs them on a sample that has a cell for every value. `spare` is for users' steps to fill. They
 * stop if the sample is filtered. */
stoker_status stages_run(const stages *s, stoker_sample *sample, stoker_sample *spare,
                         stoker_error *err);

/* For a mosaic's partner: runs only what comes before `transforms`. */
stoker_status stages_run_first(const stages *s, stoker_sample *sample, stoker_sample *spare,
                               stoker_error *err);

static inline bool stage_stacks(const stage *step)
{
    return step->inputs && step->input >= 0;
}

static inline bool stage_reads(const stage *step, int value_number)
{
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i] == value_number)
            return true;
    return step->input == value_number;
}

static inline const stoker_field *stages_values(const stages *s)
{
    return (const stoker_field *)s->values.data;
}

static inline int stages_value_count(const stages *s)
{
    return (int)(s->values.size / sizeof(stoker_field));
}

static inline stage *stages_list(const stages *s)
{
    static stage none; /* since C allows no arithmetic on NULL */
    return s->list.data ? (stage *)s->list.data : &none;
}

static inline int stages_count(const stages *s)
{
    return (int)(s->list.size / sizeof(stage));
}

static inline batch_field *stages_fields(const stages *s)
{
    return (batch_field *)s->fields.data;
}

static inline int stages_field_count(const stages *s)
{
    return (int)(s->fields.size / sizeof(batch_field));
}

/* Changes with the tokenizers' files and options; 0 if no field is tokenized. */
uint64_t stages_fingerprint(const stages *s);

/* NULL for a dataset's field. */
const stage *stages_maker_of(const stages *s, int value_number);

/* The stage that makes a value straight from a dataset's field with a pipeline; else NULL. */
const stage *stages_sole_pipeline(const stages *s, int value_number);

#endif
