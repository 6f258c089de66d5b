#include "datasets/columns/plan/file_layout.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/index/varint.h"
#include "datasets/json_text.h"

bool file_layout_pack(int format, const column_schema *schema, span features, span shapes,
                      buffer *out)
{
    return varint_append(out, format) &&
           counted_append(out, (span){schema->nodes.data, schema->nodes.size}) &&
           counted_append(out, (span){schema->names.data, schema->names.size}) &&
           counted_append(out, features) && counted_append(out, shapes);
}

/* Whether the node may come next, depth first. */
static bool node_is_sound(const column_schema *s, const schema_node *n, span names)
{
    int number = schema_count(s);
    if (n->type < 0 || n->type >= NODE_TYPES || n->name > names.size ||
        n->name_size > names.size - n->name || n->defined_at < 0 || n->defined_at > UINT8_MAX ||
        n->tick < 0 || n->fixed_size < 0 || !memchr(n->type_name, 0, sizeof n->type_name) ||
        (n->type == NODE_NUMBER && !number_dtype_is_known(n->dtype)))
        return false;
    if (number == 0)
        return n->parent == -1 && n->type == NODE_STRUCT;
    if (n->parent < 0 || n->parent >= number)
        return false;
    const schema_node *above = schema_at(s, n->parent);
    return above->end == number &&
           (above->type == NODE_STRUCT || (above->type == NODE_LIST && n->parent == number - 1));
}

static stoker_status unpack_schema(span nodes, span names, column_schema *s, stoker_error *err)
{
    for (schema_node n; span_read(&nodes, &n, sizeof n);) {
        int number;
        if (!node_is_sound(s, &n, names))
            return FAIL(err, STOKER_ERROR_DATA, "the schema is damaged");
        TRY(schema_add(s, n.parent, (span){names.data + n.name, n.name_size}, n, &number, err));
    }
    if (schema_count(s) < 2)
        return FAIL(err, STOKER_ERROR_DATA, "it has no columns");
    for (int i = 1; i < schema_count(s); i++) {
        schema_node *n = schema_at(s, i);
        if (!node_is_leaf(n) && n->end == i + 1) {
            n->type = NODE_UNSUPPORTED;
            strcpy(n->type_name, "empty struct");
        }
    }
    return STOKER_OK;
}

stoker_status file_layout_unpack(span packed, file_layout *out, stoker_error *err)
{
    int64_t format;
    span nodes, names, features, shapes;
    if (!varint_read(&packed, &format) || (uint64_t)format >= COLUMN_FORMAT_COUNT ||
        !counted_read(&packed, &nodes) || !counted_read(&packed, &names) ||
        !counted_read(&packed, &features) || !counted_read(&packed, &shapes))
        return FAIL_RECORD(err);
    out->format = (int)format;
    TRY(unpack_schema(nodes, names, &out->schema, err));
    json_error_t why;
    if (!(out->features = calloc((size_t)schema_count(&out->schema), sizeof *out->features)) ||
        (features.size > 0 && !json_text_parse(features, 0, &out->metadata, &why)) ||
        (shapes.size > 0 && !json_text_parse(shapes, 0, &out->shapes, NULL)))
        return FAIL_MEMORY(err);
    if (features.size > 0 && !out->metadata)
        return FAIL(err, STOKER_ERROR_DATA, "its Hugging Face features are not JSON (%s)",
                    why.text);
    features_find(&out->schema, out->metadata, out->shapes, out->features);
    return STOKER_OK;
}

/* ---- Binding ---- */

typedef struct node_use {
    bool is_read, is_for_field;
    int slots_before;
} node_use;

static void give_slots(file_layout *layout, const field_set *fields, node_use *uses)
{
    int node_count = schema_count(&layout->schema);
    for (int i = 0; i < field_input_count(fields); i++) {
        const column_source *s = &layout->sources[i];
        for (int n = s->node; s->form != FORM_ABSENT && n < layout_node(layout, s->node)->end;
             n++) {
            uses[n].is_read = node_is_leaf(layout_node(layout, n));
            uses[n].is_for_field |= i < fields->first_condition;
        }
    }
    for (int n = 0; n <= node_count; n++) {
        uses[n].slots_before = layout->slot_count;
        if (uses[n].is_read)
            layout->slots[layout->slot_count++] = (layout_slot){n, uses[n].is_for_field};
    }
    for (int i = 0; i < field_input_count(fields); i++) {
        column_source *s = &layout->sources[i];
        s->first_slot = uses[s->node].slots_before;
        if (s->form != FORM_ABSENT)
            s->slot_count = uses[layout_node(layout, s->node)->end].slots_before - s->first_slot;
    }
}

stoker_status file_layout_bind(file_layout *layout, bool follows_others, const field_set *fields,
                               stoker_error *err)
{
    size_t input_count = (size_t)field_input_count(fields);
    size_t node_count = (size_t)schema_count(&layout->schema);
    if (!(layout->sources = calloc(input_count, sizeof *layout->sources)) ||
        !(layout->conditions = calloc(input_count - (size_t)fields->first_condition + 1,
                                      sizeof *layout->conditions)) ||
        !(layout->slots = calloc(node_count, sizeof *layout->slots)))
        return FAIL_MEMORY(err);
    for (int i = 0; i < (int)input_count; i++) {
        const field_input *input = field_input_at(fields, i);
        stoker_status status =
            source_find(layout, input, !input->fallback, &layout->sources[i], err);
        if (status == STOKER_ERROR_CONFIG && follows_others && input->spec &&
            layout->sources[i].form == FORM_ABSENT)
            error_append(err, ". An earlier file has it; give the field a `default`, or leave it "
                              "out of `fields`");
        TRY(status);
        if (!input->spec)
            TRY(source_condition_read(layout, &layout->sources[i], input->written,
                                      &layout->conditions[layout->condition_count++], err));
    }
    node_use *uses = calloc(node_count + 1, sizeof *uses);
    if (!uses)
        return FAIL_MEMORY(err);
    give_slots(layout, fields, uses);
    free(uses);
    return STOKER_OK;
}

/* ---- Comparing ---- */

static int64_t tick_of(const file_layout *layout, int leaf)
{
    int64_t own = layout_node(layout, leaf)->tick;
    return own ? own : layout->features[leaf].tick;
}

static const char *compare_leaves(const file_layout *a, int i, const file_layout *b, int j)
{
    const json_t *x = a->features[i].names, *y = b->features[j].names;
    if (layout_node(a, i)->type == NODE_NULL || layout_node(b, j)->type == NODE_NULL)
        return NULL;
    if (tick_of(a, i) != tick_of(b, j))
        return "units of time";
    return x && y && !json_equal(x, y) ? "classes" : NULL;
}

/* Members go by their names, since their order may differ. */
static const char *compare_nodes(const file_layout *a, int i, const file_layout *b, int j)
{
    const schema_node *x = layout_node(a, i), *y = layout_node(b, j);
    if (node_is_leaf(x) && node_is_leaf(y))
        return compare_leaves(a, i, b, j);
    const char *unlike = NULL;
    for (int m = i + 1; !unlike && x->type == y->type && m < x->end; m = layout_node(a, m)->end)
        for (int n = j + 1; !unlike && n < y->end; n = layout_node(b, n)->end)
            if (x->type == NODE_LIST ||
                text_equals(schema_name(&a->schema, m), schema_name(&b->schema, n)))
                unlike = compare_nodes(a, m, b, n);
    return unlike;
}

const char *meaning_that_differs(const file_layout *a, const file_layout *b, int input)
{
    const column_source *x = &a->sources[input], *y = &b->sources[input];
    if (a == b)
        return NULL;
    return x->slot_count == 1 && y->slot_count == 1
               ? compare_leaves(a, source_leaf(a, x), b, source_leaf(b, y))
               : compare_nodes(a, x->node, b, y->node);
}

void file_layout_free(file_layout *layout)
{
    for (int i = 0; i < layout->condition_count; i++)
        condition_free(&layout->conditions[i]);
    free(layout->conditions);
    free(layout->sources);
    free(layout->slots);
    free(layout->features);
    json_decref(layout->metadata);
    json_decref(layout->shapes);
    schema_free(&layout->schema);
}
