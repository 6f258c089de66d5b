/* JSON that was cut in the middle of a character, as JavaScript and Python write it. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_JSON_ESCAPES_H
#define STOKER_DATASETS_RECORDS_FIELDS_JSON_ESCAPES_H

#include "base/buffer.h"

/* Writes the escape of U+FFFD over that of each surrogate that lacks its other half. */
void json_replace_lone_surrogates(uint8_t *json, size_t size);

#endif
