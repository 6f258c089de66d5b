#include "loader/schema/stages/device_finish.h"

#include "base/dtype.h"
#include "base/error.h"

/* What follows an image takes it as its input only to come after it. */
static const stage *reader_of(const stages *s, int value_number)
{
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++)
        if (stage_reads(each, value_number) && !each->follows)
            return each;
    return NULL;
}

/* The field of the batch that a value becomes, with the copies that are stacked in it; or NULL. */
static batch_field *field_from(const stages *s, int value_number, int *copies)
{
    const stage *reader = reader_of(s, value_number);
    if (reader && stage_stacks(reader)) {
        *copies *= reader->input_count;
        return field_from(s, reader->first_output, copies);
    }
    for (batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++)
        if (f->value == value_number && !reader)
            return f;
    return NULL;
}

static void retype_value(stages *s, int value_number, stoker_dtype dtype)
{
    const stage *maker = stages_maker_of(s, value_number);
    ((stoker_field *)s->values.data)[value_number].dtype = dtype;
    if (maker->pipeline)
        pipeline_leave_ending(maker->pipeline, dtype == STOKER_UINT8);
    for (int i = 0; i < maker->input_count; i++)
        retype_value(s, maker->inputs[i], dtype);
}

static void retype_field(stages *s, batch_field *f, stoker_dtype dtype)
{
    f->room = f->room / stoker_dtype_size(f->field.dtype) * stoker_dtype_size(dtype);
    f->field.dtype = dtype;
    retype_value(s, f->value, dtype);
}

static const char *find_obstacle(const batch_field *f, ending_use use, bool has_batch_steps,
                                 int left_so_far)
{
    if (use == ENDING_IS_FOLLOWED)
        return "random_erasing follows its `normalize` or `output`";
    if (!f)
        return "a step of yours follows its `normalize` or `output`";
    if (has_batch_steps)
        return "`batch_transforms` need its values";
    if (!f->room && shape_variable_axes(f->field.shape, f->field.ndim) > 0)
        return "its size varies within a batch";
    return left_so_far == MAX_FINISHED_FIELDS ? "a GPU finishes at most 16 fields" : NULL;
}

void device_finish_begin(stages *s, bool has_batch_steps, stoker_error *why_not)
{
    int left = 0, refused = 0;
    for (const stage *each = stages_list(s); each < stages_list(s) + stages_count(s); each++) {
        pixel_ending ending;
        ending_use use = each->pipeline ? pipeline_ending(each->pipeline, &ending) : NO_ENDING;
        if (use == NO_ENDING)
            continue;
        batch_field *f = field_from(s, each->first_output, &ending.images_per_row);
        if (f && f->ending.dtype) /* with an earlier copy */
            continue;
        const char *obstacle = find_obstacle(f, use, has_batch_steps, left);
        if (obstacle && refused++ == 0)
            stoker_fail(why_not, STOKER_OK, "the workers finish '%s', since %s",
                        pipeline_output(each->pipeline)->name, obstacle);
        if (obstacle)
            continue;
        f->ending = ending;
        retype_field(s, f, STOKER_UINT8);
        left++;
    }
    if (left + refused == 0)
        stoker_fail(why_not, STOKER_OK, "no image or clip comes out as floats");
}

void device_finish_undo(stages *s)
{
    for (batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++) {
        if (f->ending.dtype)
            retype_field(s, f, f->ending.dtype);
        f->ending = (pixel_ending){0};
    }
}
