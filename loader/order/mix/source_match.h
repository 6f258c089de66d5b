/* Which of a saved state's sources each source of a mix is. */
#ifndef STOKER_LOADER_ORDER_MIX_SOURCE_MATCH_H
#define STOKER_LOADER_ORDER_MIX_SOURCE_MATCH_H

#include <jansson.h>

#include "datasets/dataset_type.h"

/* The keys by which a source is known again; NULL when memory runs out. */
json_t *source_identity(const mix_part *part);

/* Sets each part's number in the list `saved`, or -1 for a new one. Names count first, and then
 * data. Fails where a source's data seems to have changed, rather than start it anew. */
stoker_status sources_match(const dataset_extras *mix, const json_t *saved, int *matches,
                            stoker_error *err);

/* The saved sources that match none, marked as removed; NULL when memory runs out. */
json_t *sources_left_over(const dataset_extras *mix, const json_t *saved, const int *matches);

/* Notes each source that has come or gone. */
void sources_log_changes(const dataset_extras *mix, const json_t *saved, const int *matches,
                         const stoker_hooks *hooks);

#endif
