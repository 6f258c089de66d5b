/* What the PNG decoders for images and for masks share. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_PNG_READER_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_PNG_READER_H

#include <spng.h>

#include "base/buffer.h"

/* Makes `png` read from `rest`, which must outlive it. Returns libspng's code. */
int png_begin(spng_ctx *png, span *rest, struct spng_ihdr *header);

stoker_status fail_png(int code, stoker_error *err);

#endif
