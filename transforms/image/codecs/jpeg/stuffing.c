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

AVX2 int unstuff(span *rest, uint8_t **out)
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

#endif
