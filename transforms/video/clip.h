/* The step `clip`: which of a video's frames make a sample. */
#ifndef STOKER_TRANSFORMS_VIDEO_CLIP_H
#define STOKER_TRANSFORMS_VIDEO_CLIP_H

#include "base/random.h"
#include "transforms/step_list.h"
#include "transforms/video/module.h"

/* A zeroed one takes every frame. */
typedef struct clip {
    int64_t frames, stride, start;
    double fps; /* 0 unless given */
    int pad;
} clip;

step_table clip_steps;

stoker_status clip_read(const value *item, clip *out, stoker_error *err);

/* The frames that begin within a part of the video, as a timeline of their own whose times need not
 * start at 0. `first` gets the number of its first frame. */
stoker_status timeline_narrow(timeline *video, double offset, double duration, int64_t *first,
                              stoker_error *err);

static inline int64_t clip_length(const clip *c, timeline video)
{
    return c->frames ? c->frames : video.count;
}

/* Writes clip_length numbers. `video.times` are needed only under `fps`. */
stoker_status clip_choose(const clip *c, timeline video, rng *random, int64_t *numbers,
                          stoker_error *err);

#endif
