/* Noticing that jansson ran out of memory. It reports that as a wrong text or a missing member, or
 * drops a character and goes on. */
#ifndef STOKER_BASE_CONFIG_JSON_MEMORY_H
#define STOKER_BASE_CONFIG_JSON_MEMORY_H

#include <jansson.h>

#include "base/buffer.h"

/* Once one of this thread's allocations in jansson has failed between these two, all the others do
 * too, and the second returns false. They nest. */
void json_watch_begin(void);
bool json_watch_end(void);

/* Leaves `*root` NULL, and the cause in `why` unless that is NULL, for a text that is not JSON.
 * False when memory runs out. */
bool json_text_parse(span text, size_t flags, json_t **root, json_error_t *why);

/* `flags` are json_dumps'. False when memory runs out. */
bool json_append(const json_t *json, size_t flags, buffer *out);

#endif
