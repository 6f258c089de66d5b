/* FLAC. A frame states its position in the sound and not its size, so the length comes from the
 * last frame, which is sought from the end and known by its checksums. */
#include "transforms/audio/parts/crc.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"

/* In STREAMINFO. The total is the low 36 bits of five bytes. */
enum { LEAST_BLOCK_AT = 8, LARGEST_BLOCK_AT = 10, TOTAL_AT = 21, TOTAL_SIZE = 5 };
static const uint64_t total_mask = ((uint64_t)1 << 36) - 1;

typedef struct frame {
    uint64_t number; /* of the frame, or of its first sample */
    uint64_t length;
} frame;

bool is_flac(span file)
{
    return has_at(file, 0, "fLaC");
}

static size_t find_next_stream(span file, size_t at)
{
    enum { STREAMINFO_HEADER = 34 }; /* type 0, and that size */
    at = find_text(file, at, "fLaC");
    while (at < file.size && (number_at(file, at + 4, 4, BIG) & INT32_MAX) != STREAMINFO_HEADER)
        at = find_text(file, at + 1, "fLaC");
    return at;
}

/* May give an offset past the end. */
static uint64_t skip_metadata(span file)
{
    enum { IS_LAST = 0x80 };
    uint64_t at = 4;
    for (bool last = false; !last && at <= file.size; at += 4 + number_at(file, at + 1, 3, BIG))
        last = byte_at(file, at) & IS_LAST;
    return at;
}

/* A number that is coded as UTF-8 codes a character. */
static uint64_t read_coded_number(span file, size_t *at)
{
    unsigned first = byte_at(file, (*at)++), ones = 0;
    while (first << ones & 0x80)
        ones++;
    uint64_t number = first & 0x7fU >> ones;
    for (unsigned i = 1; i < ones; i++)
        number = number << 6 | (byte_at(file, (*at)++) & 0x3f);
    return number;
}

static uint64_t read_block_length(span file, unsigned code, size_t *at)
{
    if (code != 6 && code != 7)
        return code == 1 ? 192 : code < 6 ? 144U << code : 1U << code;
    size_t size = code - 5;
    *at += size;
    return number_at(file, *at - size, size, BIG) + 1;
}

static bool read_frame(span file, size_t start, const crc_table *crc8, frame *out)
{
    if (byte_at(file, start) != 0xff || (byte_at(file, start + 1) & 0xfe) != 0xf8)
        return false;
    unsigned codes = byte_at(file, start + 2), rate_code = codes & 15;
    size_t at = start + 4;
    out->number = read_coded_number(file, &at);
    out->length = read_block_length(file, codes >> 4, &at);
    at += rate_code == 12 ? 1 : rate_code > 12 ? 2 : 0;
    return at < file.size && crc_add(crc8, 0, bytes_between(file, start, at + 1)) == 0;
}

/* Whether a whole frame starts at `at`, with nothing but filler after it. */
static bool is_last_frame(span file, size_t at)
{
    enum { SMALLEST_FRAME = 9 };
    size_t end = find_soundless_end(file, SMALLEST_FRAME);
    crc_table crc16;
    crc_table_fill(&crc16, 0x80050000);
    for (uint32_t sum = 0; at < file.size;) {
        sum = crc_add_byte(&crc16, sum, file.data[at++]);
        if (sum == 0 && (at = skip_filler(file, at)) >= end)
            return true;
    }
    return false;
}

/* What the first frame tells of all of them. */
typedef struct numbering {
    crc_table crc8;
    frame first;
    uint64_t unit; /* the samples that one step of a frame's number stands for */
} numbering;

static bool read_numbering(span file, size_t start, numbering *n)
{
    crc_table_fill(&n->crc8, 0x07000000);
    if (!read_frame(file, start, &n->crc8, &n->first))
        return false;
    bool by_sample = byte_at(file, start + 1) & 1 || number_at(file, LEAST_BLOCK_AT, 2, BIG) !=
                                                         number_at(file, LARGEST_BLOCK_AT, 2, BIG);
    n->unit = by_sample ? 1 : n->first.length;
    return true;
}

/* The length of the sound whose frames end where `frames` does, or 0 if none do. */
static uint64_t count_samples(span frames, const numbering *n)
{
    enum { MAX_TRIES = 16 }; /* other bytes can look like a frame's header */
    frame last;
    const uint8_t *hit = frames.data + frames.size;
    for (int tries = 0;
         tries < MAX_TRIES && (hit = memrchr(frames.data, 0xff, (size_t)(hit - frames.data)));) {
        size_t at = (size_t)(hit - frames.data);
        if (!read_frame(frames, at, &n->crc8, &last))
            continue;
        if (last.number >= n->first.number && is_last_frame(frames, at))
            return (last.number - n->first.number) * n->unit + last.length;
        tries++;
    }
    return 0;
}

stoker_status find_flac_part(span file, found_part *out, stoker_error *err)
{
    uint64_t start = skip_metadata(file), field = number_at(file, TOTAL_AT, TOTAL_SIZE, BIG);
    if (start > file.size)
        return FAIL_TRUNCATED(err, "it ends within its header");
    out->end = find_next_stream(file, start);
    out->part.bytes = file = bytes_between(file, 0, out->end);
    numbering n;
    bool has_frames = read_numbering(file, start, &n);
    uint64_t stated = field & total_mask;
    uint64_t counted = has_frames ? count_samples(bytes_between(file, start, file.size), &n) : 0;
    out->part.cannot_seek = has_frames && n.first.number > 0;
    if (counted > stated && counted <= total_mask)
        patch_number(&out->part, TOTAL_AT, TOTAL_SIZE, BIG, field - stated + counted);
    if (counted > 0 || skip_filler(file, start) == file.size)
        return STOKER_OK;
    if (stated == 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is truncated, or has unknown data after its last frame");
    out->kind = PART_WITH_EXCESS;
    return STOKER_OK;
}

static uint64_t stated_total(span file)
{
    return number_at(file, TOTAL_AT, TOTAL_SIZE, BIG) & total_mask;
}

bool flac_looks_whole(const glimpse *g)
{
    numbering n;
    return read_numbering(g->head, skip_metadata(g->head), &n) && n.first.number == 0 &&
           stated_total(g->head) > 0 && count_samples(g->tail, &n) == stated_total(g->head);
}

/* A header is believed once the next one carries on from it. */
double flac_share_before(const glimpse *g, span piece)
{
    numbering n;
    frame f, before = {UINT64_MAX};
    if (!read_numbering(g->head, skip_metadata(g->head), &n))
        return -1;
    for (size_t at = 0; at < piece.size; at++) {
        if (piece.data[at] != 0xff || !read_frame(piece, at, &n.crc8, &f))
            continue;
        if (before.length > 0 && f.number * n.unit == before.number * n.unit + before.length)
            return (double)(f.number * n.unit) / (double)stated_total(g->head);
        before = f;
    }
    return -1;
}
