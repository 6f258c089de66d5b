/* An image whose size is known and whose pixels are fetched on demand: a file, told by its content
 * and turned upright if asked, or pixels in memory. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_IMAGE_INPUT_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_IMAGE_INPUT_H

#include "base/tally.h"
#include "transforms/image/cache/caches.h"
#include "transforms/image/codecs/decoder.h"

/* Each pointer may be NULL. */
typedef struct decode_options {
    const image_decoder *jpeg; /* stands in for jpeg_decoder */
    image_caches *caches;
    tally *tally;
    bool may_reduce;
} decode_options;

typedef struct image_input {
    extent size;
    int channels;
    const image_decoder *decoder; /* NULL for pixels in memory */
    decode_options options;
    image_file file;
    pixel_shortcut *shortcut; /* to set once the file's pixels are cached; optional */
    picture pixels;
    bool lacks_slack; /* `pixels` are a dataset's, with no ROW_SLACK after them */
} image_input;

typedef struct input_scratch {
    buffer decoded, unturned;
} input_scratch;

/* The bytes or pixels must outlive `input`. `flags` are a stoker_field's. `options` may be
 * NULL. */
stoker_status image_input_from_file(image_input *input, span bytes, unsigned flags,
                                    const decode_options *options, stoker_error *err);
image_input image_input_from_picture(picture pixels);

/* Whether the file's format allows an orientation after the pixels, which its start cannot show. */
bool image_input_may_turn_later(const image_input *input);

/* Has the file decoded with both sides halved so often, at most `file.most_halvings` times. A new
 * pixel stands for a square of the old ones. Returns how far the first square reaches out of the
 * image's left and top, as it does where an orientation has mirrored a side that was rounded up. */
extent image_input_reduce(image_input *input, int halvings);

/* `part` must lie inside the image, and not be empty. */
stoker_status image_input_read(const image_input *input, region part, input_scratch *scratch,
                               row_sink *sink, stoker_error *err);

/* Appends a line on the formats that this build decodes. */
bool image_describe_formats(buffer *out);

#endif
