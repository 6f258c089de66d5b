/* A field's `offset`, `duration` and `end`, which make it a segment of its file. Each names a
 * column that is read as a hidden field of numbers, after those that the dataset declares. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_FIELD_SEGMENTS_H
#define STOKER_DATASETS_RECORDS_FIELDS_FIELD_SEGMENTS_H

#include "base/file_source.h"
#include "datasets/records/record.h"

/* Adds the hidden fields. */
stoker_status field_set_add_bounds(field_set *set, stoker_error *err);

/* Once each `as` is settled. */
stoker_status field_check_bounds(const field_spec *spec, stoker_error *err);

static inline bool field_may_be_segment(const field_spec *spec)
{
    return spec->as == AS_AUDIO || spec->as == AS_VIDEO;
}

static inline bool field_is_segment(const field_spec *spec)
{
    return spec->start_field || spec->stop_field;
}

/* Sets the source's part from a record's values. A failure makes a bad sample. */
stoker_status field_find_segment(const field_set *set, int field, const column_value *values,
                                 file_source *source, stoker_error *err);

#endif
