/* A sound's list of steps, as it is read on opening. */
#ifndef STOKER_TRANSFORMS_AUDIO_STEPS_AUDIO_RECIPE_H
#define STOKER_TRANSFORMS_AUDIO_STEPS_AUDIO_RECIPE_H

#include "transforms/audio/steps/audio_step.h"

enum { MAX_AUDIO_STEPS = 16 };

typedef struct audio_recipe {
    audio_step steps[MAX_AUDIO_STEPS];
    size_t count;
    size_t shaping_count; /* the steps after these change neither the shape nor the dtype */
    forecast before, after;
} audio_recipe;

step_table audio_steps;

/* `r` starts zeroed but for `before`. */
stoker_status audio_recipe_read(audio_recipe *r, step_list steps, stoker_error *err);

#endif
