/* Mixing each row of a batch with the one before it, as torchvision's MixUp and CutMix do. */
#ifndef STOKER_TRANSFORMS_BATCH_MIXER_H
#define STOKER_TRANSFORMS_BATCH_MIXER_H

#include "base/buffer.h"
#include "transforms/batch/blend.h"

typedef struct mixer {
    double mixup_alpha, cutmix_alpha;
    double cutmix_share; /* of the batches that are mixed */
    double probability, smoothing;
    int64_t until_epoch; /* negative for never */
    const char *image;
    stoker_field soft_labels; /* float32 [classes], with the labels' name */
    blend_fn blend;
    buffer spare;
} mixer;

/* A stoker_transform's apply_to_batch. Padding is left out, and gets labels of zeros. */
stoker_status mixer_apply(void *state, const stoker_draft *batch, stoker_error *err);

#endif
