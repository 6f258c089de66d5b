#include "datasets/tfrecord/crc32c.h"

#include <string.h>

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

static uint32_t mask(uint32_t crc)
{
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}

/* The table for half a byte is small enough for the compiler to work out. */
#define BIT(crc) ((crc) >> 1 ^ ((crc)&1 ? 0x82f63b78u : 0))
#define NIBBLE(n) BIT(BIT(BIT(BIT(n##u))))

static uint32_t add_bytes(uint32_t crc, span data)
{
    static const uint32_t table[] = {NIBBLE(0),  NIBBLE(1),  NIBBLE(2),  NIBBLE(3),
                                     NIBBLE(4),  NIBBLE(5),  NIBBLE(6),  NIBBLE(7),
                                     NIBBLE(8),  NIBBLE(9),  NIBBLE(10), NIBBLE(11),
                                     NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15)};
    for (size_t i = 0; i < data.size; i++) {
        crc ^= data.data[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return crc;
}

uint32_t masked_crc32c_plain(span data)
{
    return mask(add_bytes(UINT32_MAX, data));
}

#if defined(__x86_64__)
__attribute__((target("sse4.2"))) static uint32_t by_instruction(span data)
{
    uint64_t crc = UINT32_MAX, word;
    for (; data.size >= sizeof word; data.data += sizeof word, data.size -= sizeof word) {
        memcpy(&word, data.data, sizeof word);
        crc = _mm_crc32_u64(crc, word);
    }
    return mask(add_bytes((uint32_t)crc, data));
}
#endif

uint32_t masked_crc32c(span data)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("sse4.2"))
        return by_instruction(data);
#endif
    return masked_crc32c_plain(data);
}
