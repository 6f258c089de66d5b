/* The plain set, whose vectors every compiler can make for every processor. */
#include <stdlib.h>

#define LANES 4
#define KERNEL
#include "transforms/audio/features/mel_lanes.h"

const mel_kernels plain_mel_kernels = {"plain C", LANES, block, largest, level};

const mel_kernels *best_mel_kernels(void)
{
    const char *simd = getenv("STOKER_SIMD");
    if (simd && strcmp(simd, "off") == 0)
        return &plain_mel_kernels;
    const mel_kernels *best = avx512_mel_kernels();
    best = best ? best : avx2_mel_kernels();
    return best ? best : &plain_mel_kernels;
}
