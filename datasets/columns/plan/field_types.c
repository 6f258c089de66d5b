/* Settling what each field is read as, from its column in every layout. */
#include <stdlib.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/kind.h"
#include "datasets/columns/plan/column_plan.h"

#define BIT(form) (1U << FORM_##form)
#define FILE_FORMS (BIT(TEXT) | BIT(BYTES) | BIT(FILE))

/* What each use can be read from. Anything can be written as JSON, and so be text. */
static const unsigned readable[] = {
    [AS_IMAGE] = FILE_FORMS,
    [AS_AUDIO] = FILE_FORMS,
    [AS_VIDEO] = FILE_FORMS,
    [AS_BYTES] = FILE_FORMS,
    [AS_TEXT] = ~0U,
    [AS_ARRAY] = FILE_FORMS | BIT(ARRAY),
    [AS_INT] = BIT(NUMBER) | BIT(TEXT),
    [AS_FLOAT] = BIT(NUMBER) | BIT(TEXT),
    [AS_CLASS] = BIT(NUMBER) | BIT(TEXT) | BIT(BYTES),
    [AS_CLASSES] = BIT(TEXT) | BIT(BYTES) | BIT(ARRAY) | BIT(NESTED),
};

/* An input in one layout. */
typedef struct bound_input {
    const field_input *input;
    const file_layout *layout;
    const column_source *source;
    const schema_node *leaf;
    const json_t *names;
} bound_input;

static bound_input bound_at(const column_plan *plan, int layout_number, int input)
{
    const file_layout *layout = plan_layout(plan, layout_number);
    const column_source *source = &layout->sources[input];
    int leaf = source_leaf(layout, source);
    return (bound_input){field_input_at(plan->fields, input), layout, source,
                         layout_node(layout, leaf),
                         source->slot_count == 1 ? layout->features[leaf].names : NULL};
}

/* A writer that saw only nulls, or only empty lists, could not give the column a type. */
static bool has_type(bound_input b)
{
    return b.source->form != FORM_ABSENT && (b.source->slot_count > 1 || b.leaf->type != NODE_NULL);
}

/* A file that another program rewrote may have lost its features. */
static int how_much_it_tells(bound_input b)
{
    if (!has_type(b))
        return b.source->form != FORM_ABSENT;
    return 2 + (b.names || b.layout->features[b.source->node].meaning != MEANS_ITSELF);
}

/* The first layout in which the column has a feature; or else a type; or else is there at all. */
static bound_input first_typed(const column_plan *plan, int input)
{
    bound_input found = bound_at(plan, 0, input);
    for (int i = 1; i < plan_layout_count(plan); i++)
        if (how_much_it_tells(bound_at(plan, i, input)) > how_much_it_tells(found))
            found = bound_at(plan, i, input);
    return found;
}

static field_use natural_use(const field_spec *spec, bound_input b)
{
    node_meaning meaning = b.layout->features[b.source->node].meaning;
    switch (b.source->form) {
    case FORM_NUMBER:
        return b.leaf->dtype >= STOKER_FLOAT16 || spec->dtype >= STOKER_FLOAT16 ? AS_FLOAT : AS_INT;
    case FORM_TEXT:
    case FORM_BYTES:
    case FORM_FILE:
        return meaning == MEANS_IMAGE        ? AS_IMAGE
               : meaning == MEANS_AUDIO      ? AS_AUDIO
               : meaning == MEANS_VIDEO      ? AS_VIDEO
               : spec->classes               ? AS_CLASS
               : b.source->form == FORM_TEXT ? AS_TEXT
                                             : AS_BYTES;
    case FORM_ARRAY:
        return spec->classes                                                 ? AS_CLASSES
               : b.leaf->list_depth - b.source->pick_count < STOKER_MAX_DIMS ? AS_ARRAY
                                                                             : AS_TEXT;
    default:
        return spec->classes ? AS_CLASSES : AS_TEXT;
    }
}

static stoker_status fail_unlike(bound_input a, bound_input b, const char *what, stoker_error *err)
{
    return FAIL_AT(a.input->written, err, "column '%s' has other %s in %s than in %s",
                   a.input->name, what, b.layout->path, a.layout->path);
}

static bool have_same_shape(bound_input a, bound_input b)
{
    tensor_axes x = tensor_axes_of(source_tensor(a.layout, a.source));
    tensor_axes y = tensor_axes_of(source_tensor(b.layout, b.source));
    bool is_same = x.count == y.count;
    for (int i = 0; is_same && i < x.count; i++)
        is_same = x.stored[x.order[i]] == y.stored[y.order[i]];
    return is_same;
}

static stoker_status check_layouts(const column_plan *plan, int input, stoker_error *err)
{
    bound_input first = first_typed(plan, input);
    const field_spec *spec = first.input->spec;
    if (first.source->form == FORM_ABSENT)
        return source_find(first.layout, first.input, true, &(column_source){0}, err);
    for (int i = 0; i < plan_layout_count(plan); i++) {
        bound_input b = bound_at(plan, i, input);
        if (!has_type(b))
            continue;
        if (field_is_inferred(spec) && b.source->form != first.source->form)
            return FAIL_AT(first.input->written, err, "column '%s' holds %s in %s, and %s in %s",
                           first.input->name, form_name(first.source->form), first.layout->path,
                           form_name(b.source->form), b.layout->path);
        if (!(readable[spec->as] & 1U << b.source->form))
            return FAIL_AT(spec->config, err,
                           "column '%s' of %s holds %s, which this field cannot be read from; "
                           "change its `as` or its `from`",
                           first.input->name, b.layout->path, form_name(b.source->form));
        const char *unlike = meaning_that_differs(first.layout, b.layout, input);
        if (unlike)
            return fail_unlike(first, b, unlike, err);
        if (spec->as == AS_ARRAY && !have_same_shape(first, b))
            return fail_unlike(first, b, "shapes of tensors", err);
    }
    return STOKER_OK;
}

/* Not float64 for a uint64 beside another integer, since that would round ids and hashes. */
static stoker_dtype dtype_for_both(stoker_dtype a, stoker_dtype b)
{
    if (dtype_fits_int64(a) && dtype_fits_int64(b))
        return STOKER_INT64;
    return (a == STOKER_UINT64 && dtype_fits_int64(b)) ||
                   (b == STOKER_UINT64 && dtype_fits_int64(a))
               ? STOKER_UINT64
               : STOKER_FLOAT64;
}

/* A dtype that holds the column's numbers in every layout. */
static stoker_dtype common_dtype(const column_plan *plan, int input)
{
    stoker_dtype dtype = first_typed(plan, input).leaf->dtype;
    for (int i = 0; i < plan_layout_count(plan); i++) {
        bound_input b = bound_at(plan, i, input);
        stoker_dtype other = has_type(b) ? (stoker_dtype)b.leaf->dtype : dtype;
        if (other != dtype)
            dtype = dtype_for_both(dtype, other);
    }
    return dtype;
}

/* The numbers of a file that has lost its features stand for the same classes. */
static void lend_class_names(const column_plan *plan, int input, const json_t *names)
{
    for (int i = 0; names && i < plan_layout_count(plan); i++) {
        bound_input b = bound_at(plan, i, input);
        if (b.source->slot_count == 1 && b.leaf->type == NODE_NUMBER)
            b.layout->features[source_leaf(b.layout, b.source)].names = names;
    }
}

static stoker_status take_class_names(field_spec *spec, const json_t *names, stoker_error *err)
{
    if (!(spec->found_names = calloc(json_array_size(names), sizeof *spec->found_names)))
        return FAIL_MEMORY(err);
    for (; (size_t)spec->class_count < json_array_size(names); spec->class_count++)
        spec->found_names[spec->class_count] =
            json_string_value(json_array_get(names, (size_t)spec->class_count));
    return STOKER_OK;
}

/* The length that a list has by its type in every layout; or else STOKER_VARIABLE. */
static int64_t fixed_length(const column_plan *plan, int input, int axis)
{
    int64_t length = 0;
    for (int i = 0; i < plan_layout_count(plan); i++) {
        bound_input b = bound_at(plan, i, input);
        int64_t own = 0;
        for (int n = b.leaf->parent; n >= b.source->top && n > 0;
             n = layout_node(b.layout, n)->parent) {
            const schema_node *list = layout_node(b.layout, n);
            if (list->type == NODE_LIST && list->list_depth - b.source->pick_count == axis)
                own = list->fixed_size ? list->fixed_size : b.layout->features[n].length;
        }
        if (own == 0 || (i > 0 && own != length))
            return STOKER_VARIABLE;
        length = own;
    }
    return length;
}

static stoker_status settle_array(const column_plan *plan, field_spec *spec, bound_input b,
                                  stoker_error *err)
{
    tensor_axes tensor = tensor_axes_of(source_tensor(b.layout, b.source));
    int lists = b.leaf->list_depth - b.source->pick_count - (tensor.count > 0);
    int ndim = lists + tensor.count;
    if (ndim >= STOKER_MAX_DIMS || (spec->shape && value_list_count(spec->shape) != (size_t)ndim))
        return FAIL_AT(spec->config, err, "column '%s' has %d axes, and the field %s",
                       b.input->name, ndim,
                       ndim >= STOKER_MAX_DIMS ? "can have at most 7" : "another `shape`");
    if (spec->dtype && !number_dtype_is_known(spec->dtype))
        return FAIL_AT(spec->config, err, "lists of numbers cannot be read as %s",
                       stoker_dtype_name(spec->dtype));
    spec->seen = (array_layout){common_dtype(plan, spec->first_input), ndim};
    for (int axis = 0; axis < ndim; axis++)
        spec->seen.shape[axis] = axis < lists ? fixed_length(plan, spec->first_input, axis)
                                              : tensor.stored[tensor.order[axis - lists]];
    return STOKER_OK;
}

/* Hugging Face turns an image as its EXIF says and gives it a mode, and resamples a sound. */
static unsigned flags_of_feature(const column_plan *plan, const field_spec *spec, node_feature f)
{
    if (spec->as == AS_IMAGE && f.meaning == MEANS_IMAGE)
        return (value_get(plan->request->config, "exif") ? 0 : STOKER_FIELD_APPLY_EXIF) |
               (f.mode && strcmp(f.mode, "L") == 0 ? FIELD_IS_GREY : 0);
    return spec->as == AS_AUDIO && f.rate <= 1000000 ? FIELD_RESAMPLED(f.rate) : 0;
}

/* A ClassLabel's default may be a name, as its value in `where` may. */
static bool number_the_default(field_spec *spec, bound_input b)
{
    const char *name = b.input->fallback;
    parsed_number unused;
    if (!name || (!spec->fallback->quoted && number_read(text_of(name), NUMBER_PLAIN, &unused)))
        return true;
    for (size_t i = 0; i < json_array_size(b.names); i++) {
        if (strcmp(json_string_value(json_array_get(b.names, i)), name) != 0)
            continue;
        spec->spelt_default.size = 0;
        bool ok = buffer_printf(&spec->spelt_default, "%zu", i);
        ((field_input *)b.input)->fallback = (const char *)spec->spelt_default.data;
        return ok;
    }
    return true;
}

static stoker_status settle_field(const column_plan *plan, field_spec *spec, stoker_error *err)
{
    bound_input b = first_typed(plan, spec->first_input);
    if (b.source->form == FORM_ARRAY && field_is_number(spec)) {
        spec->dtype = field_number_dtype(spec);
        spec->as = AS_ARRAY;
    }
    bool is_unset = spec->as == AS_UNSET;
    spec->as = is_unset ? (int)natural_use(spec, b) : spec->as;
    /* A ClassLabel's numbers are its labels already. */
    if (b.names && spec->as == AS_CLASS && !spec->classes)
        spec->as = AS_INT;
    else if (b.names && spec->as == AS_INT && spec->classes && is_unset)
        spec->as = AS_CLASS;
    TRY(check_layouts(plan, spec->first_input, err));
    lend_class_names(plan, spec->first_input, b.names);
    spec->flags = flags_of_feature(plan, spec, b.layout->features[b.source->node]);
    if (spec->as == AS_ARRAY && b.source->form == FORM_ARRAY)
        TRY(settle_array(plan, spec, b, err));
    if (is_unset && field_is_number(spec) && !spec->dtype) {
        spec->dtype = common_dtype(plan, spec->first_input);
        spec->as = spec->dtype >= STOKER_FLOAT16 ? AS_FLOAT : AS_INT;
    }
    if (spec->as == AS_INT && !spec->classes && !number_the_default(spec, b))
        return FAIL_MEMORY(err);
    bool keeps_labels = spec->as == AS_INT || spec->as == AS_ARRAY || spec->as == AS_CLASSES;
    return b.names && keeps_labels && !spec->classes ? take_class_names(spec, b.names, err)
                                                     : STOKER_OK;
}

stoker_status column_plan_settle(column_plan *plan, stoker_error *err)
{
    TRY(column_plan_drop_lookalikes(plan, err));
    for (int i = 0; i < plan->fields->count; i++) {
        field_spec *spec = &plan->fields->specs[i];
        if (!field_is_vector(spec))
            TRY(settle_field(plan, spec, err));
        for (size_t j = 0; j < spec->columns.count; j++)
            TRY(check_layouts(plan, spec->first_input + (int)j, err));
    }
    return STOKER_OK;
}
