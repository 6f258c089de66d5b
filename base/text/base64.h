/* Base64, in its standard alphabet. */
#ifndef STOKER_BASE_TEXT_BASE64_H
#define STOKER_BASE_TEXT_BASE64_H

#include "base/buffer.h"

/* Appends the text, with its padding. False when memory runs out. */
bool base64_encode(span bytes, buffer *out);

/* Appends the bytes. Gives STOKER_ERROR_DATA for a text that is not base64, or STOKER_ERROR_MEMORY.
 */
stoker_status base64_decode(span text, buffer *out);

#endif
