#include "transforms/image/codecs/jpeg/scan.h"

#ifdef __x86_64__

#include <string.h>

#include "base/sizes.h"

enum {
    FIRST_RESTART = 0xd0,
    RESTART_CYCLE = 8,
    PADDING = BATCH_BLOCKS * BLOCK_VALUES * MAX_TOKEN_BITS / 8 + sizeof(uint64_t)
};

/* Capped at more than the file has room for, so that a header cannot ask for much memory. */
static int64_t count_intervals(const jpeg_header *header)
{
    return min_i64(divide_up(header->mcus.width * header->mcus.height, header->restart_interval),
                   (int64_t)header->rest.size / 2 + 1);
}

size_t jpeg_scan_size(const jpeg_header *header)
{
    return sizeof(jpeg_scan) + (size_t)(count_intervals(header) + 1) * sizeof(uint64_t) +
           header->rest.size + PADDING;
}

static bool copy_intervals(unstuff_kernel *unstuff, span rest, int64_t count, uint8_t *data,
                           uint64_t *starts)
{
    uint8_t *out = data;
    starts[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        int due = i + 1 < count ? FIRST_RESTART + (int)(i % RESTART_CYCLE) : END_OF_IMAGE;
        if (unstuff(&rest, &out) != due)
            return false;
        starts[i + 1] = (uint64_t)(out - data) * 8;
    }
    memset(out, 0, PADDING);
    return true;
}

static bool list_blocks(jpeg_scan *scan, const jpeg_header *header)
{
    huffman_tables *tables = NULL;
    scan->block_count = 0;
    for (int c = 0; c < header->component_count; c++) {
        const jpeg_component *component = &header->components[c];
        /* Cb and Cr nearly always share their tables. */
        if (c == 0 || component->dc != component[-1].dc || component->ac != component[-1].ac) {
            tables = &scan->tables[c];
            if (!huffman_build(tables, component))
                return false;
        }
        for (int row = 0; row < component->down; row++)
            for (int column = 0; column < component->across; column++)
                scan->blocks[scan->block_count++] = (mcu_block){c, column, row, tables};
    }
    return true;
}

const jpeg_scan *jpeg_scan_open(void *memory, const jpeg_header *header, unstuff_kernel *unstuff)
{
    if (header->rest.size >= MAX_SCAN_BYTES)
        return NULL;
    int64_t intervals = count_intervals(header);
    jpeg_scan *scan = memory;
    uint64_t *starts = (uint64_t *)(scan + 1);
    uint8_t *data = (uint8_t *)(starts + intervals + 1);
    scan->data = data;
    scan->interval_starts = starts;
    scan->restart_interval = header->restart_interval;
    scan->interval_count = intervals;
    scan->stop_lookup[0] = scan->stop_lookup[1] = lone_token((token){.advance = UNRESOLVED});
    scan->idle_lookup[0] = scan->idle_lookup[1] = (token_pair){0};
    value_lookup_build(&scan->values);
    bool ok =
        copy_intervals(unstuff, header->rest, intervals, data, starts) && list_blocks(scan, header);
    return ok ? scan : NULL;
}

#endif
