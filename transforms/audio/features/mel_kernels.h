/* The inner loops of log-mel features. Each lane of a vector holds a frame of its own, and goes
 * through the same operations at any width, so all sets give the same bits. */
#ifndef STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_KERNELS_H
#define STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_KERNELS_H

#include "transforms/audio/features/mel_plan.h"

enum { MOST_MEL_LANES = 16, MEL_ALIGNMENT = MOST_MEL_LANES * sizeof(float) };

/* Each value becomes max(value, least) * times + plus. */
typedef struct levelling {
    float least, times, plus;
} levelling;

typedef struct mel_kernels {
    const char *name;
    int lanes;
    /* Takes mel_block_samples() samples, and writes the natural logarithms for `lanes` frames to
     * each of the rows of `out`. `work` has mel_work_floats() floats, at MEL_ALIGNMENT. An energy
     * that is not finite gives more than log(FLT_MAX) - 1. */
    void (*block)(const mel_plan *plan, const float *samples, float *work, float *out,
                  int64_t stride);
    float (*largest)(const float *values, int64_t count, float so_far);
    void (*level)(const float *values, int64_t count, levelling how, float *out);
} mel_kernels;

/* How many hops a block's frames lie in, as a multiple of 4. */
static inline int mel_block_hops(const mel_plan *plan, int lanes)
{
    return (lanes + (plan->frames.length - 1) / plan->frames.hop + 3) / 4 * 4;
}

static inline int mel_block_samples(const mel_plan *plan, int lanes)
{
    return mel_block_hops(plan, lanes) * plan->frames.hop;
}

static inline size_t mel_work_floats(const mel_plan *plan, int lanes)
{
    return (size_t)(plan->size + plan->size / 2 + 1) * (size_t)lanes +
           (size_t)mel_block_samples(plan, lanes);
}

extern const mel_kernels plain_mel_kernels;

/* NULL on a processor without these. */
const mel_kernels *avx2_mel_kernels(void);
const mel_kernels *avx512_mel_kernels(void);

/* The fastest set that this processor runs; the plain one under STOKER_SIMD=off. */
const mel_kernels *best_mel_kernels(void);

#endif
