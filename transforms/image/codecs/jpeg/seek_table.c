#include "transforms/image/codecs/jpeg/seek_table.h"

#include <stdatomic.h>

#include "base/sizes.h"

/* A point holds the bit's number, and below it the DC values, raised so as not to be negative.
 * That is enough for files of 256 MiB, and for any DC that 8-bit samples can have. */
enum { DC_BITS = 11, DC_RAISE = 1 << (DC_BITS - 1), POSITION_BITS = 64 - MAX_COMPONENTS * DC_BITS };

seek_table seek_table_over(seek_point *points, const jpeg_header *header)
{
    int step_bits = header->mcu_size.width == BLOCK_SIDE ? 3 : 2; /* 64 pixels */
    bool is_needed = header->restart_interval > 1 << step_bits;
    int64_t count = divide_up(header->mcus.width * header->mcus.height, 1 << step_bits);
    return is_needed ? (seek_table){points, count, step_bits} : (seek_table){NULL, 0, step_bits};
}

void seek_table_record(const seek_table *table, const scan_cursor *cursor)
{
    int64_t index = cursor->mcu >> table->step_bits;
    if (!table->points || index << table->step_bits != cursor->mcu || index >= table->count)
        return;
    uint64_t point = cursor->bit, excess = cursor->bit >> POSITION_BITS;
    for (int c = 0; c < MAX_COMPONENTS; c++) {
        uint32_t raised = (uint32_t)(cursor->dc[c] + DC_RAISE);
        point = point << DC_BITS | raised;
        excess |= raised >> DC_BITS;
    }
    if (!excess)
        seek_point_set(&table->points[index], point);
}

static void unpack_point(uint64_t point, scan_cursor *cursor)
{
    for (int c = MAX_COMPONENTS - 1; c >= 0; c--, point >>= DC_BITS)
        cursor->dc[c] = (int32_t)(point % (1 << DC_BITS)) - DC_RAISE;
    cursor->bit = point;
}

void seek_towards(const seek_table *table, const jpeg_scan *scan, scan_cursor *cursor, int64_t mcu)
{
    scan_cursor restart = start_of_interval(scan, mcu / scan->restart_interval);
    if (restart.mcu > cursor->mcu)
        *cursor = restart;
    int64_t passed = cursor->mcu >> table->step_bits;
    for (int64_t index = mcu >> table->step_bits; table->points && index > passed; index--) {
        uint64_t point = atomic_load_explicit(&table->points[index], memory_order_relaxed);
        if (point) {
            cursor->mcu = index << table->step_bits;
            unpack_point(point, cursor);
            return;
        }
    }
}
