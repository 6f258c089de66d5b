/* Lists of numbers as arrays. */
#include "base/error.h"
#include "base/sample.h"
#include "datasets/columns/rows/row_reader.h"
#include "datasets/records/row.h"

typedef struct array_axes {
    int count;
    int first_level; /* the repetition that starts another item of the first axis */
    int defined_at[STOKER_MAX_DIMS];
} array_axes;

static array_axes axes_of(const file_layout *layout, const column_source *source)
{
    const schema_node *leaf = layout_node(layout, source_leaf(layout, source));
    array_axes axes = {leaf->list_depth - source->pick_count, source->pick_count + 1};
    for (int n = leaf->parent; axes.count < STOKER_MAX_DIMS && n >= source->top;
         n = layout_node(layout, n)->parent)
        if (layout_node(layout, n)->type == NODE_LIST)
            axes.defined_at[layout_node(layout, n)->list_depth - source->pick_count] =
                layout_node(layout, n)->defined_at;
    return axes;
}

/* Ends the open lists from `axis` inwards. Each must be as long as the others of its axis. */
static bool end_lists(int64_t *lengths, int axis, array_view *view)
{
    for (; axis < view->ndim; axis++) {
        if (lengths[axis] >= 0 && view->shape[axis] >= 0 && view->shape[axis] != lengths[axis])
            return false;
        view->shape[axis] = max_i64(view->shape[axis], lengths[axis]);
        lengths[axis] = -1;
    }
    return true;
}

static bool measure_nested(const array_axes *axes, const schema_node *leaf, const leaf_row *row,
                           array_view *view)
{
    int64_t lengths[STOKER_MAX_DIMS]; /* of the open lists; else -1 */
    memset(lengths, -1, sizeof lengths);
    memset(view->shape, -1, sizeof view->shape);
    for (int64_t i = 0; i < row->entry_count; i++) {
        int axis = i == 0 ? 0 : entry_repetition(row, i) - axes->first_level;
        int definition = entry_definition(row, leaf, i);
        if (axis < 0 || axis >= axes->count || !end_lists(lengths, axis + 1, view))
            return false;
        for (; axis < axes->count; axis++) {
            if (definition < axes->defined_at[axis])
                return false;
            lengths[axis] = max_i64(lengths[axis], 0);
            if (definition == axes->defined_at[axis])
                break;
            lengths[axis]++;
        }
    }
    bool is_regular = end_lists(lengths, 0, view);
    for (int axis = 0; axis < STOKER_MAX_DIMS; axis++)
        view->shape[axis] = max_i64(view->shape[axis], 0);
    return is_regular;
}

static bool measure_lists(const file_layout *layout, const column_source *source,
                          const leaf_row *row, array_view *out)
{
    const schema_node *leaf = layout_node(layout, source_leaf(layout, source));
    array_axes axes = axes_of(layout, source);
    *out = (array_view){leaf->dtype, axes.count};
    if (axes.count == 1) {
        out->shape[0] = entry_definition(row, leaf, 0) > axes.defined_at[0] ? row->entry_count : 0;
        return true;
    }
    size_t count;
    return axes.count < STOKER_MAX_DIMS && measure_nested(&axes, leaf, row, out) &&
           shape_bytes(STOKER_UINT8, out->shape, out->ndim, &count) &&
           (count == 0 || count == (size_t)row->entry_count);
}

bool row_measure_array(const file_layout *layout, const column_source *source, const leaf_row *row,
                       array_view *out)
{
    const json_t *described = source_tensor(layout, source);
    bool is_regular = measure_lists(layout, source, row, out);
    if (!is_regular || !described)
        return is_regular;
    tensor_axes tensor = tensor_axes_of(described);
    int64_t size = out->shape[--out->ndim];
    if (out->ndim + tensor.count >= STOKER_MAX_DIMS ||
        (size != tensor.size && (size > 0 || out->ndim == 0)))
        return false;
    for (int i = 0; i < tensor.count; i++)
        out->shape[out->ndim++] = tensor.stored[tensor.order[i]];
    return true;
}

/* ---- Filling ---- */

static bool is_permuted(const tensor_axes *tensor)
{
    for (int i = 0; i < tensor->count; i++)
        if (tensor->order[i] != i)
            return true;
    return false;
}

/* Where an entry belongs, in a run of tensors that are stored with their axes in another order. */
static int64_t permuted_position(const tensor_axes *tensor, int64_t entry)
{
    int64_t at[STOKER_MAX_DIMS];
    for (int i = tensor->count - 1; i >= 0; i--) {
        at[i] = entry % tensor->stored[i];
        entry /= tensor->stored[i];
    }
    for (int i = 0; i < tensor->count; i++)
        entry = entry * tensor->stored[tensor->order[i]] + at[tensor->order[i]];
    return entry;
}

static stoker_status store(const field_input *input, parsed_number n, stoker_dtype dtype,
                           void *room, size_t position, stoker_error *err)
{
    if (!number_fits(n, dtype))
        return FAIL(err, STOKER_ERROR_DATA, "%.17g in column '%s' does not fit field '%s' (%s)",
                    n.real, input->name, input->spec->config->key, stoker_dtype_name(dtype));
    number_store(n, dtype, room, position);
    return STOKER_OK;
}

/* A default that is one number stands for each entry that is missing. */
static bool find_filling(const field_input *input, parsed_number *out)
{
    return input->fallback && number_read(text_of(input->fallback), NUMBER_PLAIN, out);
}

static stoker_status store_entries(const field_input *input, const leaf_row *row,
                                   const schema_node *leaf, tensor_axes tensor, const cell *c,
                                   stoker_error *err)
{
    bool permutes = is_permuted(&tensor);
    stoker_dtype dtype = c->field->dtype;
    bool is_full = row->value_count == row->entry_count;
    if (is_full && row->dtype == dtype && !permutes) {
        memcpy(c->data, row->numbers, c->bytes);
        return STOKER_OK;
    }
    parsed_number filling = {0};
    if (!is_full && !find_filling(input, &filling))
        return FAIL(err, STOKER_ERROR_DATA,
                    "a list in column '%s' holds a null; give field '%s' a number as its `default`",
                    input->name, input->spec->config->key);
    for (int64_t i = 0, taken = 0; i < row->entry_count; i++) {
        bool is_value = entry_definition(row, leaf, i) == leaf->defined_at;
        TRY(store(input,
                  is_value ? number_load(row->dtype, row->numbers, (size_t)taken++) : filling,
                  dtype, c->data, (size_t)(permutes ? permuted_position(&tensor, i) : i), err));
    }
    return STOKER_OK;
}

static stoker_status fill_null(row_reader *r, const field_input *input, int field,
                               stoker_sample *sample, stoker_error *err)
{
    parsed_number filling;
    if (!find_filling(input, &filling)) {
        r->record.values[field] =
            cell_for_field(input, (column_value){HOLDS_NOTHING}, NUMBER_PLAIN);
        return row_fill_from_value(r, field, sample, err);
    }
    const cell *c = &sample->cells[field]; /* a ragged one stays empty */
    for (size_t i = 0; !c->store && i < c->bytes / stoker_dtype_size(c->field->dtype); i++)
        TRY(store(input, filling, c->field->dtype, c->data, i, err));
    return STOKER_OK;
}

stoker_status row_fill_array(row_reader *r, int field, stoker_sample *sample, stoker_error *err)
{
    const field_set *fields = &r->table->files.fields;
    const field_input *input = field_input_at(fields, fields->specs[field].first_input);
    const column_source *source = &r->layout->sources[input->spec->first_input];
    const stoker_field *declared = &fields->fields[field];
    leaf_row row;
    bool is_null = true;
    if (source->form != FORM_ABSENT)
        TRY(row_read_source(r, source, source->first_slot, &row, &is_null, err));
    if (is_null)
        return fill_null(r, input, field, sample, err);
    array_view view;
    if (!row_measure_array(r->layout, source, &row, &view))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the lists in column '%s' are not rectangular; `as: text` gives them as JSON",
                    input->name);
    /* Nothing shows the axes inside an empty list. */
    if (view.shape[0] == 0)
        view.ndim = declared->ndim;
    for (int i = 1; i < view.ndim; i++)
        view.shape[i] = view.shape[0] == 0 ? max_i64(declared->shape[i], 0) : view.shape[i];
    void *room;
    TRY(field_reserve_array(fields, field, &view, sample, &room, err));
    const schema_node *leaf = layout_node(r->layout, source_leaf(r->layout, source));
    row.value_count = leaf->type == NODE_NULL ? 0 : row.value_count;
    return sample->cells[field].bytes > 0
               ? store_entries(input, &row, leaf, tensor_axes_of(source_tensor(r->layout, source)),
                               &sample->cells[field], err)
               : STOKER_OK;
}
