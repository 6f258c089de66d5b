/* Log-mel features of mono sound, as Whisper or Kaldi computes them. */
#ifndef STOKER_TRANSFORMS_AUDIO_FEATURES_LOG_MEL_H
#define STOKER_TRANSFORMS_AUDIO_FEATURES_LOG_MEL_H

#include "transforms/audio/features/features.h"
#include "transforms/audio/features/mel_kernels.h"
#include "transforms/audio/sound.h"

/* Set `kernels`, and zero the rest. It serves one set of options, and keeps the plan of the last
 * rate. */
typedef struct mel_extractor {
    const mel_kernels *kernels;
    mel_plan *plan;
    buffer work, edge, logs;
} mel_extractor;

/* Fails if the options do not suit the rate. */
stoker_status mel_extractor_prepare(mel_extractor *x, const mel_options *o, int rate,
                                    stoker_error *err);

/* For the prepared rate. `out` has room for the mels and the frames that the sound gives. */
stoker_status mel_extractor_run(mel_extractor *x, const sound *s, features out, stoker_error *err);

void mel_extractor_free(mel_extractor *x);

#endif
