/* Decoded frames as RGB, with the very values that swscale gives for a whole frame. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_PIXELS_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_PIXELS_H

#include <libavformat/avformat.h>

#include "transforms/video/module.h"

typedef struct conversion {
    int width, height, format, matrix, range;
} conversion;

/* It starts zeroed; set its orientation for each video. It keeps its memory from video to video. */
typedef struct rgb_frame {
    video_frame base;
    const AVFrame *decoded;
    struct SwsContext *converter;
    conversion made_for;
    buffer rows;
} rgb_frame;

/* As a video_frame has it. Fails for a turn that is no right angle. */
stoker_status find_orientation(const AVStream *stream, int *orientation, stoker_error *err);

/* The result stands for `decoded` while that lasts. */
const video_frame *rgb_frame_of(rgb_frame *f, const AVFrame *decoded);

void rgb_frame_free(rgb_frame *f);

#endif
