#include "datasets/records/fields/field_segments.h"

#include <math.h>

#include "base/error.h"

#define MAX_SECONDS 1e9

static stoker_status add_bound(field_set *set, const value *column, int *field, stoker_error *err)
{
    if (!column || column->type == VALUE_NULL)
        return STOKER_OK;
    parsed_number n;
    if (column->type != VALUE_TEXT ||
        (!column->quoted && number_read(text_of(column->text), NUMBER_PLAIN, &n) &&
         !n.spelt_as_integer))
        return FAIL_AT(column, err, "expected the name of a column, which holds seconds");
    if (set->count == MAX_FIELDS)
        return FAIL_AT(column, err, "more than the limit of %d fields", MAX_FIELDS);
    *field = set->count++;
    set->hidden_count++;
    set->specs[*field] = (field_spec){column, column, AS_FLOAT, STOKER_FLOAT64, .is_bound = true};
    return STOKER_OK;
}

stoker_status field_set_add_bounds(field_set *set, stoker_error *err)
{
    for (field_spec *spec = set->specs, *last = spec + set->count; spec < last; spec++) {
        TRY(add_bound(set, spec->offset, &spec->start_field, err));
        TRY(add_bound(set, spec->duration, &spec->stop_field, err));
        if (spec->stop_field && value_get(spec->config, "end"))
            return FAIL_AT(spec->end, err, "give either `duration` or `end`");
        TRY(add_bound(set, spec->end, &spec->stop_field, err));
    }
    return STOKER_OK;
}

stoker_status field_check_bounds(const field_spec *spec, stoker_error *err)
{
    if (field_is_segment(spec) && !field_may_be_segment(spec))
        return FAIL_AT(spec->config, err,
                       "only `as: audio` and `as: video` take `offset`, `duration` and `end`");
    return STOKER_OK;
}

/* NaN where the row or the field has none. */
static stoker_status read_bound(const field_set *set, int field, const column_value *values,
                                double *seconds, stoker_error *err)
{
    *seconds = NAN;
    if (!field)
        return STOKER_OK;
    if (!holds_number(&values[field]))
        return FAIL_RECORD(err);
    *seconds = number_of_value(&values[field]).real;
    if (*seconds < 0 || *seconds > MAX_SECONDS)
        return FAIL(err, STOKER_ERROR_DATA, "%.15g in column '%s' is no time in seconds", *seconds,
                    column_name(&set->specs[field]));
    return STOKER_OK;
}

stoker_status field_find_segment(const field_set *set, int field, const column_value *values,
                                 file_source *source, stoker_error *err)
{
    const field_spec *spec = &set->specs[field];
    double start, stop;
    TRY(read_bound(set, spec->start_field, values, &start, err));
    TRY(read_bound(set, spec->stop_field, values, &stop, err));
    source->offset = isnan(start) ? 0 : start;
    source->duration = INFINITY;
    if (isnan(stop))
        return STOKER_OK;
    const field_spec *bound = &set->specs[spec->stop_field];
    source->duration = bound->config == spec->end ? stop - source->offset : stop;
    if (source->duration <= 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "%.15g in column '%s' leaves nothing of the segment from %.15g s; an empty "
                    "cell stands for the rest of the file",
                    stop, column_name(bound), source->offset);
    return STOKER_OK;
}
