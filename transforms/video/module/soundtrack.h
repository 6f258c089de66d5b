/* Decoding the sound in a container, or a part of it. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_SOUNDTRACK_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_SOUNDTRACK_H

#include "transforms/video/module.h"

/* As ffmpeg_decode_sound. */
stoker_status read_soundtrack(file_source *file, sound *out, stoker_error *err);

#endif
