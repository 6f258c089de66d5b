/* What others need to know of the pipeline for video. */
#ifndef STOKER_TRANSFORMS_VIDEO_VIDEO_PIPELINE_H
#define STOKER_TRANSFORMS_VIDEO_VIDEO_PIPELINE_H

#include "base/config/value.h"
#include "base/sample.h"

/* Plain bytes are a video file under `clip`. An array of frames also takes steps for images. */
bool video_is_meant(const stoker_field *input, const value *first_step);

/* For a user's step that takes the file: puts the bytes of the cell's source into the cell. */
stoker_status video_read_whole(cell *c, stoker_error *err);

#endif
