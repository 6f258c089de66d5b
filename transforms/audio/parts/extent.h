/* How far the samples reach in formats whose header states their size, and that mark no end. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_EXTENT_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_EXTENT_H

#include "base/buffer.h"

/* Whether `size` bytes from `start` are what a writer states before it knows: none, or about 2 GiB,
 * 4 GiB or 2^63 that are not there. */
bool size_is_unknown(span file, size_t start, uint64_t size);

/* Fails if the file lacks some of the stated bytes. */
stoker_status check_stated_size(span file, uint64_t start, uint64_t size, stoker_error *err);

/* The first offset from `start` on with a header like the file's own, or the file's size.
 * It has the same first four bytes, and the same three at `mark_at`. */
size_t find_next_header(span file, size_t start, size_t mark_at);

/* Where samples from `start` on end, if there is only room for them and tags before `limit`. */
size_t end_before_tags(span file, size_t start, size_t limit);

#endif
