#include "base/gather.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { ROWS_AHEAD = 4, STREAM_FROM_BYTES = 1 << 20, STREAM_FROM_ROW = 4096 };

/* Stores that bypass the cache need not read their lines first. They pay for whole lines only. */
static void stream_rows(const uint8_t *const *rows, size_t count, size_t bytes, uint8_t *out)
{
    for (size_t i = 0; i < count; i++, out += bytes) {
        size_t at = 0;
#ifdef __SSE2__
        at = -(uintptr_t)out % 64;
        memcpy(out, rows[i], at);
        for (; at + 64 <= bytes; at += 64) {
            const __m128i *from = (const void *)(rows[i] + at);
            __m128i *to = (void *)(out + at);
            __m128i a = _mm_loadu_si128(from), b = _mm_loadu_si128(from + 1);
            __m128i c = _mm_loadu_si128(from + 2), d = _mm_loadu_si128(from + 3);
            _mm_stream_si128(to, a);
            _mm_stream_si128(to + 1, b);
            _mm_stream_si128(to + 2, c);
            _mm_stream_si128(to + 3, d);
        }
#endif
        memcpy(out + at, rows[i] + at, bytes - at);
    }
#ifdef __SSE2__
    _mm_sfence(); /* or another process could see the batch done before its bytes */
#endif
}

/* With a constant size, each copy is one move, and the processor overlaps their misses. */
static inline void gather_scalars(const uint8_t *const *rows, size_t count, size_t bytes,
                                  uint8_t *out)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * bytes, rows[i], bytes);
}

/* Asks for the start of a run of bytes; the processor follows a longer run by itself. */
static inline void prefetch_run(const uint8_t *data, size_t bytes)
{
    enum { CACHE_LINE = 64, MOST = 1024 };
    for (size_t at = 0; at < bytes && at < MOST; at += CACHE_LINE)
        __builtin_prefetch(data + at);
}

static void gather_ahead(const uint8_t *const *rows, size_t count, size_t bytes, uint8_t *out)
{
    for (size_t i = 0, asked = 1; i < count; i++) {
        for (; asked < count && asked <= i + ROWS_AHEAD; asked++)
            prefetch_run(rows[asked], bytes);
        memcpy(out + i * bytes, rows[i], bytes);
    }
}

void gather_rows(const uint8_t *const *rows, size_t count, size_t bytes, uint8_t *out)
{
    if (bytes == 1)
        gather_scalars(rows, count, 1, out);
    else if (bytes == 4)
        gather_scalars(rows, count, 4, out);
    else if (bytes == 8)
        gather_scalars(rows, count, 8, out);
    else if (bytes >= STREAM_FROM_ROW && count * bytes >= STREAM_FROM_BYTES)
        stream_rows(rows, count, bytes, out);
    else if (bytes > 0)
        gather_ahead(rows, count, bytes, out);
}
