/* Taking values out of a JSON document. Each is read as the same text in a table's cell would be.
 */
#ifndef STOKER_DATASETS_RECORDS_JSON_CELLS_H
#define STOKER_DATASETS_RECORDS_JSON_CELLS_H

#include "datasets/json_text.h"
#include "datasets/records/fields/field_set.h"

/* As json_text_parse, but it also takes what Python and JavaScript write beyond the standard. */
bool json_cells_parse(span text, buffer *scratch, json_t **root, json_error_t *why);

/* Dots lead into nested objects and lists, unless a key has them itself. NULL if it is absent. */
json_t *json_cells_find(json_t *object, const char *name);

/* For a field of lists, before that: where `objects` is a list, gives the root a key "objects.bbox"
 * with what each item has. `spec` may be NULL. False when memory runs out. */
bool json_cells_gather(json_t *root, const char *name, const field_spec *spec);

/* An empty string is a value as text, and elsewhere an empty cell. `item` may be NULL. */
bool json_cell_is_nothing(const field_input *input, const json_t *item);

/* False when memory runs out. */
bool json_cell_append(buffer *out, const json_t *item);

#endif
