/* JSON in data files. */
#ifndef STOKER_DATASETS_JSON_TEXT_H
#define STOKER_DATASETS_JSON_TEXT_H

#include "base/config/json_memory.h"

/* Appends a text as a JSON string. Bytes that are not UTF-8 stay as they are. False when memory
 * runs out. */
bool json_text_append(buffer *out, span text);
bool json_text_append_value(buffer *out, const json_t *item);

/* For JSON that was cut in the middle of a character, as JavaScript and Python write it: writes the
 * escape of U+FFFD over that of each surrogate that lacks its other half. */
void json_replace_lone_surrogates(uint8_t *json, size_t size);

#endif
