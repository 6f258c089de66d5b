/* Choosing a table's fields, and collecting its layouts. */
#include "datasets/columns/plan/column_plan.h"

#include <stdio.h>

#include "base/error.h"

typedef struct chooser {
    const file_layout *layout;
    index_builder *builder;
    const value *entry; /* the config's, whose keys each field takes; NULL if it names none */
    value *map;
    buffer name, from; /* of the field in hand */
} chooser;

static bool put_from(value *field, const char *from)
{
    value *text = value_new_beside(field, VALUE_TEXT, from);
    if (text)
        text->quoted = true;
    return value_put(field, "from", text);
}

static stoker_status add_field(chooser *c, value *field, stoker_error *err)
{
    const char *name = (const char *)c->name.data;
    if (value_get_written(c->map, name)) {
        value_free(field);
        return FAIL_AT(c->entry ? c->entry : c->map, err,
                       "two fields would be named '%s'; choose the columns under `fields`", name);
    }
    if (!value_append(c->map, name, field))
        return FAIL_MEMORY(err);
    return c->map->count <= MAX_FIELDS
               ? STOKER_OK
               : FAIL_AT(c->map, err,
                         "more than the limit of %d fields; choose some, or make one vector of "
                         "many columns, as in {features: {from: [a, b, c], as: float}}",
                         MAX_FIELDS);
}

static stoker_status add_node(chooser *c, int node, stoker_error *err);

static stoker_status add_members(chooser *c, int parent, stoker_error *err)
{
    size_t name_size = c->name.size, from_size = c->from.size;
    for (int i = parent + 1; i < layout_node(c->layout, parent)->end;
         i = layout_node(c->layout, i)->end) {
        span member = schema_name(&c->layout->schema, i);
        const char *dot = parent ? "." : "";
        c->name.size = name_size;
        c->from.size = from_size;
        if (!buffer_printf(&c->name, "%s%.*s", dot, (int)member.size, (const char *)member.data) ||
            !buffer_printf(&c->from, "%s%.*s", dot, (int)member.size, (const char *)member.data))
            return FAIL_MEMORY(err);
        TRY(add_node(c, i, err));
    }
    return STOKER_OK;
}

/* Why a column makes no field unless it is named; or NULL. */
static const char *objection_to(const file_layout *layout, int node)
{
    const schema_node *refused = unsupported_leaf(layout, node);
    return refused                                        ? refused->type_name
           : layout_node(layout, node)->type == NODE_NULL ? "only nulls"
           : layout_node(layout, node)->name_size == 0    ? "no name"
                                                          : NULL;
}

static bool is_plain_struct(const file_layout *layout, int node)
{
    return layout_node(layout, node)->type == NODE_STRUCT &&
           form_of_node(layout, node) != FORM_FILE;
}

static stoker_status add_node(chooser *c, int node, stoker_error *err)
{
    if (is_plain_struct(c->layout, node))
        return add_members(c, node, err);
    const char *objection = objection_to(c->layout, node);
    if (objection)
        return !c->builder || index_warn(c->builder, "%s: column '%s' is left out (%s)",
                                         c->layout->path, (const char *)c->from.data, objection)
                   ? STOKER_OK
                   : FAIL_MEMORY(err);
    value *field = c->entry && c->entry->type == VALUE_MAP
                       ? value_copy(c->entry)
                       : value_new_beside(c->entry ? c->entry : c->map, VALUE_MAP, NULL);
    if (field && put_from(field, (const char *)c->from.data))
        return add_field(c, field, err);
    value_free(field);
    return FAIL_MEMORY(err);
}

/* A struct makes a field of each member, unless `as` says how to read it whole. */
static stoker_status add_entry(chooser *c, const value *entry, const char *name, stoker_error *err)
{
    const value *from = entry->type == VALUE_MAP ? value_get(entry, "from") : entry;
    const char *path = from && from->type != VALUE_NULL ? from->text : name;
    column_source source = {FORM_ABSENT};
    c->entry = entry;
    c->name.size = c->from.size = 0;
    if (!buffer_printf(&c->name, "%s", name) || !buffer_printf(&c->from, "%s", path ? path : ""))
        return FAIL_MEMORY(err);
    if (path && !value_get(entry, "as"))
        (void)source_find(c->layout, &(field_input){path, entry}, false, &source, NULL);
    if (source.node > 0 && source.top == source.node && is_plain_struct(c->layout, source.node))
        return add_members(c, source.node, err);
    /* In a list a number is a name too, as it is for the field. */
    return add_field(c, entry->key ? value_copy(entry) : value_new_beside(entry, VALUE_MAP, NULL),
                     err);
}

static stoker_status choose(chooser *c, const value *fields, stoker_error *err)
{
    if (!fields)
        TRY(add_members(c, 0, err));
    for (size_t i = 0; fields && fields->type == VALUE_MAP && i < fields->count; i++)
        TRY(add_entry(c, fields->items[i], fields->items[i]->key, err));
    for (size_t i = 0; fields && fields->type != VALUE_MAP && i < value_list_count(fields); i++) {
        const value *name = value_list_at(fields, i);
        if (name->type != VALUE_TEXT)
            return FAIL_AT(name, err, "expected a column's name; to say more, make `fields` a map");
        TRY(add_entry(c, name, name->text, err));
    }
    return c->map->count > 0 ? STOKER_OK
                             : FAIL_AT(c->map, err, "no column of %s is read", c->layout->path);
}

static stoker_status choose_fields(column_plan *plan, index_builder *builder, stoker_error *err)
{
    const column_request *r = plan->request;
    value *map = plan->chosen =
        value_new_beside(r->fields ? r->fields : r->config, VALUE_MAP, NULL);
    if (!map || !(map->key = strdup("fields")))
        return FAIL_MEMORY(err);
    map->parent = (value *)r->config; /* for messages */
    chooser c = {plan_layout(plan, 0), builder, .map = map};
    stoker_status status = choose(&c, r->fields, err);
    buffer_free(&c.name);
    buffer_free(&c.from);
    TRY(status);
    TRY(field_set_read(map, r->field_options, plan->fields, err));
    return field_set_list_inputs(plan->fields, r->where, err);
}

/* Another writer may have added columns since the first file. */
static bool warn_of_new_column(const column_plan *plan, const file_layout *layout,
                               index_builder *builder)
{
    for (int i = 1; i < schema_count(&layout->schema); i = layout_node(layout, i)->end) {
        char name[PATH_MAX];
        column_source source;
        snprintf(name, sizeof name, "%.*s", SHOWN(schema_name(&layout->schema, i)));
        if (source_find(plan_layout(plan, 0), &(field_input){name, plan->chosen}, false, &source,
                        NULL) == STOKER_OK &&
            source.form == FORM_ABSENT)
            return index_warn(builder,
                              "%s: column '%s' is left out, since the first file lacks it; to read "
                              "it, name it under `fields` with a `default`",
                              layout->path, name);
    }
    return true;
}

static bool warn_of_modes(const column_plan *plan, index_builder *builder)
{
    const file_layout *layout = plan_layout(plan, 0);
    bool ok = true;
    for (int i = 0; ok && i < plan->fields->first_condition; i++) {
        const char *mode = layout->features[layout->sources[i].node].mode;
        if (mode && !text_is_among(text_of(mode), "RGB L"))
            ok = index_warn(
                builder,
                "column '%s' asks for images in the mode '%.20s', and stoker gives them as RGB",
                field_input_at(plan->fields, i)->name, mode);
    }
    return ok;
}

stoker_status column_plan_add(column_plan *plan, span packed, const char *path,
                              index_builder *builder, int *number, stoker_error *err)
{
    if ((*number = (int)text_set_add(&plan->packed, packed)) < 0)
        return FAIL_MEMORY(err);
    if (*number < plan_layout_count(plan))
        return STOKER_OK;
    if (!buffer_append(&plan->layouts, &(file_layout){path}, sizeof(file_layout)))
        return FAIL_MEMORY(err);
    TRY(error_name(file_layout_unpack(packed, plan_layout(plan, *number), err), path, err));
    if (*number == 0)
        TRY(choose_fields(plan, builder, err));
    TRY(file_layout_bind(plan_layout(plan, *number), *number > 0, plan->fields, err));
    bool ok = !builder ||
              (*number == 0 ? warn_of_modes(plan, builder)
                            : plan->request->fields ||
                                  warn_of_new_column(plan, plan_layout(plan, *number), builder));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status drop_if_lookalike(const column_plan *plan, file_layout *layout, int number,
                                       stoker_error *err)
{
    const field_input *input = field_input_at(plan->fields, number);
    column_source *source = &layout->sources[number];
    for (int i = 0; source->is_loose && i < plan_layout_count(plan); i++) {
        if (!source_is_lookalike(layout, plan_layout(plan, i), number, input->written))
            continue;
        if (!input->fallback)
            return FAIL_AT(
                input->written, err, "%s has no column '%s', only '%s', and %s has both%s",
                layout->path, input->name, node_path(&layout->schema, source->node).text,
                plan_layout(plan, i)->path, input->spec ? "; give the field a `default`" : "");
        *source = (column_source){FORM_ABSENT};
    }
    return STOKER_OK;
}

stoker_status column_plan_drop_lookalikes(column_plan *plan, stoker_error *err)
{
    for (int i = 0; i < plan_layout_count(plan); i++)
        for (int input = 0; input < field_input_count(plan->fields); input++)
            TRY(drop_if_lookalike(plan, plan_layout(plan, i), input, err));
    return STOKER_OK;
}

void column_plan_clear(column_plan *plan)
{
    for (int i = 0; i < plan_layout_count(plan); i++)
        file_layout_free(plan_layout(plan, i));
    buffer_free(&plan->layouts);
    text_set_free(&plan->packed);
    field_set_free(plan->fields);
    value_free(plan->chosen);
    *plan = (column_plan){plan->request, plan->fields};
}
