#include "transforms/image/codecs/jpeg/dc_scan.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/avx2.h"
#include "transforms/image/codecs/jpeg/bits.h"

/* One of the blocks that take turns. */
typedef struct member {
    int component;
    int16_t *first;       /* its value in the first unit */
    int64_t across, down; /* from there to the next unit's */
} member;

/* A unit is an MCU, or a block where the scan has only one component. */
typedef struct layout {
    extent size; /* counted in those */
    int member_count;
    member members[MAX_MCU_BLOCKS];
} layout;

static layout layout_of(const jpeg_header *header, const partial_scan *scan, int64_t mcu_rows,
                        const dc_plane *planes)
{
    layout l = {{header->mcus.width, mcu_rows}};
    for (int c = 0; c < header->component_count; c++) {
        int across = header->components[c].across, down = header->components[c].down;
        if (scan->components == 1U << c) {
            l.size = blocks_of_component(header, c);
            l.size.height = min_i64(l.size.height, mcu_rows * down);
            across = down = 1;
        }
        dc_plane p = planes[c];
        for (int y = 0; has_component(scan, c) && y < down; y++)
            for (int x = 0; x < across; x++)
                l.members[l.member_count++] =
                    (member){c, p.values + y * p.stride + x, across, down * p.stride};
    }
    return l;
}

static int16_t *value_in(const member *m, int64_t x, int64_t y)
{
    return m->first + y * m->down + x * m->across;
}

static AVX2 bool read_top_bits(const layout *l, const token_table *tables, bit_reader r,
                               uint64_t end, int low_bit)
{
    int32_t sums[MAX_COMPONENTS] = {0};
    for (int64_t y = 0; y < l->size.height; y++) {
        for (int64_t x = 0; x < l->size.width; x++) {
            for (const member *m = l->members; m < l->members + l->member_count; m++) {
                token t = next_token(&r, &tables[m->component]);
                consume(&r, t.bits);
                if (t.advance == UNRESOLVED || r.position > end)
                    return false;
                sums[m->component] += look_up_value(r.values, t, r.turned);
                *value_in(m, x, y) = (int16_t)((uint32_t)sums[m->component] << low_bit);
            }
        }
    }
    return true;
}

static AVX2 bool read_next_bit(const layout *l, span data, int low_bit)
{
    if (l->size.width * l->size.height * l->member_count > (int64_t)data.size * 8)
        return false;
    for (int i = 0; i < l->member_count; i++) {
        uint64_t at = (uint64_t)i;
        for (int64_t y = 0; y < l->size.height; y++) {
            for (int64_t x = 0; x < l->size.width; x++, at += (uint64_t)l->member_count) {
                int16_t *value = value_in(&l->members[i], x, y);
                *value = (int16_t)(*value | (data.data[at / 8] >> (7 - at % 8) & 1) << low_bit);
            }
        }
    }
    return true;
}

bool dc_scan_read(const jpeg_header *header, const partial_scan *scan, span data,
                  const value_lookup *values, int64_t mcu_rows, const dc_plane *planes)
{
    layout l = layout_of(header, scan, mcu_rows, planes);
    if (scan->refines)
        return read_next_bit(&l, data, scan->low_bit);
    token_table tables[MAX_COMPONENTS];
    for (int c = 0; c < header->component_count; c++)
        if (has_component(scan, c) &&
            !token_table_build(&tables[c], scan->codes[c], CODE_PARTIAL_DC))
            return false;
    return read_top_bits(&l, tables, reader_at(data.data, values, 0), data.size * 8, scan->low_bit);
}

#endif
