/* What the loader needs of sound, beside its pipeline_type. */
#ifndef STOKER_TRANSFORMS_AUDIO_AUDIO_PIPELINE_H
#define STOKER_TRANSFORMS_AUDIO_AUDIO_PIPELINE_H

#include "transforms/pipeline.h"

/* Whether the steps for an array, or for what a user's step gave, are those of a sound. */
bool has_audio_steps(step_list steps);

/* Whether a step of `p`, or of one before it, has `lengths: true`. `p` may be NULL. */
bool wants_true_lengths(const pipeline *p);

/* Why such a pipeline cannot give them, or NULL. `field` is what has become of the output of `p`
 * by the end of its list. */
const char *true_lengths_obstacle(const pipeline *p, const stoker_field *field);

/* If nothing stands in the way: makes a pipeline that gives NAME_lengths, and must run after `p` on
 * the same sample. */
stoker_status true_lengths_new(pipeline **out, const pipeline *p, const stoker_field *field,
                               stoker_error *err);

/* For a step that takes files: fills a cell that has a `source` with its segment, as a WAV file. */
stoker_status segment_make_file(cell *c, stoker_error *err);

#endif
