#include "datasets/parquet/bits.h"

#include "datasets/index/varint.h"
#include "datasets/parquet/conversions.h"
#include "datasets/parquet/thrift.h"

#define INLINED static inline __attribute__((always_inline))

/* The number of up to 64 bits at that position. Bytes past the end count as zeros. */
static uint64_t bits_at_edge(span in, size_t position, int bits)
{
    uint8_t bytes[9] = {0};
    size_t start = position / 8, shift = position % 8, left = in.size - start;
    memcpy(bytes, in.data + start, left < sizeof bytes ? left : sizeof bytes);
    uint64_t number = load_u64(bytes) >> shift | (uint64_t)bytes[8] << 1 << (63 - shift);
    return bits == 64 ? number : number & ((1ULL << bits) - 1);
}

INLINED uint64_t bits_at(span in, size_t position, int bits)
{
    if (bits > 56 || position / 8 + 8 > in.size)
        return bits_at_edge(in, position, bits);
    return load_u64(in.data + position / 8) >> position % 8 & ((1ULL << bits) - 1);
}

INLINED void store(void *out, size_t width, size_t index, uint64_t number)
{
    memcpy((uint8_t *)out + index * width, &number, width);
}

/* Whether `count` numbers are there. The last run need not be padded to the `whole` that it claims.
 */
static bool take_packed(span *in, int bits, uint64_t whole, size_t count, span *packed)
{
    *packed = *in;
    *in = text_from(*in, (size_t)min_i64((int64_t)(whole * (uint64_t)bits / 8), (int64_t)in->size));
    return count * (size_t)bits <= packed->size * 8;
}

INLINED bool runs_read(span *in, int bits, size_t count, void *out, size_t width)
{
    if (bits > 8 * (int)width)
        return false;
    for (size_t done = 0; done < count;) {
        uint64_t head, repeated = 0;
        if (!unsigned_varint_read(in, &head) || head > UINT32_MAX)
            return false;
        uint64_t whole = head & 1 ? head >> 1 << 3 : head >> 1;
        size_t taken = whole < count - done ? whole : count - done;
        span packed;
        if (head & 1) {
            if (!take_packed(in, bits, whole, taken, &packed))
                return false;
            for (size_t i = 0; i < taken; i++)
                store(out, width, done + i, bits_at(packed, i * (size_t)bits, bits));
        } else {
            if (!span_read(in, &repeated, ((size_t)bits + 7) / 8) || repeated >> bits)
                return false;
            for (size_t i = 0; i < taken; i++)
                store(out, width, done + i, repeated);
        }
        done += taken;
    }
    return true;
}

bool runs_read_bytes(span *in, int bits, size_t count, uint8_t *out)
{
    return runs_read(in, bits, count, out, sizeof *out);
}

bool runs_read_words(span *in, int bits, size_t count, uint32_t *out)
{
    return runs_read(in, bits, count, out, sizeof *out);
}

bool old_bits_read(span *in, int bits, size_t count, uint8_t *out)
{
    const uint8_t *bytes = span_skip(in, (count * (size_t)bits + 7) / 8);
    for (size_t i = 0, at = 0; bytes && i < count; i++) {
        out[i] = 0;
        for (int b = 0; b < bits; b++, at++)
            out[i] = (uint8_t)(out[i] << 1 | (bytes[at / 8] >> (7 - at % 8) & 1));
    }
    return bytes != NULL;
}

/* Blocks have a least difference and some miniblocks, each of which adds numbers of its own size.
 */
INLINED bool deltas_read_as(span *in, size_t width, size_t count, void *out)
{
    uint64_t block, miniblocks, total;
    int64_t first, least;
    if (!unsigned_varint_read(in, &block) || !unsigned_varint_read(in, &miniblocks) ||
        !unsigned_varint_read(in, &total) || !varint_read(in, &first) || total != count ||
        block == 0 || block > UINT32_MAX || miniblocks == 0 || miniblocks > block ||
        block % (8 * miniblocks) != 0)
        return false;
    uint64_t number = (uint64_t)first, each = block / miniblocks;
    store(out, width, 0, number);
    for (size_t done = 1; done < count;) {
        const uint8_t *sizes = varint_read(in, &least) ? span_skip(in, miniblocks) : NULL;
        if (!sizes)
            return false;
        for (size_t m = 0; m < miniblocks && done < count; m++) {
            size_t taken = each < count - done ? each : count - done;
            int bits = sizes[m];
            span packed;
            if (bits > 64 || !take_packed(in, bits, each, taken, &packed))
                return false;
            for (size_t i = 0; i < taken; i++) {
                number += (uint64_t)least + bits_at(packed, i * (size_t)bits, bits);
                store(out, width, done++, number);
            }
        }
    }
    return true;
}

bool deltas_read(span *in, size_t width, size_t count, void *out)
{
    if (count == 0)
        return true;
    return width == 4 ? deltas_read_as(in, 4, count, out) : deltas_read_as(in, 8, count, out);
}
