/* Parquet's ways of packing integers. Each reads `count` of them, moves `in` past their bytes, and
 * is false if those are too few or malformed. */
#ifndef STOKER_DATASETS_PARQUET_BITS_H
#define STOKER_DATASETS_PARQUET_BITS_H

#include "base/buffer.h"

/* Runs of one repeated number and runs of packed ones, which the format calls RLE. */
bool runs_read_bytes(span *in, int bits, size_t count, uint8_t *out);
bool runs_read_words(span *in, int bits, size_t count, uint32_t *out);

/* BIT_PACKED, which old writers used for levels: no runs, and the highest bit first. */
bool old_bits_read(span *in, int bits, size_t count, uint8_t *out);

/* DELTA_BINARY_PACKED, into integers of `width` bytes, which is 4 or 8. */
bool deltas_read(span *in, size_t width, size_t count, void *out);

#endif
