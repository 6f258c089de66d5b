#include "datasets/records/fields/field_set.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/records/class_names.h"
#include "datasets/records/fields/field_segments.h"
#include "datasets/records/fields/places.h"
#include "storage/paths/paths.h"

const char *separator_meant(const char *given)
{
    return text_is_among(text_of(given), "tab \\t") ? "\t"
           : text_is_among(text_of(given), "space") ? " "
                                                    : given;
}

static stoker_status read_separator(field_spec *spec, stoker_error *err)
{
    const value *given = value_get(spec->config, "separator");
    if (spec->as != AS_CLASSES || !*spec->separator)
        return FAIL_AT(given, err, "only `as: classes` takes a separator, which cannot be empty");
    if (text_is_among(text_of(spec->separator),
                      "auto comma semicolon colon pipe bar slash newline spaces tabs whitespace"))
        return FAIL_AT(given, err, "write the separator itself, as in \",\", or else tab or space");
    spec->separator = separator_meant(spec->separator);
    return STOKER_OK;
}

static stoker_status read_spec(const value *config, const option *table, field_spec *spec,
                               stoker_error *err)
{
    *spec = (field_spec){.config = config, .as = AS_UNSET};
    if (config->type == VALUE_TEXT || config->type == VALUE_LIST)
        spec->from = config;
    else
        TRY(options_read(table, config, spec, err));
    if (spec->from && spec->from->type == VALUE_MAP)
        return FAIL_AT(spec->from, err, "expected a name");
    TRY(places_read(spec, err));
    if ((spec->lists_classes = spec->as == AS_CLASS_LIST))
        spec->as = AS_CLASSES;
    if (spec->separator)
        TRY(read_separator(spec, err));
    if (spec->classes)
        TRY(class_names_read(spec->classes, &spec->given_names, err));
    spec->class_count = (int64_t)spec->given_names.count;
    return STOKER_OK;
}

stoker_status field_set_read(const value *map, const option *table, field_set *set,
                             stoker_error *err)
{
    if (map->type != VALUE_MAP || map->count == 0)
        return FAIL_AT(map, err, "expected a map from each field's name to where it comes from");
    if (map->count > MAX_FIELDS)
        return FAIL_AT(map, err, "more than the limit of %d fields", MAX_FIELDS);
    for (size_t i = 0; i < map->count; i++)
        TRY(read_spec(map->items[i], table, &set->specs[set->count++], err));
    return STOKER_OK;
}

bool field_needs_probe(const field_spec *spec)
{
    return spec->as == AS_ARRAY && !(spec->dtype && spec->shape) &&
           spec->places.kind != STOKER_KIND_BOXES && !spec->places.points;
}

bool field_set_needs_probe(const field_set *set)
{
    for (int i = 0; i < set->count; i++)
        if (field_needs_probe(&set->specs[i]))
            return true;
    return false;
}

/* The first array decides the dtype and the number of axes; one that differs is a bad sample. */
void array_layout_merge(array_layout *layout, const array_view *view)
{
    if (!layout->dtype) {
        *layout = (array_layout){view->dtype, view->ndim};
        memcpy(layout->shape, view->shape, sizeof layout->shape);
    }
    for (int i = 0; layout->ndim == view->ndim && i < view->ndim; i++)
        if (layout->shape[i] != view->shape[i])
            layout->shape[i] = STOKER_VARIABLE;
}

static stoker_status fail_unprobed(const field_set *set, const field_spec *spec, stoker_error *err)
{
    if (set->probe_failure.status == STOKER_OK)
        return FAIL_AT(spec->config, err,
                       "found no array to tell the field's dtype and shape from; check `from`, or "
                       "give both, as in {dtype: float32, shape: [-1, 80]}");
    error_copy(err, &set->probe_failure);
    value_locate(spec->config, err);
    return set->probe_failure.status;
}

static stoker_status declare_array(const field_spec *spec, stoker_field *field, stoker_error *err)
{
    size_t ndim = spec->shape ? value_list_count(spec->shape) : (size_t)spec->seen.ndim;
    if (ndim >= STOKER_MAX_DIMS)
        return FAIL_AT(spec->config, err, "more than the limit of %d axes", STOKER_MAX_DIMS - 1);
    field->dtype = spec->dtype ? spec->dtype : (stoker_dtype)spec->seen.dtype;
    field->ndim = (int)ndim;
    memcpy(field->shape, spec->seen.shape, ndim * sizeof *field->shape);
    for (size_t i = 0; spec->shape && i < ndim; i++)
        TRY(value_to_int(value_list_at(spec->shape, i), STOKER_VARIABLE, INT32_MAX,
                         &field->shape[i], err));
    return STOKER_OK;
}

static stoker_status declare_classes(const field_spec *spec, stoker_field *field, stoker_error *err)
{
    if (field->class_count == 0)
        return FAIL_AT(spec->config, err, "no row names a class; list them under `classes`");
    if (spec->lists_classes && spec->dtype)
        return FAIL_AT(value_get(spec->config, "dtype"), err, "a list of labels is int64");
    field->dtype = spec->dtype ? spec->dtype : spec->lists_classes ? STOKER_INT64 : STOKER_FLOAT32;
    field->ndim = 1;
    field->shape[0] = spec->lists_classes ? STOKER_VARIABLE : field->class_count;
    return STOKER_OK;
}

static stoker_status check_keys_apply(const field_spec *spec, stoker_error *err)
{
    if (spec->shape && spec->as != AS_ARRAY)
        return FAIL_AT(spec->shape, err, "only an array has a shape");
    if (spec->classes && !field_has_classes(spec) && spec->as != AS_INT && spec->as != AS_ARRAY &&
        !spec->places.kind)
        return FAIL_AT(spec->classes, err,
                       "only `as: class`, `as: classes`, `as: int` and their lists take classes");
    bool is_number = field_is_number(spec) || spec->as == AS_CLASSES;
    if (spec->dtype && spec->as != AS_ARRAY && !(is_number && number_dtype_is_known(spec->dtype)))
        return FAIL_AT(
            value_get(spec->config, "dtype"), err,
            "only arrays take any dtype, and numbers that of a bool, an integer or a float "
            "of 16 bits or more");
    return STOKER_OK;
}

static stoker_status check_default(const field_input *input, stoker_error *err)
{
    const field_spec *spec = input->spec;
    parsed_number n;
    if (input->fallback && field_is_number(spec) &&
        !(number_read(text_of(input->fallback), NUMBER_PLAIN, &n) &&
          number_fits(n, field_number_dtype(spec)) && (spec->as != AS_INT || n.is_whole)))
        return FAIL_AT(spec->fallback, err, "expected a number that the field (%s) can hold",
                       stoker_dtype_name(field_number_dtype(spec)));
    return STOKER_OK;
}

static unsigned flags_for(const field_spec *spec, unsigned image_flags)
{
    if (spec->as == AS_VIDEO)
        return image_flags & STOKER_FIELD_ALLOW_TRUNCATED;
    return spec->as == AS_IMAGE ? image_flags : 0;
}

stoker_status field_set_declare(field_set *set, image_options image, stoker_error *err)
{
    static const stoker_kind kinds[FIELD_USE_COUNT] = {[AS_IMAGE] = STOKER_KIND_ENCODED_IMAGE,
                                                       [AS_AUDIO] = STOKER_KIND_ENCODED_AUDIO,
                                                       [AS_VIDEO] = STOKER_KIND_ENCODED_VIDEO,
                                                       [AS_TEXT] = STOKER_KIND_TEXT,
                                                       [AS_BYTES] = STOKER_KIND_BYTES};
    unsigned image_flags;
    TRY(image_field_flags(image, &image_flags, err));
    for (int i = 0; i < set->first_condition; i++)
        TRY(check_default(field_input_at(set, i), err));
    for (int i = 0; i < set->count; i++) {
        field_spec *spec = &set->specs[i];
        stoker_field *field = &set->fields[i];
        TRY(check_keys_apply(spec, err));
        TRY(field_check_bounds(spec, err));
        if (field_needs_probe(spec) && !spec->seen.dtype && !spec->places.kind)
            return fail_unprobed(set, spec, err);
        *field =
            (stoker_field){.struct_size = sizeof *field,
                           .name = spec->config->key,
                           .dtype = spec->dtype,
                           .kind = kinds[spec->as],
                           .flags = spec->flags | flags_for(spec, image_flags),
                           .class_names = spec->classes ? (const char **)spec->given_names.items
                                                        : spec->found_names,
                           .class_count = spec->class_count};
        if (spec->places.kind)
            TRY(places_declare(set, spec, field, err));
        else if (spec->as == AS_ARRAY)
            TRY(declare_array(spec, field, err));
        else if (spec->as == AS_CLASSES)
            TRY(declare_classes(spec, field, err));
        else if (!field_takes_bytes(spec))
            field->dtype = field_number_dtype(spec);
        if (field_is_vector(spec) && !spec->places.kind)
            field->shape[field->ndim++] = (int64_t)spec->columns.count;
    }
    return STOKER_OK;
}

void field_set_free(field_set *set)
{
    for (int i = 0; i < set->count; i++) {
        text_list_free(&set->specs[i].given_names);
        text_list_free(&set->specs[i].columns);
        buffer_free(&set->specs[i].spelt_default);
        free(set->specs[i].found_names);
    }
    for (int i = set->first_condition; set->conditions && i < field_input_count(set); i++)
        condition_free(&set->conditions[i - set->first_condition]);
    free(set->conditions);
    buffer_free(&set->inputs);
    set->conditions = NULL;
    set->count = set->hidden_count = set->first_condition = 0;
}

uint64_t field_set_hash(const field_set *set, uint64_t seed)
{
    for (int i = 0; i < set->count; i++) {
        const field_spec *spec = &set->specs[i];
        seed = hash_text(hash_text(seed, spec->config->key), spec->from ? spec->from->text : NULL);
        seed = derive_seed(seed, (uint64_t)spec->as);
        for (size_t j = 0; j < spec->given_names.count; j++)
            seed = hash_text(seed, spec->given_names.items[j]);
        if (spec->separator)
            seed = hash_text(seed, spec->separator);
        if (field_is_vector(spec))
            seed = hash_value(derive_seed(seed, spec->dtype), spec->from);
        if (spec->lists_classes || spec->places.kind)
            seed = derive_seed(seed, 2 * spec->places.kind + field_needs_probe(spec));
        seed = hash_value(seed, spec->fallback);
    }
    for (int i = set->first_condition; i < field_input_count(set); i++)
        seed = hash_value(seed, field_input_at(set, i)->written);
    return seed;
}
