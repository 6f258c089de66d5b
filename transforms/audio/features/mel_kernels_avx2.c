#include "transforms/audio/features/mel_kernels.h"

#ifdef __x86_64__

#define LANES 8
#define KERNEL __attribute__((target("avx2")))
#include "transforms/audio/features/mel_lanes.h"

const mel_kernels *avx2_mel_kernels(void)
{
    static const mel_kernels kernels = {"AVX2", LANES, block, largest, level};
    return __builtin_cpu_supports("avx2") ? &kernels : NULL;
}

#else

const mel_kernels *avx2_mel_kernels(void)
{
    return NULL;
}

#endif
