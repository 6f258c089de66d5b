/* For x86-64 code that is compiled into every build, and run only where has_avx512 says so. It asks
 * for the extensions that came with Ice Lake and Zen 4, which do not slow down for wide vectors as
 * earlier processors did. */
#ifndef STOKER_TRANSFORMS_IMAGE_AVX512_H
#define STOKER_TRANSFORMS_IMAGE_AVX512_H

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni,bmi2")))
#define AVX512_INLINE AVX512 __attribute__((always_inline)) inline

static inline bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni");
}

/* The constant vector whose byte i is f(i), for a macro f. */
#define FOUR_OF(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#define SIXTEEN_OF(f, i)                                                                           \
    FOUR_OF(f, i), FOUR_OF(f, (i) + 4), FOUR_OF(f, (i) + 8), FOUR_OF(f, (i) + 12)
#define BYTES_OF(f)                                                                                \
    ((__m512i)(__v64qu){SIXTEEN_OF(f, 0), SIXTEEN_OF(f, 16), SIXTEEN_OF(f, 32), SIXTEEN_OF(f, 48)})

/* The mask of the first `count` elements, from 0 to 255. */
static AVX512_INLINE uint64_t first_of(int64_t count)
{
    return _bzhi_u64(UINT64_MAX, (unsigned)count);
}

/* In every 32-bit element, as _mm512_madd_epi16 wants them. */
static AVX512_INLINE __m512i wide_factor_pair(short first, short second)
{
    return _mm512_set1_epi32((int)((unsigned)second << 16 | (unsigned short)first));
}

#endif
