/* Reaching the bytes of Arrow buffers. A worker finds those of a plain local file in its mapping.
 * All others come through the page cache: whole if they are compressed, and otherwise in small
 * pieces. */
#ifndef STOKER_DATASETS_ARROW_ARROW_BYTES_H
#define STOKER_DATASETS_ARROW_ARROW_BYTES_H

#include "datasets/arrow/arrow_place.h"
#include "datasets/columns/page_cache.h"
#include "storage/mapped_file.h"
#include "storage/streams/codec.h"

typedef struct arrow_bytes {
    reader_setup setup;
    int64_t trust;
    mapped_file *maps; /* one for each file */
    int mapped_count;
    page_user *pages;
    unpacker unpacker;
    buffer packed;

    const chunk_address *chunk; /* in hand */
    int last_slot;              /* so as to look at the clock about once for a row */
    const uint8_t *mapping;     /* of its file; or NULL */
} arrow_bytes;

/* `b` starts zeroed. False when memory runs out. Free it in any case. */
bool arrow_bytes_init(arrow_bytes *b, const reader_setup *setup);
void arrow_bytes_free(arrow_bytes *b);

stoker_status arrow_bytes_turn_to(arrow_bytes *b, const chunk_address *chunk, stoker_error *err);

static inline bool arrow_bytes_are_mapped(const arrow_bytes *b, const arrow_array *a)
{
    return b->mapping && a->codec == CODEC_NONE;
}

/* Gives `size` bytes from `start` in one of the array's buffers: where they are mapped, or else in
 * a copy at the end of `copies`. */
stoker_status arrow_bytes_get(arrow_bytes *b, const arrow_array *a, arrow_buffer which,
                              int64_t start, int64_t size, buffer *copies, const uint8_t **out,
                              stoker_error *err);

#define FAIL_ARRAY(err) FAIL(err, STOKER_ERROR_DATA, "an offset or a length is damaged")

#endif
