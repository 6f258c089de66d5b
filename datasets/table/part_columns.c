#include "datasets/table/part_columns.h"

#include "base/sizes.h"

static const field_spec *field_with_parts(const field_set *fields)
{
    for (int i = 0; i < fields->count; i++)
        if (fields->specs[i].as == AS_AUDIO || fields->specs[i].as == AS_BYTES)
            return &fields->specs[i];
    return NULL;
}

bool seeks_part_columns(const text_table *t)
{
    return !t->input->has_warned_of_parts && field_with_parts(t->fields);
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
    t->input->has_warned_of_parts = true;
    return format_warn(t->input,
                       "%s: no field reads the column '%.*s', and field '%s' gives each row its "
                       "whole file. If a row stands for a part of one, cut the files first, or "
                       "read that column as a field and cut them yourself",
                       t->input->name, SHOWN(column), field_with_parts(t->fields)->config->key);
}
