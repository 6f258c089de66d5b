/* Lists and structs as JSON, spelt as Python's json module reads it. Each leaf's values are written
 * first, since a format gives one leaf at a time; the levels then tell where they belong. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/text/base64.h"
#include "datasets/columns/rows/row_reader.h"
#include "datasets/json_text.h"

typedef struct json_entry {
    uint32_t size; /* of its text; 0 if it is no value */
    uint8_t definition, repetition;
} json_entry;

typedef struct leaf_cursor {
    size_t entry, end, text;
} leaf_cursor;

/* ---- Values ---- */

static bool append_base64(buffer *out, span bytes)
{
    return buffer_append(out, "\"", 1) && base64_encode(bytes, out) && buffer_append(out, "\"", 1);
}

/* jansson writes a real without regard to the locale. */
static bool append_real(buffer *out, double real)
{
    if (!isfinite(real))
        return buffer_printf(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    json_t *number = json_real(real);
    bool ok = number && json_text_append_value(out, number);
    json_decref(number);
    return ok;
}

static bool append_number(buffer *out, const leaf_row *row, int64_t at, const json_t *names)
{
    parsed_number n = number_load(row->dtype, row->numbers, (size_t)at);
    const json_t *name = n.is_whole ? json_array_get(names, (size_t)n.integer) : NULL;
    if (name)
        return json_text_append(out, text_of(json_string_value(name)));
    if (row->dtype == STOKER_BOOL)
        return buffer_printf(out, n.integer ? "true" : "false");
    if (row->dtype == STOKER_UINT64)
        return buffer_printf(out, "%" PRIu64,
                             load_little_endian((const uint8_t *)row->numbers + 8 * at, 8));
    return n.spelt_as_integer ? buffer_printf(out, "%" PRId64, n.integer)
                              : append_real(out, n.real);
}

static bool append_value(buffer *out, const schema_node *leaf, const leaf_row *row, int64_t at,
                         node_feature feature)
{
    if (leaf->type == NODE_NUMBER)
        return append_number(out, row, at, feature.names);
    if (leaf->type == NODE_NULL)
        return true;
    span text = row->texts[at];
    if (feature.meaning == MEANS_JSON && text.size > 0)
        return buffer_append(out, text.data, text.size);
    return leaf->type == NODE_TEXT ? json_text_append(out, text) : append_base64(out, text);
}

static bool write_leaf(row_reader *r, int node, const leaf_row *row, bool names_classes)
{
    const schema_node *leaf = layout_node(r->layout, node);
    node_feature feature = r->layout->features[node];
    feature.names = names_classes ? feature.names : NULL;
    size_t first = r->leaf_entries.size / sizeof(json_entry);
    leaf_cursor cursor = {first, first + (size_t)row->entry_count, r->leaf_texts.size};
    json_entry *entries =
        buffer_extend(&r->leaf_entries, (size_t)row->entry_count * sizeof *entries);
    bool ok = entries && buffer_append(&r->leaf_cursors, &cursor, sizeof cursor);
    for (int64_t i = 0, at = 0; ok && i < row->entry_count; i++) {
        size_t start = r->leaf_texts.size;
        int definition = entry_definition(row, leaf, i);
        if (definition == leaf->defined_at)
            ok = append_value(&r->leaf_texts, leaf, row, at++, feature) &&
                 r->leaf_texts.size - start <= UINT32_MAX;
        entries[i] = (json_entry){(uint32_t)(r->leaf_texts.size - start), (uint8_t)definition,
                                  (uint8_t)entry_repetition(row, i)};
    }
    return ok;
}

/* ---- Nesting ---- */

typedef struct assembler {
    row_reader *reader;
    const column_source *source;
    const layout_slot *slots; /* the source's, like the cursors */
    leaf_cursor *cursors;
    bool is_torn; /* the leaves disagree */
} assembler;

static const json_entry *next_entry(const assembler *a, int leaf)
{
    const leaf_cursor *c = &a->cursors[leaf];
    return c->entry < c->end ? (const json_entry *)a->reader->leaf_entries.data + c->entry : NULL;
}

/* The first leaf after those of a node, given its first. */
static int leaf_after(const assembler *a, int node, int leaf)
{
    while (leaf < a->source->slot_count &&
           a->slots[leaf].node < layout_node(a->reader->layout, node)->end)
        leaf++;
    return leaf;
}

/* For a null or an empty list, of which each leaf below has one entry. */
static bool write_word(assembler *a, int node, int leaf, const char *word)
{
    for (int end = leaf_after(a, node, leaf); leaf < end; leaf++) {
        const json_entry *e = next_entry(a, leaf);
        a->is_torn |= !e || e->size > 0;
        a->cursors[leaf].entry += e != NULL;
    }
    return buffer_append(&a->reader->json, word, strlen(word));
}

static bool write_node(assembler *a, int node, int leaf);

static bool write_list(assembler *a, int node, int leaf)
{
    int level = layout_node(a->reader->layout, node)->list_depth + 1;
    buffer *out = &a->reader->json;
    bool ok = buffer_append(out, "[", 1) && write_node(a, node + 1, leaf);
    while (ok && !a->is_torn && next_entry(a, leaf) && next_entry(a, leaf)->repetition == level)
        ok = buffer_append(out, ", ", 2) && write_node(a, node + 1, leaf);
    return ok && buffer_append(out, "]", 1);
}

static bool write_struct(assembler *a, int node, int leaf)
{
    const file_layout *layout = a->reader->layout;
    buffer *out = &a->reader->json;
    int member = node + 1;
    if (node < a->source->node) { /* on the way to what was named */
        while (layout_node(layout, member)->end <= a->source->node)
            member = layout_node(layout, member)->end;
        return write_node(a, member, leaf);
    }
    bool ok = buffer_append(out, "{", 1);
    for (; ok && member < layout_node(layout, node)->end;
         member = layout_node(layout, member)->end) {
        ok = buffer_append(out, ", ", member > node + 1 ? 2 : 0) &&
             json_text_append(out, schema_name(&layout->schema, member)) &&
             buffer_append(out, ": ", 2) && write_node(a, member, leaf);
        leaf = leaf_after(a, member, leaf);
    }
    return ok && buffer_append(out, "}", 1);
}

/* `leaf` is the first below the node. False when memory runs out. */
static bool write_node(assembler *a, int node, int leaf)
{
    const schema_node *n = layout_node(a->reader->layout, node);
    const json_entry *e = next_entry(a, leaf);
    if (!e || e->definition < n->defined_at || n->type == NODE_NULL)
        return write_word(a, node, leaf, "null");
    if (n->type == NODE_LIST)
        return e->definition == n->defined_at ? write_word(a, node, leaf, "[]")
                                              : write_list(a, node, leaf);
    if (n->type == NODE_STRUCT)
        return write_struct(a, node, leaf);
    leaf_cursor *c = &a->cursors[leaf];
    c->entry++;
    c->text += e->size;
    return buffer_append(&a->reader->json, a->reader->leaf_texts.data + c->text - e->size, e->size);
}

stoker_status row_read_json(row_reader *r, const column_source *source, bool names_classes,
                            column_value *out, stoker_error *err)
{
    *out = (column_value){HOLDS_NOTHING};
    r->json.size = r->leaf_texts.size = r->leaf_entries.size = r->leaf_cursors.size = 0;
    const layout_slot *slots = r->layout->slots + source->first_slot;
    for (int i = 0; i < source->slot_count; i++) {
        leaf_row row;
        bool is_null;
        TRY(row_read_source(r, source, source->first_slot + i, &row, &is_null, err));
        if (is_null)
            return STOKER_OK;
        if (!buffer_reserve(&r->leaf_texts, 1) ||
            !write_leaf(r, slots[i].node, &row, names_classes))
            return FAIL_MEMORY(err);
    }
    assembler a = {r, source, slots, (leaf_cursor *)r->leaf_cursors.data};
    if (!write_node(&a, source->top, 0))
        return FAIL_MEMORY(err);
    for (int i = 0; i < source->slot_count; i++)
        a.is_torn |= next_entry(&a, i) != NULL;
    if (a.is_torn)
        return FAIL(err, STOKER_ERROR_DATA, "the parts of column '%s' do not fit together",
                    node_path(&r->layout->schema, source->top).text);
    *out = value_of_bytes(HOLDS_TEXT, (span){r->json.data, r->json.size});
    return STOKER_OK;
}
