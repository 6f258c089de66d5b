/* A Hugging Face tokenizer.json, which gives the ids that the `tokenizers` library does. It keeps
 * scratch memory and a cache, so one thread at a time may use it. */
#ifndef STOKER_TRANSFORMS_TEXT_TOKENIZER_H
#define STOKER_TRANSFORMS_TEXT_TOKENIZER_H

#include "transforms/text/frame.h"

typedef struct tokenizer tokenizer;

/* Overwrites `json`, and does not need it afterwards. Errors lack the file's name. */
stoker_status tokenizer_new(tokenizer **out, uint8_t *json, size_t size, stoker_error *err);
void tokenizer_free(tokenizer *t); /* NULL is fine */

/* As the file has it. The caller may change it. */
frame *tokenizer_frame(tokenizer *t);

uint32_t tokenizer_id(const tokenizer *t, span token); /* or NO_ID */
uint32_t tokenizer_id_limit(const tokenizer *t);       /* above the ids of all its tokens */

/* Gives ids for frame_write, which last until the next call. */
stoker_status tokenizer_encode(tokenizer *t, span text, const numbers **ids, stoker_error *err);

#endif
