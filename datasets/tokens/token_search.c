#include "datasets/tokens/token_search.h"

#include <inttypes.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

enum { BLOCK = 64 };

/* The tokens from `least` to `most`; or with `outside`, all others. */
typedef struct token_range {
    int64_t least, most;
    bool outside;
} token_range;

/* Passes over whole blocks in which no token is wanted, in a loop that compilers vectorise. The
 * range must hold only numbers that the tokens' type does. */
#define DEFINE_SKIPPER(bits)                                                                       \
    static int64_t skip_##bits(const void *data, int64_t at, int64_t end, token_range r)           \
    {                                                                                              \
        typedef uint##bits##_t stored __attribute__((aligned(1), may_alias));                      \
        const uint##bits##_t least = r.least, width = r.most - r.least;                            \
        for (const stored *tokens = data; at + BLOCK <= end; at += BLOCK) {                        \
            uint##bits##_t inside = 0;                                                             \
            for (int i = 0; i < BLOCK; i++)                                                        \
                inside += (uint##bits##_t)(tokens[at + i] - least) <= width;                       \
            if (inside != (r.outside ? BLOCK : 0))                                                 \
                break;                                                                             \
        }                                                                                          \
        return at;                                                                                 \
    }
DEFINE_SKIPPER(16)
DEFINE_SKIPPER(32)

static int64_t skip_blocks(const array_view *tokens, int64_t at, int64_t end, token_range r)
{
    size_t size = tokens->swapped ? 0 : stoker_dtype_size(tokens->dtype);
    return size == 2   ? skip_16(tokens->data, at, end, r)
           : size == 4 ? skip_32(tokens->data, at, end, r)
                       : at;
}

static int64_t find_in_range(const array_view *tokens, int64_t at, int64_t end, token_range r)
{
    while ((at = skip_blocks(tokens, at, end, r)) < end) {
        for (int64_t stop = min_i64(at + BLOCK, end), token; at < stop; at++) {
            bool inside =
                array_view_integer(tokens, at, &token) && token >= r.least && token <= r.most;
            if (inside != r.outside)
                return at;
        }
    }
    return end;
}

int64_t token_find(const array_view *tokens, int64_t first, int64_t end, int64_t token)
{
    return token > dtype_largest(tokens->dtype)
               ? end
               : find_in_range(tokens, first, end, (token_range){token, token});
}

stoker_status token_check_vocabulary(const array_view *tokens, int64_t first, int64_t end,
                                     int64_t vocab_size, int64_t skipped, stoker_error *err)
{
    token_range strangers = {0, min_i64(vocab_size - 1, dtype_largest(tokens->dtype)), true};
    int64_t at = find_in_range(tokens, first, end, strangers), token = INT64_MAX;
    if (at == end)
        return STOKER_OK;
    array_view_integer(tokens, at, &token);
    return FAIL(err, STOKER_ERROR_DATA,
                "read as %s, token %" PRId64 " is %" PRId64 ", and `vocab_size` is %" PRId64
                "; check `dtype`, and that the file is from this tokenizer",
                stoker_dtype_name(tokens->dtype), skipped + at, token, vocab_size);
}
