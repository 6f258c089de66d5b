#include "datasets/table/part_columns.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "datasets/records/fields/field_segments.h"

/* One that has both its bounds is in doubt only once a row has lacked the key of its offset. */
static const field_spec *field_with_parts(const text_table *t)
{
    const field_set *fields = t->fields;
    for (const field_spec *spec = fields->specs; spec < fields->specs + fields->count; spec++) {
        bool is_settled = spec->start_field && spec->stop_field && !t->input->has_lacked_offset;
        if (spec->as == AS_BYTES || (field_may_be_segment(spec) && !is_settled))
            return spec;
    }
    return NULL;
}

bool seeks_part_columns(const text_table *t)
{
    return !t->input->has_warned_of_parts && field_with_parts(t);
}

/* Not `duration`, which manifests of whole files have too. */
static bool is_bound(span word)
{
    static const char *const bounds[] = {"offset", "onset", "start", "begin", "end", "stop"};
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (text_starts_with(word, bounds[i]) &&
            (word.size == strlen(bounds[i]) ||
             text_is_among(text_from(word, strlen(bounds[i])),
                           "s ms sec secs seconds time frame sample")))
            return true;
    return text_is_among(word, "tstart tend tmin tmax");
}

bool marks_a_part(span column)
{
    bool marks = false;
    for (span word; (word = text_take_word(&column)).size > 0;) {
        if (text_is_among(word, "date year"))
            return false;
        marks |= is_bound(word);
    }
    return marks;
}

bool warn_of_part_column(text_table *t, span column)
{
    const field_spec *spec = field_with_parts(t);
    t->input->has_warned_of_parts = true;
    return format_warn(t->input,
                       "%s: no field reads the column '%.*s', and field '%s' gives each row its "
                       "%s. If a row stands for a part of one, %s",
                       t->input->name, SHOWN(column), spec->config->key,
                       spec->stop_field ? "file from the start" : "whole file",
                       spec->as == AS_BYTES
                           ? "read that column as a field, and cut the file yourself"
                           : "give the field its `offset`, and its `duration` or `end`");
}

bool warn_of_missing_bound(text_table *t, const field_input *input)
{
    if (!input->spec || !input->spec->is_bound)
        return true;
    bool is_offset = strcmp(input->spec->config->key, "offset") == 0;
    t->input->has_lacked_offset |= is_offset;
    if (is_offset || t->input->has_warned_of_bounds)
        return true;
    t->input->has_warned_of_bounds = true;
    return format_warn(t->input,
                       "%s:%" PRId64 ": there is no key '%s' for `%s`, so this row, and any like "
                       "it, lasts to the end of its file",
                       t->input->name, t->lines.number, input->name, input->spec->config->key);
}
