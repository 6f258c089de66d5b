/* Which series of scans our decoder takes (ITU-T T.81, G.1.1.1). */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PROGRESSION_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PROGRESSION_H

#include "transforms/image/codecs/jpeg/header.h"

/* Whether they give every bit of every coefficient once, from the top. Where some are left out,
 * libjpeg estimates them. */
bool is_sound_progression(const jpeg_header *header);

#endif
