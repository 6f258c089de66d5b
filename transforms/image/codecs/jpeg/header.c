#include "transforms/image/codecs/jpeg/header.h"

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/decoder.h"
#include "transforms/image/codecs/jpeg/progression.h"
#include "transforms/image/codecs/jpeg/stuffing.h"
#include "transforms/image/codecs/orientation.h"

enum {
    BASELINE_FRAME = 0xc0,
    EXTENDED_FRAME = 0xc1,
    PROGRESSIVE_FRAME = 0xc2,
    HUFFMAN_TABLES = 0xc4,
    START_OF_IMAGE = 0xd8,
    START_OF_SCAN = 0xda,
    QUANTISATION_TABLES = 0xdb,
    RESTART_INTERVAL = 0xdd,
    FIRST_APPLICATION = 0xe0,
    EXIF = 0xe1,
    ADOBE = 0xee,
    LAST_APPLICATION = 0xef,
    COMMENT = 0xfe
};

enum { TABLE_SLOTS = 4, MAX_SYMBOLS = 256, MAX_SAMPLING = 4, LIBJPEG_MAX_SIDE = 65500 };

typedef struct frame_entry {
    uint8_t id, sampling, steps_slot;
} frame_entry;

typedef struct scan_entry {
    uint8_t id, huffman_slots;
} scan_entry;

typedef struct parser {
    jpeg_header *header;
    const frame_entry *frame;
    const uint8_t *steps[TABLE_SLOTS];
    const huffman_spec *dc[TABLE_SLOTS], *ac[TABLE_SLOTS];
    bool may_be_rgb, is_progressive;
} parser;

static bool read_quantisation_tables(parser *p, span body)
{
    for (uint8_t slot; span_read(&body, &slot, 1);) {
        /* The high half of the byte, if set, would announce 16-bit steps. */
        if (slot >= TABLE_SLOTS)
            return false;
        p->steps[slot] = span_skip(&body, BLOCK_VALUES);
        if (!p->steps[slot])
            return false;
    }
    return true;
}

static bool read_huffman_tables(parser *p, span body)
{
    for (uint8_t name; span_read(&body, &name, 1);) {
        int is_ac = name >> 4, slot = name & 15;
        const huffman_spec *spec = span_skip(&body, sizeof *spec);
        if (!spec || is_ac > 1 || slot >= TABLE_SLOTS)
            return false;
        size_t symbols = 0;
        for (int i = 0; i < MAX_CODE_BITS; i++)
            symbols += spec->counts[i];
        if (symbols > MAX_SYMBOLS || !span_skip(&body, symbols))
            return false;
        (is_ac ? p->ac : p->dc)[slot] = spec;
    }
    return true;
}

static bool read_frame(parser *p, span body)
{
    struct {
        uint8_t precision, height[2], width[2], count;
    } start;
    if (p->frame || !span_read(&body, &start, sizeof start))
        return false;
    extent size = {unpack_integer(start.width, 2, true), unpack_integer(start.height, 2, true)};
    p->header->size = size;
    p->header->component_count = start.count;
    p->frame = (const frame_entry *)body.data;
    return start.precision == 8 && (start.count == 1 || start.count == MAX_COMPONENTS) &&
           body.size == start.count * sizeof *p->frame && min_i64(size.width, size.height) > 0 &&
           max_i64(size.width, size.height) <= LIBJPEG_MAX_SIDE;
}

static void read_adobe(parser *p, span body)
{
    enum { TRANSFORM_AT = 11, YCBCR = 1 };
    if (body.size > TRANSFORM_AT && memcmp(body.data, "Adobe", 5) == 0)
        p->may_be_rgb |= body.data[TRANSFORM_AT] != YCBCR;
}

static bool read_segment(parser *p, uint8_t marker, span body)
{
    switch (marker) {
    case BASELINE_FRAME:
    case EXTENDED_FRAME:
    case PROGRESSIVE_FRAME:
        p->is_progressive = marker == PROGRESSIVE_FRAME;
        return read_frame(p, body);
    case HUFFMAN_TABLES:
        return read_huffman_tables(p, body);
    case QUANTISATION_TABLES:
        return read_quantisation_tables(p, body);
    case RESTART_INTERVAL:
        if (body.size != 2)
            return false;
        p->header->restart_interval = unpack_integer(body.data, 2, true);
        return true;
    case EXIF:
        if (!p->header->orientation)
            p->header->orientation = exif_orientation(body);
        return true;
    case ADOBE:
        read_adobe(p, body);
        return true;
    default:
        return marker == COMMENT || (marker >= FIRST_APPLICATION && marker <= LAST_APPLICATION);
    }
}

static bool make_components(const parser *p)
{
    for (int c = 0; c < p->header->component_count; c++) {
        frame_entry entry = p->frame[c];
        int across = entry.sampling >> 4, down = entry.sampling & 15;
        if (entry.steps_slot >= TABLE_SLOTS || !p->steps[entry.steps_slot] ||
            min_i64(across, down) == 0 || max_i64(across, down) > MAX_SAMPLING)
            return false;
        p->header->components[c] = (jpeg_component){across, down, p->steps[entry.steps_slot]};
    }
    return true;
}

/* NULL if it has not been defined. */
static const huffman_spec *table_in(const huffman_spec *const tables[TABLE_SLOTS], int slot)
{
    return slot < TABLE_SLOTS ? tables[slot] : NULL;
}

static bool read_whole_scan(parser *p, span body)
{
    static const uint8_t all_coefficients[] = {0, BLOCK_VALUES - 1, 0};
    uint8_t count;
    if (!span_read(&body, &count, 1) || count != p->header->component_count)
        return false;
    for (int c = 0; c < count; c++) {
        scan_entry entry;
        if (!span_read(&body, &entry, sizeof entry) || entry.id != p->frame[c].id)
            return false;
        jpeg_component *component = &p->header->components[c];
        component->dc = table_in(p->dc, entry.huffman_slots >> 4);
        component->ac = table_in(p->ac, entry.huffman_slots & 15);
        if (!component->dc || !component->ac)
            return false;
    }
    return body.size == sizeof all_coefficients &&
           memcmp(body.data, all_coefficients, body.size) == 0;
}

static bool read_partial_scan(const parser *p, span body, partial_scan *scan)
{
    uint8_t count;
    struct {
        uint8_t first, last, bits;
    } band;
    if (!span_read(&body, &count, 1) || count == 0)
        return false;
    const scan_entry *entry = span_skip(&body, count * sizeof *entry);
    if (!entry || !span_read(&body, &band, sizeof band) || body.size > 0)
        return false;
    int low_bit = band.bits & 15, low_bit_before = band.bits >> 4;
    *scan = (partial_scan){0, band.first, band.last, low_bit, low_bit_before > 0};
    for (int c = 0; c < p->header->component_count && count > 0; c++) {
        if (entry->id != p->frame[c].id)
            continue;
        scan->components |= 1U << c;
        scan->codes[c] = band.first > 0 ? table_in(p->ac, entry->huffman_slots & 15)
                                        : table_in(p->dc, entry->huffman_slots >> 4);
        entry++, count--;
    }
    return count == 0 && (!scan->refines || low_bit_before == low_bit + 1);
}

static bool is_common_colour(const parser *p)
{
    const frame_entry *y = p->frame, *cb = y + 1, *cr = y + 2;
    /* Rising numbers are distinct, and do not spell "RGB". */
    bool is_ycbcr = !p->may_be_rgb && y->id < cb->id && cb->id < cr->id;
    bool is_subsampled = y->sampling == 0x21 || y->sampling == 0x22;
    return is_ycbcr && cb->sampling == 0x11 && cr->sampling == 0x11 &&
           (is_subsampled ? p->header->size.width >= MIN_SUBSAMPLED_WIDTH : y->sampling == 0x11);
}

static void count_mcus(jpeg_header *header)
{
    jpeg_component *luma = &header->components[0];
    if (header->component_count == 1) /* it takes turns with nothing, whatever it declares */
        luma->across = luma->down = 1;
    header->mcu_size = (extent){luma->across * BLOCK_SIDE, luma->down * BLOCK_SIDE};
    header->mcus = (extent){divide_up(header->size.width, header->mcu_size.width),
                            divide_up(header->size.height, header->mcu_size.height)};
    if (header->restart_interval == 0)
        header->restart_interval = header->mcus.width * header->mcus.height;
}

static bool next_segment(span *file, uint8_t *marker, span *body)
{
    const uint8_t *start = span_skip(file, 4);
    if (!start || start[0] != 0xff)
        return false;
    size_t length = unpack_integer(start + 2, 2, true); /* it counts itself */
    *marker = start[1];
    *body = (span){file->data, length - 2};
    return length >= 2 && span_skip(file, body->size);
}

/* From the first one's segment, which has just been taken from the file. */
static bool read_partial_scans(parser *p, span body, span file)
{
    jpeg_header *header = p->header;
    while (header->partial_scan_count < MAX_PARTIAL_SCANS) {
        partial_scan *scan = &header->partial_scans[header->partial_scan_count++];
        if (!read_partial_scan(p, body, scan))
            return false;
        scan->data = up_to_marker(file);
        if (scan->data.size == 0)
            return false;
        span_skip(&file, scan->data.size - MARKER_BYTES);
        if (file.data[1] == END_OF_IMAGE)
            return is_sound_progression(header);
        uint8_t marker;
        do {
            if (!next_segment(&file, &marker, &body))
                return false;
        } while (marker == HUFFMAN_TABLES && read_huffman_tables(p, body));
        if (marker != START_OF_SCAN)
            return false;
    }
    return false;
}

bool jpeg_header_read(jpeg_header *header, span file)
{
    *header = (jpeg_header){0};
    parser p = {header};
    const uint8_t *start = span_skip(&file, 2);
    if (!start || start[0] != 0xff || start[1] != START_OF_IMAGE)
        return false;
    uint8_t marker;
    span body;
    do {
        if (!next_segment(&file, &marker, &body))
            return false;
    } while (read_segment(&p, marker, body));
    if (marker != START_OF_SCAN || !p.frame || !make_components(&p) ||
        (header->component_count > 1 && !is_common_colour(&p)) ||
        (p.is_progressive && header->restart_interval > 0))
        return false;
    count_mcus(header);
    header->rest = file;
    return p.is_progressive ? read_partial_scans(&p, body, file) : read_whole_scan(&p, body);
}

extent blocks_of_component(const jpeg_header *header, int component)
{
    extent luma = {divide_up(header->size.width, BLOCK_SIDE),
                   divide_up(header->size.height, BLOCK_SIDE)};
    return component == 0 ? luma : header->mcus;
}
