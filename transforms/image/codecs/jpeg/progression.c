#include "transforms/image/codecs/jpeg/progression.h"

#include <string.h>

enum {
    MAX_LOW_BIT = 4, /* so that any coefficient fits 16 bits */
    /* libjpeg fails if a DC outgrows 32 bits, even below the region. It cannot in so few blocks. */
    MAX_BLOCKS = 1 << 20,
    NONE_YET = 0xff
};

static bool is_allowed(const partial_scan *scan)
{
    bool has_one_component = (scan->components & (scan->components - 1)) == 0;
    bool is_band = scan->first <= scan->last && scan->last < BLOCK_VALUES && has_one_component;
    return scan->low_bit <= MAX_LOW_BIT && (scan->first == 0 ? scan->last == 0 : is_band);
}

static bool completes_component(const jpeg_header *header, int component)
{
    static const uint8_t complete[BLOCK_VALUES];
    uint8_t low_bits[BLOCK_VALUES];
    memset(low_bits, NONE_YET, sizeof low_bits);
    for (int i = 0; i < header->partial_scan_count; i++) {
        const partial_scan *scan = &header->partial_scans[i];
        for (int k = scan->first; has_component(scan, component) && k <= scan->last; k++) {
            if (low_bits[k] != (scan->refines ? scan->low_bit + 1 : NONE_YET))
                return false;
            low_bits[k] = (uint8_t)scan->low_bit;
        }
    }
    return memcmp(low_bits, complete, sizeof complete) == 0;
}

bool is_sound_progression(const jpeg_header *header)
{
    for (int i = 0; i < header->partial_scan_count; i++)
        if (!is_allowed(&header->partial_scans[i]))
            return false;
    for (int c = 0; c < header->component_count; c++)
        if (!completes_component(header, c))
            return false;
    const jpeg_component *luma = &header->components[0];
    return header->mcus.width * header->mcus.height * luma->across * luma->down <= MAX_BLOCKS;
}
