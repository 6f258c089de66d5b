/* Our own decoder for the common kinds of JPEG. It gives libjpeg-turbo's pixels, faster. It judges
 * no file: at anything unusual it stops, and libjpeg decodes the rest or names the fault. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_OWN_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_OWN_H

#include "transforms/image/codecs/decoder.h"

/* A stand-in for jpeg_decoder, which it needs. NULL where the plain kernels are in use. */
const image_decoder *own_jpeg_decoder(void);

/* Our share of its work: gives `sink` rows of `part` from the top, and returns how many. Only for
 * use where own_jpeg_decoder is not NULL. */
int64_t own_jpeg_decode(const image_file *file, region part, buffer *scratch, row_sink *sink);

#endif
