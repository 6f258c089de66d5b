/* The quick way to a PNG's rows: libdeflate inflates its stream in one piece, and the filters are
 * undone only as far down and as far right as the wanted part. It takes only a file whose checksums
 * all hold. Any other is left to libspng, which thus decides about every damaged or odd one. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_WHOLE_STREAM_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_WHOLE_STREAM_H

#include "transforms/image/codecs/png/canvas.h"

/* The one checksum of the pixels comes after the last row, so the first reading of a file inflates
 * all of it. If that is sound, this many seek points keep the checksum at even steps along the
 * stream, and later readings stop at the first of those below their part. */
enum { PNG_CHECKPOINTS = 32 };

/* The room that it needs: 0 for an image that is too large to hold, and without libdeflate. */
size_t png_whole_stream_room(const image_file *file, const png_layout *layout);

/* Gives the canvas all that it wants; or nothing, and false. */
bool png_whole_stream_read(const image_file *file, png_canvas *canvas, uint8_t *room);

#endif
