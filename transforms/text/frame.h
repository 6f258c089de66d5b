/* What goes around a text's ids: a tokenizer's `post_processor`, `truncation` and `padding`. */
#ifndef STOKER_TRANSFORMS_TEXT_FRAME_H
#define STOKER_TRANSFORMS_TEXT_FRAME_H

#include "transforms/text/numbers.h"
#include "transforms/text/tree.h"

/* A zeroed one adds and cuts nothing. */
typedef struct frame {
    numbers opening, closing;
    int64_t max_length; /* of the whole; 0 for no limit */
    bool cuts_left;
    int64_t pad_length, pad_multiple; /* or 0 */
    bool pads_left;
    uint32_t pad_id;
} frame;

/* Free it after a failure too. */
stoker_status frame_read(frame *f, const node *root, stoker_error *err);
void frame_free(frame *f);

uint64_t frame_fingerprint(const frame *f);
int64_t frame_id_limit(const frame *f); /* above the ids that it adds */

/* How many ids there will be for so many of a text's; and writing them. The limit leaves room for
 * the opening and the closing. */
size_t frame_length(const frame *f, size_t count);
void frame_write(const frame *f, const numbers *ids, int64_t *out);

#endif
