#include "transforms/audio/features/mel_kernels.h"

#ifdef __x86_64__

#define LANES 16
#define KERNEL __attribute__((target("avx512f")))
#include "transforms/audio/features/mel_lanes.h"

const mel_kernels *avx512_mel_kernels(void)
{
    static const mel_kernels kernels = {"AVX-512", LANES, block, largest, level};
    return __builtin_cpu_supports("avx512f") ? &kernels : NULL;
}

#else

const mel_kernels *avx512_mel_kernels(void)
{
    return NULL;
}

#endif
