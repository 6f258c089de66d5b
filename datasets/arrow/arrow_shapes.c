#include "datasets/arrow/arrow_shapes.h"

#include "base/text/unicode.h"
#include "datasets/arrow/arrow_schema.h"
#include "datasets/arrow/schema_numbers.h"
#include "datasets/json_text.h"

typedef struct describer {
    int fields_left; /* fields may share their children, so the schema's size bounds nothing */
    bool is_out_of_memory;
} describer;

/* Each of these gives NULL where there is nothing to tell. */
static json_t *describe_field(describer *d, flat_table field, int depth);

static json_t *describe_members(describer *d, flat_vector fields, int depth)
{
    json_t *members = NULL;
    for (size_t i = 0; i < fields.count && d->fields_left > 0; i++) {
        flat_table field = flat_table_at(fields, i);
        span name = flat_text(field, FIELD_NAME);
        json_t *member = text_is_utf8(name) ? describe_field(d, field, depth) : NULL;
        if (!member)
            continue;
        members = members ? members : json_object();
        d->is_out_of_memory |=
            json_object_setn_new(members, name.size ? (const char *)name.data : "", name.size,
                                 member) != 0;
    }
    return members;
}

static json_t *describe_tensor(describer *d, flat_table field)
{
    json_t *tensor = NULL;
    span details = arrow_field_metadata(field, "ARROW:extension:metadata");
    if (details.size > 0 && details.size < 4 * KIB &&
        text_equals(arrow_field_metadata(field, "ARROW:extension:name"),
                    text_of("arrow.fixed_shape_tensor")))
        d->is_out_of_memory |= !json_text_parse(details, 0, &tensor, NULL);
    if (json_is_object(tensor))
        d->is_out_of_memory |= json_object_set_new(tensor, "_type", json_string("Tensor")) != 0;
    return tensor;
}

static json_t *describe_list(describer *d, json_t *item, int64_t length)
{
    if (!item && length == 0)
        return NULL;
    json_t *list =
        json_pack("{ss sI so*}", "_type", "List", "length", (json_int_t)length, "feature", item);
    d->is_out_of_memory |= !list;
    return list;
}

static json_t *describe_duration(describer *d, flat_table field)
{
    json_t *duration =
        json_pack("{ss sI}", "_type", "Duration", "tick", (json_int_t)arrow_duration_tick(field));
    d->is_out_of_memory |= !duration;
    return duration;
}

static json_t *describe_field(describer *d, flat_table field, int depth)
{
    d->fields_left--;
    if (depth > MAX_SCHEMA_DEPTH)
        return NULL;
    int64_t type = flat_integer(field, FIELD_TYPE_ID, 1, 0);
    flat_vector children = flat_list(field, FIELD_CHILDREN, FLAT_REFERENCE);
    if (type == TYPE_STRUCT)
        return describe_members(d, children, depth + 1);
    if (type == TYPE_DURATION)
        return describe_duration(d, field);
    if (children.count != 1)
        return NULL;
    json_t *tensor = describe_tensor(d, field);
    if (tensor)
        return tensor;
    return describe_list(
        d, describe_field(d, flat_table_at(children, 0), depth + 1),
        type == TYPE_FIXED_LIST ? flat_integer(flat_child(field, FIELD_TYPE), 0, 4, 0) : 0);
}

bool arrow_shapes_describe(flat_table schema, buffer *out)
{
    describer d = {MAX_SCHEMA_NODES};
    json_t *columns = describe_members(&d, flat_list(schema, SCHEMA_FIELDS, FLAT_REFERENCE), 1);
    bool ok = !d.is_out_of_memory && (!columns || json_text_append_value(out, columns));
    json_decref(columns);
    return ok;
}
