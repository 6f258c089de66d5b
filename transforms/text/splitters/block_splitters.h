/* Splitters that decide on 64 bytes at a time. Each takes a text with its slack, which is not
 * empty, and returns false when memory runs out. `out` arrives empty. */
#ifndef STOKER_TRANSFORMS_TEXT_SPLITTERS_BLOCK_SPLITTERS_H
#define STOKER_TRANSFORMS_TEXT_SPLITTERS_BLOCK_SPLITTERS_H

#include "transforms/text/numbers.h"

typedef bool splitter(span text, cuts *out);

/* The matches of these models' patterns. SmolLM's is GPT-2's, after each digit is set apart. */
splitter split_as_gpt2, split_as_smollm, split_as_llama3, split_as_qwen;

/* Both drop white space, and the second sets each punctuation mark apart. */
splitter split_at_space, split_as_bert;

bool split_before_marks(span text, span mark, cuts *out);

/* Cuts where words are likely to end, unless `joins` is true at 256 * the byte before + the byte
 * after. */
bool split_unjoined(span text, const bool *joins, cuts *out);

#endif
