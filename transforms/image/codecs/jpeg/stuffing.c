#include "transforms/image/codecs/jpeg/stuffing.h"

#include <string.h>

enum { STUFFED = 0x00 };

span up_to_marker(span rest)
{
    const uint8_t *at = rest.data, *end = rest.data + rest.size;
    while (end - at >= MARKER_BYTES && (at = memchr(at, 0xff, (size_t)(end - at - 1)))) {
        at += MARKER_BYTES;
        if (at[-1] != STUFFED)
            return (span){rest.data, (size_t)(at - rest.data)};
    }
    return (span){0};
}

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/avx512.h"

/* Copies the bytes before the first 0xff, or all, and returns their count. It may write as much as
 * it could read. */
static AVX2_INLINE size_t copy_until_escape(uint8_t *out, span in)
{
    size_t count = 0;
    for (; count + sizeof(__m256i) <= in.size; count += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(in.data + count));
        _mm256_storeu_si256((__m256i *)(out + count), bytes);
        unsigned escapes =
            (unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1)));
        if (escapes)
            return count + (size_t)__builtin_ctz(escapes);
    }
    for (; count < in.size && in.data[count] != 0xff; count++)
        out[count] = in.data[count];
    return count;
}

AVX2 int unstuff_avx2(span *rest, uint8_t **out)
{
    for (;;) {
        size_t count = copy_until_escape(*out, *rest);
        if (count + 2 > rest->size)
            return -1;
        uint8_t code = rest->data[count + 1];
        *rest = (span){rest->data + count + 2, rest->size - count - 2};
        *out += count;
        if (code != STUFFED)
            return code;
        *(*out)++ = 0xff;
    }
}

/* Without a branch for each stuffed byte, up to the vector that has the marker. */
AVX512 int unstuff_avx512(span *rest, uint8_t **out)
{
    const uint8_t *from = rest->data, *end = from + rest->size;
    uint8_t *to = *out;
    uint64_t carried = 0; /* the first byte is a stuffed one */
    for (; end - from > (ptrdiff_t)sizeof(__m512i); from += sizeof(__m512i)) {
        __m512i bytes = _mm512_loadu_si512(from), next = _mm512_loadu_si512(from + 1);
        uint64_t escapes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
        if (_mm512_mask_test_epi8_mask(escapes, next, next))
            break;
        uint64_t kept = ~(escapes << 1 | carried);
        _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(kept, bytes));
        to += __builtin_popcountll(kept);
        carried = escapes >> 63;
    }
    *rest = (span){from + carried, (size_t)(end - from) - carried};
    *out = to;
    return unstuff_avx2(rest, out);
}

#endif
