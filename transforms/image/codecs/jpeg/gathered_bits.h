/* Reading coded data at a bit of its own in each of 16 lanes. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_GATHERED_BITS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_GATHERED_BITS_H

#include "transforms/image/avx512.h"
#include "transforms/image/codecs/jpeg/bits.h"

enum { LANES = 16 };

#define EACH(number) _mm512_set1_epi32((int)(number))

typedef struct lane_readers {
    __m512i positions;
    __m512i high, low; /* the next bits */
} lane_readers;

/* The 8 bytes at each of 16 offsets, in two vectors. */
static AVX512_INLINE void gather_words(const void *start, __m512i offsets, __m512i words[2])
{
    /* With a mask that the compiler cannot see through, the gather goes into zeros, and need not
     * wait for what its register held. */
    __mmask8 all = UINT8_MAX;
    __asm__("" : "+k"(all));
    __m512i zeros = _mm512_setzero_si512();
    words[0] = _mm512_mask_i32gather_epi64(zeros, all, _mm512_castsi512_si256(offsets), start, 1);
    words[1] =
        _mm512_mask_i32gather_epi64(zeros, all, _mm512_extracti64x4_epi64(offsets, 1), start, 1);
}

static AVX512_INLINE void shift_out(lane_readers *r, __m512i bits)
{
    r->high = _mm512_shldv_epi32(r->high, r->low, bits);
    r->low = _mm512_sllv_epi32(r->low, bits);
}

/* Where byte i of the big-endian words' upper or lower halves is. */
#define UPPER_HALF(i) ((i) / 4 * 8 + 3 - (i) % 4)
#define LOWER_HALF(i) (UPPER_HALF(i) + 4)

/* At least LOADED_BITS in each lane. */
static AVX512_INLINE void load_lanes(lane_readers *r, const uint8_t *data)
{
    __m512i words[2];
    gather_words(data, _mm512_srli_epi32(r->positions, 3), words);
    r->high = _mm512_permutex2var_epi8(words[0], BYTES_OF(UPPER_HALF), words[1]);
    r->low = _mm512_permutex2var_epi8(words[0], BYTES_OF(LOWER_HALF), words[1]);
    shift_out(r, _mm512_and_si512(r->positions, EACH(7)));
}

static AVX512_INLINE void consume_in_lanes(lane_readers *r, __m512i bits)
{
    shift_out(r, bits);
    r->positions = _mm512_add_epi32(r->positions, bits);
}

#endif
