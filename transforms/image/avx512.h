/* For x86-64 code that is compiled into every build, and run only where has_avx512 says so. It asks
 * for the extensions that came with Ice Lake and Zen 4, which do not slow down for wide vectors as
 * earlier processors did. */
#ifndef STOKER_TRANSFORMS_IMAGE_AVX512_H
#define STOKER_TRANSFORMS_IMAGE_AVX512_H

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define AVX512                                                                                     \
    __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni,bmi2")))
#define AVX512_INLINE AVX512 __attribute__((always_inline)) inline

static inline bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
           __builtin_cpu_supports("avx512vnni");
}

/* The constant vector whose byte i is f(i), for a macro f. */
#define FOUR_OF(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#define SIXTEEN_OF(f, i)                                                                           \
    FOUR_OF(f, i), FOUR_OF(f, (i) + 4), FOUR_OF(f, (i) + 8), FOUR_OF(f, (i) + 12)
#define BYTES_OF(f)                                                                                \
    ((__m512i)(__v64qu){SIXTEEN_OF(f, 0), SIXTEEN_OF(f, 16), SIXTEEN_OF(f, 32), SIXTEEN_OF(f, 48)})

/* A permutation under this mask widens bytes to 16 bits. */
#define LOW_BYTES 0x5555555555555555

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

/* Once packed, each lane holds four reds, four greens and four blues. */
#define PACKED(pixel, channel) ((pixel) / 4 * 16 + (channel)*4 + (pixel) % 4)
#define INTERLEAVED(i) PACKED((i) / 3, (i) % 3)

/* Clamps three channels of 16 pixels, from 32 bits to the first 48 bytes. */
static AVX512_INLINE __m512i to_pixels(const __m512i levels[3])
{
    __m512i packed = _mm512_packus_epi16(_mm512_packs_epi32(levels[0], levels[1]),
                                         _mm512_packs_epi32(levels[2], levels[2]));
    return _mm512_permutexvar_epi8(BYTES_OF(INTERLEAVED), packed);
}

#endif
