/* An array that is written out in a table's cell: "[[1, 2], [3, 4]]", with or without the commas.
 */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_INLINE_ARRAY_H
#define STOKER_DATASETS_RECORDS_FIELDS_INLINE_ARRAY_H

#include "datasets/arrays/array_view.h"
#include "datasets/records/fields/number_text.h"

static inline bool is_inline_array(span text)
{
    return text_starts_with(text, "[") && text_ends_with(text, "]");
}

/* Gives its shape, and as dtype int64 if all are spelt as integers and else float32. False unless
 * it is a rectangular array of numbers with fewer than STOKER_MAX_DIMS axes. */
bool inline_array_measure(span text, array_view *out);

/* Writes the elements of one that was measured; false if one does not fit `dtype`. */
bool inline_array_store(span text, stoker_dtype dtype, void *elements);

#endif
