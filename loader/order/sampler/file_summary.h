/* What a state keeps of a dataset's files, so that a refusal can name the one that differs.
 *
 * However many there are, it is a few sums. The files fall into groups by their names, and where
 * only one of a group is new, gone or of another size, the difference of the sums gives it away. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_FILE_SUMMARY_H
#define STOKER_LOADER_ORDER_SAMPLER_FILE_SUMMARY_H

#include <jansson.h>

#include "datasets/dataset_type.h"

/* `list` may be NULL. Gives NULL when memory runs out. */
json_t *file_summary_make(file_lister list, void *user, int64_t samples);

/* Appends to the message how the data differs from a saved summary, which may be NULL. */
void file_summary_explain(const json_t *saved, file_lister list, void *user, int64_t samples,
                          stoker_error *err);

#endif
