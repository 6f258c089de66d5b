#include "loader/schema/stages/own_step.h"

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/sample.h"
#include "base/sizes.h"
#include "datasets/plugin/plugin_library.h"
#include "loader/config/config.h"

typedef __typeof__(stoker_plugin_transform) *transform_lister;

stoker_status own_steps_load(const value *plugins, buffer *transforms, stoker_error *err)
{
    for (size_t i = 0; i < value_list_count(plugins); i++) {
        const value *library = value_list_at(plugins, i);
        void *lister;
        TRY(plugin_library_find(library, "stoker_plugin_transform", &lister, err));
        const stoker_transform *transform;
        for (int index = 0; (transform = ((transform_lister)lister)(index)); index++) {
            stoker_status status = transforms_add(transforms, transform, err);
            if (status != STOKER_OK) {
                value_locate(library, err);
                return status;
            }
        }
    }
    return STOKER_OK;
}

static stoker_status call_open(own_step *step, const stoker_transform *transform, stoker_step *use,
                               stoker_error *err)
{
    stoker_error failure = {0};
    stoker_status status =
        transform->open ? transform->open(transform->user, use, &failure) : STOKER_OK;
    if (status != STOKER_OK) {
        error_adopt(&failure, status, "its `open`");
        return error_copy(err, &failure);
    }
    *step = (own_step){*transform, use->state, use->outputs, use->output_count};
    if (use->output_count < 0 || use->output_count > MAX_FIELDS ||
        (use->output_count > 0 && !use->outputs))
        return FAIL(err, STOKER_ERROR_ARGUMENT, "a step has up to %d outputs, and an array of them",
                    MAX_FIELDS);
    return STOKER_OK;
}

stoker_status own_step_open(own_step *step, const stoker_transform *transform, const value *item,
                            const stoker_field *const *inputs, stoker_error *err)
{
    const value *given = value_get(item, transform->name);
    const value *node = given ? given : item;
    buffer json = {0};
    stoker_status status = value_write_json(given, &json, err);
    stoker_step use = {.options = (char *)json.data,
                       .directory = node->directory ? node->directory : ".",
                       .inputs = inputs,
                       .state = transform->user};
    if (status == STOKER_OK && (status = call_open(step, transform, &use, err)) != STOKER_OK)
        value_locate(node, err);
    buffer_free(&json);
    return status;
}

void own_step_close(own_step *step)
{
    if (step->transform.close)
        step->transform.close(step->state);
}

stoker_status field_read(const stoker_field *fields, int index, const char *fallback,
                         stoker_field *field, stoker_error *err)
{
    const char *entry = (const char *)fields + index * fields[0].struct_size;
    TRY(copy_sized_struct(field, sizeof *field, SIZE_THROUGH(stoker_field, class_count), entry,
                          "stoker_field", err));
    *field = field_completed(*field);
    field->name = field->name ? field->name : fallback;
    if (!field->name || !field->name[0])
        return FAIL(err, STOKER_ERROR_ARGUMENT, "field %d has no name", index);
    if (stoker_dtype_size(field->dtype) == 0)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "field '%s' has no valid dtype", field->name);
    if (field->ndim < 0 || field->ndim >= STOKER_MAX_DIMS)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "field '%s' has %d axes, and a sample at most %d",
                    field->name, field->ndim, STOKER_MAX_DIMS - 1);
    for (int i = 0; i < field->ndim; i++)
        if (field->shape[i] < STOKER_VARIABLE)
            return FAIL(err, STOKER_ERROR_ARGUMENT, "field '%s' has the shape %s", field->name,
                        format_shape(field->shape, field->ndim).text);
    return STOKER_OK;
}
