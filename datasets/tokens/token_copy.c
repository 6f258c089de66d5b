#include "datasets/tokens/token_copy.h"

#include <inttypes.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/error.h"
#include "base/sizes.h"

/* GCC vectorises a loop at -O2 only if it leaves no remainder, so the kernels work in blocks. A
 * store across two cache lines costs double, so all blocks but the first and last start on a line,
 * and those two overlap their neighbours. */
enum { BLOCK = 32, CACHE_LINE = 64, USUAL_LEAD = 1024 };

#define UNROLLED _Pragma("GCC unroll 8")

static inline int64_t next_block(int64_t at, int64_t count, const void *out, size_t size)
{
    int64_t past_line = at == 0 ? (int64_t)((uintptr_t)out % CACHE_LINE / size) : 0;
    return at + BLOCK >= count ? count : min_i64(at + BLOCK - past_line, count - BLOCK);
}

static inline void prefetch_block(prefetcher *ahead, size_t size)
{
    for (size_t line = 0; line < BLOCK * size; line += CACHE_LINE)
        prefetcher_step(ahead);
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")

static inline WIDE void put_past_cache(void *to, const void *from, size_t size)
{
    UNROLLED for (size_t i = 0; i < size / sizeof(__m256i); i++)
        _mm256_stream_si256((__m256i *)to + i, _mm256_loadu_si256((const __m256i *)from + i));
}
#else
#define WIDE
#define HAS_WIDE false
#define put_past_cache memcpy
#endif

void token_copy_settle(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* Copies at least BLOCK tokens as if unsigned, and their followers unless that is NULL. Returns the
 * tokens ORed together. */
typedef uint64_t (*kernel)(const void *restrict in, int64_t count, void *restrict entries,
                           void *restrict followers, prefetcher *restrict ahead);

#define DEFINE_KERNEL(name, from, to, streams)                                                     \
    static uint64_t name(const void *restrict in, int64_t count, void *restrict entries,           \
                         void *restrict followers, prefetcher *restrict ahead)                     \
    {                                                                                              \
        typedef uint##from##_t stored __attribute__((aligned(1), may_alias));                      \
        const stored *tokens = in;                                                                 \
        uint##to##_t *same = entries, *later = followers, block[BLOCK];                            \
        typedef uint##from##_t lanes __attribute__((vector_size(16), aligned(1), may_alias));      \
        enum { LANES = sizeof(lanes) / sizeof(stored) };                                           \
        lanes bits = {0};                                                                          \
        uint##from##_t all = later ? tokens[count] : 0;                                            \
        prefetcher own = *ahead; /* in registers */                                                \
        for (int64_t at = 0; at < count; at = next_block(at, count, same, sizeof *same)) {         \
            prefetch_block(&own, sizeof *tokens);                                                  \
            UNROLLED for (int i = 0; i < BLOCK; i += LANES) bits |=                                \
                *(const lanes *)&tokens[at + i];                                                   \
            UNROLLED for (int i = 0; i < BLOCK; i++) same[at + i] = (uint##to##_t)tokens[at + i];  \
            if (!later)                                                                            \
                continue;                                                                          \
            uint##to##_t *out = (streams) ? block : later + at;                                    \
            UNROLLED for (int i = 0; i < BLOCK; i++) out[i] = (uint##to##_t)tokens[at + i + 1];    \
            if (streams)                                                                           \
                put_past_cache(later + at, block, sizeof block);                                   \
        }                                                                                          \
        *ahead = own;                                                                              \
        UNROLLED for (int i = 0; i < LANES; i++) all |= bits[i];                                   \
        return all;                                                                                \
    }

#define FOR_EACH_PAIR(X) X(16, 16) X(16, 32) X(16, 64) X(32, 32) X(32, 64) X(64, 32) X(64, 64)

#define DEFINE_TWINS(from, to)                                                                     \
    DEFINE_KERNEL(plain_##from##_##to, from, to, false)                                            \
    WIDE DEFINE_KERNEL(wide_##from##_##to, from, to, false) WIDE DEFINE_KERNEL(                    \
        streaming_##from##_##to, from, to, true)
FOR_EACH_PAIR(DEFINE_TWINS)

static kernel find_kernel(size_t from_size, size_t to_size, bool streams)
{
#define PICK(from, to)                                                                             \
    if (8 * from_size == (from) && 8 * to_size == (to))                                            \
        return !HAS_WIDE ? plain_##from##_##to                                                     \
               : streams ? streaming_##from##_##to                                                 \
                         : wide_##from##_##to;
    FOR_EACH_PAIR(PICK)
    return NULL;
}

static stoker_status copy_each(const array_view *tokens, int64_t skipped, int64_t first,
                               int64_t count, stoker_dtype dtype, uint8_t *out, stoker_error *err)
{
    size_t size = stoker_dtype_size(dtype);
    for (int64_t i = first, token; i < first + count; i++, out += size) {
        bool readable = array_view_integer(tokens, i, &token);
        if (!readable || !dtype_holds(dtype, token)) {
            bool negative = readable && token < 0;
            return FAIL(err, STOKER_ERROR_DATA,
                        "token %" PRId64 " is %s%" PRIu64
                        ", which does not fit %s; check `dtype` and `output_dtype`",
                        skipped + i, negative ? "-" : "",
                        negative ? -(uint64_t)token : (uint64_t)token, stoker_dtype_name(dtype));
        }
        memcpy(out, (uint8_t *)&token + (HOST_IS_BIG_ENDIAN ? sizeof token - size : 0), size);
    }
    return STOKER_OK;
}

/* False if the tokens have to be copied one by one. */
static bool copy_in_blocks(const array_view *tokens, stoker_dtype dtype, const token_transfer *t,
                           int64_t count)
{
    size_t size = stoker_dtype_size(tokens->dtype);
    bool in_whole_lines =
        count % BLOCK == 0 && ((uintptr_t)t->entries | (uintptr_t)t->followers) % CACHE_LINE == 0;
    kernel copy = find_kernel(size, stoker_dtype_size(dtype), t->may_stream && in_whole_lines);
    if (!copy || tokens->swapped || count < BLOCK)
        return false;
    const uint8_t *in = tokens->data + (size_t)t->first * size;
    prefetcher alone = {(uintptr_t)in + USUAL_LEAD, UINTPTR_MAX};
    uint64_t bits = copy(in, count, t->entries, t->follower_count > 0 ? t->followers : NULL,
                         t->ahead ? t->ahead : &alone);
    return bits <= (uint64_t)(dtype_largest(tokens->dtype) & dtype_largest(dtype));
}

stoker_status token_copy(const array_view *tokens, stoker_dtype dtype, const token_transfer *t,
                         stoker_error *err)
{
    int64_t done = t->follower_count > 0 ? t->follower_count : t->count;
    if (!copy_in_blocks(tokens, dtype, t, done)) {
        TRY(copy_each(tokens, t->skipped, t->first, t->count, dtype, t->entries, err));
        return copy_each(tokens, t->skipped, t->first + 1, t->follower_count, dtype, t->followers,
                         err);
    }
    if (done == t->count)
        return STOKER_OK;
    return copy_each(tokens, t->skipped, t->first + done, t->count - done, dtype,
                     (uint8_t *)t->entries + done * stoker_dtype_size(dtype), err);
}

static inline __attribute__((always_inline)) void number_in_blocks(int32_t *restrict segments,
                                                                   int32_t segment,
                                                                   int32_t *restrict positions,
                                                                   int64_t count)
{
    for (int64_t at = 0; at < count; at = next_block(at, count, segments, sizeof *segments))
        UNROLLED for (int32_t i = 0; i < BLOCK; i++)
        {
            segments[at + i] = segment;
            positions[at + i] = (int32_t)at + i;
        }
}

static WIDE void number_widely(int32_t *restrict segments, int32_t segment,
                               int32_t *restrict positions, int64_t count)
{
    number_in_blocks(segments, segment, positions, count);
}

void token_number(int32_t *restrict segments, int32_t segment, int32_t *restrict positions,
                  int64_t count)
{
    if (count >= BLOCK && HAS_WIDE)
        number_widely(segments, segment, positions, count);
    else if (count >= BLOCK)
        number_in_blocks(segments, segment, positions, count);
    for (int32_t i = 0; count < BLOCK && i < count; i++) {
        segments[i] = segment;
        positions[i] = i;
    }
}
