/* For x86-64 code that is compiled into every build, and run only where has_avx2 says so. */
#ifndef STOKER_TRANSFORMS_IMAGE_AVX2_H
#define STOKER_TRANSFORMS_IMAGE_AVX2_H

#include <cpuid.h>
#include <immintrin.h>
#include <stdbool.h>

#define AVX2 __attribute__((target("avx2,bmi2,f16c")))
/* So that a constant argument, such as the number of taps, shapes the caller's loop. */
#define AVX2_INLINE AVX2 __attribute__((always_inline)) inline

#define BOTH_LANES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* Not every compiler's __builtin_cpu_supports knows it. CPUID is slow in a virtual machine, so the
 * answer is kept. */
static inline bool has_f16c(void)
{
    static _Atomic unsigned features;
    unsigned eax, ebx, ecx, edx;
    if (!features && __get_cpuid(1, &eax, &ebx, &ecx, &edx))
        features = ecx;
    return features & bit_F16C;
}

static inline bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && has_f16c();
}

/* In every 32-bit element, as _mm256_madd_epi16 wants them. */
static AVX2_INLINE __m256i factor_pair(short first, short second)
{
    return _mm256_set1_epi32((int)((unsigned)second << 16 | (unsigned short)first));
}

#endif
