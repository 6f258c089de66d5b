/* Filling one field of a sample. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/npy.h"
#include "datasets/index/varint.h"
#include "datasets/records/fields/field_set.h"
#include "datasets/records/fields/inline_array.h"
#include "datasets/records/fields/places.h"

stoker_status field_reserve_array(const field_set *set, int field, const array_view *view,
                                  stoker_sample *sample, void **room, stoker_error *err)
{
    if (set->specs[field].places.kind)
        return places_reserve(set, field, view, sample, room, err);
    const stoker_field *declared = &set->fields[field];
    bool fits = view->ndim == declared->ndim;
    for (int i = 0; fits && i < view->ndim; i++)
        fits = declared->shape[i] == STOKER_VARIABLE || declared->shape[i] == view->shape[i];
    if (!fits)
        return FAIL(
            err, STOKER_ERROR_DATA,
            "the array's shape is %s, and that of field '%s' is %s; if an axis varies, give "
            "the field a `shape` with -1 there",
            format_shape(view->shape, view->ndim).text, declared->name,
            format_shape(declared->shape, declared->ndim).text);
    *room = stoker_sample_reserve_shape(sample, field, view->shape);
    return *room ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status fail_number(const stoker_field *declared, span text, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "'%.*s' is not a number that field '%s' (%s) can hold",
                SHOWN(text_trimmed(text)), declared->name, stoker_dtype_name(declared->dtype));
}

stoker_status field_put_number(const field_set *set, int field, parsed_number n,
                               stoker_sample *sample, stoker_error *err)
{
    const stoker_field *declared = &set->fields[field];
    if (number_fits(n, declared->dtype)) {
        number_store(n, declared->dtype, stoker_sample_data(sample, field), 0);
        return STOKER_OK;
    }
    char text[32];
    if (n.is_whole)
        snprintf(text, sizeof text, "%" PRId64, n.integer);
    else
        snprintf(text, sizeof text, "%.15g", n.real);
    return fail_number(declared, text_of(text), err);
}

static stoker_status put_spelt_number(const field_set *set, int field, span text,
                                      stoker_sample *sample, stoker_error *err)
{
    parsed_number n;
    return number_read(text, NUMBER_PLAIN, &n) && number_fits(n, set->fields[field].dtype)
               ? field_put_number(set, field, n, sample, err)
               : fail_number(&set->fields[field], text, err);
}

static stoker_status put_npy(const field_set *set, int field, span content, stoker_sample *sample,
                             stoker_error *err)
{
    const stoker_field *declared = &set->fields[field];
    array_view view;
    TRY(npy_parse(content, &view, err));
    if (view.dtype != declared->dtype)
        return FAIL(err, STOKER_ERROR_DATA, "the array holds %s, and field '%s' holds %s",
                    stoker_dtype_name(view.dtype), declared->name,
                    stoker_dtype_name(declared->dtype));
    void *room;
    TRY(field_reserve_array(set, field, &view, sample, &room, err));
    array_view_copy(&view, room);
    return STOKER_OK;
}

stoker_status field_put_file(const field_set *set, int field, span content, stoker_sample *sample,
                             stoker_error *err)
{
    if (set->specs[field].as == AS_ARRAY)
        return put_npy(set, field, content, sample, err);
    if (!field_takes_bytes(&set->specs[field]))
        return put_spelt_number(set, field, text_without_mark(content), sample, err);
    void *room = stoker_sample_reserve(sample, field, (int64_t)content.size);
    if (room && content.size > 0)
        memcpy(room, content.data, content.size);
    return room ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status field_put_inline_array(const field_set *set, int field, span text,
                                     stoker_sample *sample, stoker_error *err)
{
    const stoker_field *declared = &set->fields[field];
    array_view view;
    if (!inline_array_measure(text, &view))
        return FAIL_RECORD(err);
    for (; view.shape[0] == 0 && view.ndim < declared->ndim; view.ndim++)
        view.shape[view.ndim] = max_i64(declared->shape[view.ndim], 0);
    void *room;
    TRY(field_reserve_array(set, field, &view, sample, &room, err));
    if (!inline_array_store(text, declared->dtype, room))
        return FAIL(err, STOKER_ERROR_DATA, "the array does not fit field '%s' (%s)",
                    declared->name, stoker_dtype_name(declared->dtype));
    return STOKER_OK;
}

static bool take_label(const field_spec *spec, span *numbers, int64_t *label)
{
    if (!varint_read(numbers, label) || (uint64_t)*label >= (uint64_t)spec->class_count)
        return false;
    *label = spec->found ? spec->found[*label].label : *label;
    return (uint64_t)*label < (uint64_t)spec->class_count;
}

static bool put_class_list(const field_spec *spec, int field, span numbers, stoker_sample *sample)
{
    int64_t count = 0;
    for (span rest = numbers; rest.size > 0; count++)
        if (!take_label(spec, &rest, &(int64_t){0}))
            return false;
    int64_t *labels = stoker_sample_reserve(sample, field, count);
    for (int64_t i = 0; labels && i < count; i++)
        take_label(spec, &numbers, &labels[i]);
    return labels != NULL;
}

bool field_put_classes(const field_set *set, int field, span numbers, stoker_sample *sample)
{
    const field_spec *spec = &set->specs[field];
    if (spec->lists_classes)
        return put_class_list(spec, field, numbers, sample);
    void *data = stoker_sample_data(sample, field);
    if (spec->as == AS_CLASS)
        return take_label(spec, &numbers, data);
    stoker_dtype dtype = set->fields[field].dtype;
    memset(data, 0, (size_t)spec->class_count * stoker_dtype_size(dtype));
    for (int64_t label; numbers.size > 0;) {
        if (!take_label(spec, &numbers, &label))
            return false;
        number_store(number_of_integer(1), dtype, data, (size_t)label);
    }
    return true;
}
