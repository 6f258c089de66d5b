#include "base/system/cold_copy.h"

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LINE = 64, LEAST_STREAMED = 256 << 10 };

void cold_copy(void *to, const void *from, size_t size)
{
    size_t done = 0;
#ifdef __SSE2__
    if (size >= LEAST_STREAMED) {
        done = -(uintptr_t)to % LINE;
        memcpy(to, from, done);
        for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i))
            _mm_stream_si128((__m128i *)((char *)to + done),
                             _mm_loadu_si128((const __m128i *)((const char *)from + done)));
        _mm_sfence(); /* or another process could be told of them before they arrive */
    }
#endif
    memcpy((char *)to + done, (const char *)from + done, size - done);
}
