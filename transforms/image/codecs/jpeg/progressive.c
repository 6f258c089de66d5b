/* A file whose scans each hold a part of every block. libjpeg reads them one after another into
 * coefficients for the whole image. Here they take turns, a few blocks at a time, so that they can
 * stop after the region, and with a seek table start near it. */
#include "transforms/image/codecs/jpeg/process.h"

#ifdef __x86_64__

#include <stdatomic.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/jpeg/band_scan.h"
#include "transforms/image/codecs/jpeg/dc_scan.h"
#include "transforms/image/codecs/jpeg/stuffing.h"

/* One component's band scans, which all stand before the same block. */
typedef struct layer {
    int component;
    extent blocks;
    band_scan *scans;
    int scan_count;
    int64_t next_block;
    seek_point *points; /* each scan's cursor at every BAND_BATCH blocks; or NULL */
} layer;

/* What the memory begins with. The DCs and the coded data follow. */
typedef struct decoding {
    band_scan scans[MAX_PARTIAL_SCANS];
    layer layers[MAX_COMPONENTS];
    dc_plane dcs[MAX_COMPONENTS];
} decoding;

static bool is_band_of(const partial_scan *scan, int component)
{
    return scan->first > 0 && has_component(scan, component);
}

/* ---- The seek table ---- */

enum { ENDED_BITS = 15 };

static int64_t count_layer_points(const jpeg_header *header, int component)
{
    int64_t scans = 0;
    for (int i = 0; i < header->partial_scan_count; i++)
        scans += is_band_of(&header->partial_scans[i], component);
    extent blocks = blocks_of_component(header, component);
    return blocks.width * blocks.height / BAND_BATCH * scans;
}

static int64_t count_seek_points(const jpeg_header *header)
{
    int64_t count = 0;
    for (int c = 0; c < header->component_count; c++)
        count += count_layer_points(header, c);
    return count;
}

/* The first block has none, so no point is 0. */
static seek_point *points_before(const layer *l, int64_t block)
{
    return &l->points[(block / BAND_BATCH - 1) * l->scan_count];
}

static void record_cursors(const layer *l)
{
    if (!l->points || l->next_block % BAND_BATCH != 0)
        return;
    seek_point *points = points_before(l, l->next_block);
    for (int i = 0; i < l->scan_count; i++)
        seek_point_set(&points[i], l->scans[i].cursor.bit << ENDED_BITS | l->scans[i].cursor.ended);
}

/* False unless all are there: a worker may have been killed between two. */
static bool restore_cursors(layer *l, int64_t block)
{
    const seek_point *points = points_before(l, block);
    uint64_t found[MAX_PARTIAL_SCANS];
    for (int i = 0; i < l->scan_count; i++) {
        found[i] = atomic_load_explicit(&points[i], memory_order_relaxed);
        if (!found[i])
            return false;
    }
    for (int i = 0; i < l->scan_count; i++)
        l->scans[i].cursor = (band_cursor){found[i] >> ENDED_BITS, found[i] % (1 << ENDED_BITS)};
    l->next_block = block;
    return true;
}

static void jump_towards(layer *l, int64_t block)
{
    block -= block % BAND_BATCH;
    while (l->points && block > l->next_block && !restore_cursors(l, block))
        block -= BAND_BATCH;
}

/* ---- Decoding ---- */

/* Batches end at the table's places, so that it can be filled between them. */
static int64_t batch_size(const layer *l, int64_t end)
{
    return min_i64(end - l->next_block, BAND_BATCH - l->next_block % BAND_BATCH);
}

/* Without `blocks`, it only passes over them. */
static bool read_batch(layer *l, int64_t count, dct_block *blocks)
{
    coefficient_set sets[BAND_BATCH] = {0};
    for (int i = 0; i < l->scan_count; i++)
        if (!band_scan_read(&l->scans[i], count, sets, blocks))
            return false;
    l->next_block += count;
    record_cursors(l);
    return true;
}

static bool decode_block_row(layer *l, dc_plane dcs, int64_t row, planes *out, dct_block *blocks)
{
    int across = out->header->components[l->component].across;
    int64_t start = row * l->blocks.width, first = start + out->mcus.left * across;
    int64_t end = min_i64(first + out->mcus.width * across, start + l->blocks.width);
    jump_towards(l, first);
    while (l->next_block < first)
        if (!read_batch(l, batch_size(l, first), NULL))
            return false;
    while (l->next_block < end) {
        int64_t column = l->next_block - start, count = batch_size(l, end);
        for (int64_t i = 0; i < count; i++)
            blocks[i].values[0] = dcs.values[row * dcs.stride + column + i];
        if (!read_batch(l, count, blocks) ||
            !planes_put_blocks(out, l->component, column, row, count, blocks))
            return false;
    }
    return true;
}

static bool decode_mcu_row(decoding *d, planes *out, dct_block *blocks)
{
    for (int c = 0; c < out->header->component_count; c++) {
        int down = out->header->components[c].down;
        int64_t end = min_i64((out->open_row + 1) * down, d->layers[c].blocks.height);
        for (int64_t row = out->open_row * down; row < end; row++)
            if (!decode_block_row(&d->layers[c], d->dcs[c], row, out, blocks))
                return false;
    }
    return true;
}

/* ---- Setting out ---- */

static int64_t count_dcs(const jpeg_header *header, int component)
{
    const jpeg_component *c = &header->components[component];
    return header->mcus.width * header->mcus.height * c->across * c->down;
}

static size_t memory_for(const jpeg_header *header)
{
    size_t size = sizeof(decoding) + header->rest.size + BAND_PADDING;
    for (int c = 0; c < header->component_count; c++)
        size += (size_t)count_dcs(header, c) * sizeof(int16_t);
    return size;
}

/* Returns the memory after them. */
static uint8_t *lay_out_dcs(decoding *d, const jpeg_header *header)
{
    int16_t *start = (int16_t *)(d + 1), *next = start;
    for (int c = 0; c < header->component_count; c++) {
        d->dcs[c] = (dc_plane){next, header->mcus.width * header->components[c].across};
        next += count_dcs(header, c);
    }
    memset(start, 0, (size_t)(next - start) * sizeof *start);
    return (uint8_t *)next;
}

static void unstuff_scans(unstuff_kernel *unstuff, const jpeg_header *header, uint8_t *out,
                          span *data)
{
    for (int i = 0; i < header->partial_scan_count; i++) {
        span stuffed = header->partial_scans[i].data;
        data[i].data = out;
        unstuff(&stuffed, &out);
        data[i].size = (size_t)(out - data[i].data);
    }
    memset(out, 0, BAND_PADDING);
}

static bool open_layers(decoding *d, const jpeg_header *header, const span *data,
                        const band_lookups *lookups, seek_point *points)
{
    band_scan *scan = d->scans;
    for (int c = 0; c < header->component_count; c++) {
        d->layers[c] = (layer){c, blocks_of_component(header, c), scan, .points = points};
        for (int i = 0; i < header->partial_scan_count; i++) {
            const partial_scan *spec = &header->partial_scans[i];
            if (!is_band_of(spec, c))
                continue;
            if (!band_scan_open(scan++, spec, data[i], lookups))
                return false;
            d->layers[c].scan_count++;
        }
        if (points)
            points += count_layer_points(header, c);
    }
    return true;
}

static void decode(planes *out, void *memory, seek_point *points)
{
    const jpeg_header *header = out->header;
    int64_t end_row = out->mcus.top + out->mcus.height;
    decoding *d = memory;
    span data[MAX_PARTIAL_SCANS];
    unstuff_scans(out->kernels->unstuff, header, lay_out_dcs(d, header), data);
    band_lookups lookups;
    band_lookups_build(&lookups);
    if (!open_layers(d, header, data, &lookups, points))
        return;
    for (int c = 0; c < header->component_count; c++)
        if (planes_want_only_dcs(out, c))
            d->layers[c] = (layer){c, d->layers[c].blocks};
    for (int i = 0; i < header->partial_scan_count; i++) {
        const partial_scan *spec = &header->partial_scans[i];
        if (spec->first == 0 &&
            !dc_scan_read(header, spec, data[i], &lookups.values, end_row, d->dcs))
            return;
    }
    dct_block blocks[BAND_BATCH] = {0};
    while (out->open_row < end_row && decode_mcu_row(d, out, blocks))
        planes_finish_row(out);
}

const jpeg_process progressive_process = {count_seek_points, memory_for, decode};

#endif
