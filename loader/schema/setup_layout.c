#include "loader/schema/setup_layout.h"

#include <stdlib.h>

#include "base/error.h"
#include "loader/schema/collate_options.h"
#include "loader/schema/stages/device_finish.h"

static stoker_status lay_out_columns(setup *s, stoker_field *outputs, collation *collate,
                                     size_t *rooms, stoker_error *err)
{
    int count = 0;
    for (int i = 0; i < stages_field_count(&s->stages); i++) {
        batch_field *f = &stages_fields(&s->stages)[i];
        if (f->replaced_by != NEVER_REPLACED)
            continue;
        outputs[f->column = count++] = f->field;
        rooms[f->column] = f->room;
    }
    TRY(collations_read(&s->settings, outputs, count, collate, err));
    for (int i = 0; i < stages_field_count(&s->stages); i++)
        if (stages_fields(&s->stages)[i].is_whole)
            collate[stages_fields(&s->stages)[i].column] = COLLATE_WHOLE;
    stoker_status status =
        layout_new(&s->layout, outputs, collate, rooms, count, s->grouping.max_rows, err);
    if (status == STOKER_ERROR_CONFIG && s->type)
        value_locate(s->settings.dataset, err);
    TRY(status);
    for (int i = 0; i < stages_field_count(&s->stages); i++) {
        const batch_field *f = &stages_fields(&s->stages)[i];
        if (f->ending.dtype)
            layout_finish_on_device(s->layout, &s->layout->columns[f->column], f->ending);
    }
    TRY(paddings_read(s->settings.collate, &s->stages, s->layout, err));
    return grouping_meet_layout(&s->grouping, &s->settings, s->layout, err);
}

static stoker_status make_layout(setup *s, stoker_error *err)
{
    int count = stages_field_count(&s->stages);
    if (count > MAX_FIELDS)
        return FAIL_AT(s->root, err, "a batch has at most %d fields", MAX_FIELDS);
    stoker_field *outputs = calloc(count, sizeof *outputs);
    collation *collate = calloc(count, sizeof *collate);
    size_t *rooms = calloc(count, sizeof *rooms);
    stoker_status status = outputs && collate && rooms
                               ? lay_out_columns(s, outputs, collate, rooms, err)
                               : FAIL_MEMORY(err);
    free(rooms);
    free(outputs);
    free(collate);
    return status;
}

static void plan_finishing(setup *s)
{
    if (s->settings.finish == FINISH_DEVICE && s->settings.to_device)
        device_finish_begin(&s->stages, s->batch_steps.size > 0, &s->finish_note);
    else if (s->settings.finish == FINISH_DEVICE)
        stoker_fail(&s->finish_note, STOKER_OK,
                    "the workers finish all fields, since `device` is cpu");
}

stoker_status setup_make_first_layout(setup *s, stoker_error *err)
{
    s->first_batch_size = s->settings.batch_size;
    plan_finishing(s);
    return make_layout(s, err);
}

/* The tree changes too, since a spawned server goes by that. */
stoker_status setup_finish_on_cpu(setup *s, stoker_error *err)
{
    if (!value_put(s->root, "finish", value_new(VALUE_TEXT, "cpu", (value_origin){0})))
        return FAIL_MEMORY(err);
    s->settings.finish = FINISH_CPU;
    device_finish_undo(&s->stages);
    layout_release(s->layout);
    s->layout = NULL;
    return make_layout(s, err);
}

static size_t count_layouts(const setup *s)
{
    return s->layouts.size / sizeof(layout *);
}

static void use_layout(setup *s, layout *l, int64_t size)
{
    s->layout = l;
    s->settings.batch_size = s->grouping.max_rows = size;
}

stoker_status setup_set_batch_size(setup *s, int64_t size, stoker_error *err)
{
    layout *before = s->layout;
    if (!buffer_reserve(&s->layouts, s->layouts.size + 2 * sizeof(layout *)))
        return FAIL_MEMORY(err);
    if (count_layouts(s) == 0)
        buffer_append(&s->layouts, &before, sizeof(layout *));
    layout **known = (layout **)s->layouts.data;
    for (size_t i = 0; i < count_layouts(s); i++) {
        if (known[i]->rows == size) {
            use_layout(s, known[i], size);
            return STOKER_OK;
        }
    }
    use_layout(s, NULL, size);
    stoker_status status = make_layout(s, err);
    if (status == STOKER_OK) {
        buffer_append(&s->layouts, &s->layout, sizeof(layout *));
    } else {
        layout_release(s->layout);
        use_layout(s, before, before->rows);
    }
    return status;
}

void setup_release_layouts(setup *s)
{
    for (size_t i = 0; i < count_layouts(s); i++)
        if (((layout **)s->layouts.data)[i] != s->layout)
            layout_release(((layout **)s->layouts.data)[i]);
    buffer_free(&s->layouts);
    layout_release(s->layout);
}
