#include "transforms/image/codecs/jpeg/pixels/planes.h"

#ifdef __x86_64__

#include "base/sizes.h"

enum {
    /* At 4:2:0 an MCU's last row waits for the chroma below it. So does the one before, since rows
     * are resampled in pairs. */
    WAITING_ROWS = 2,
    RING_MCU_ROWS = OPEN_MCU_ROWS + 1,
    MARGIN = 2 * COLOUR_BLOCK /* around the rows of a plane */
};

static chroma_kind chroma_of(const jpeg_header *header)
{
    const jpeg_component *luma = &header->components[0];
    if (header->component_count == 1)
        return CHROMA_NONE;
    return luma->down == 2 ? CHROMA_420 : luma->across == 2 ? CHROMA_422 : CHROMA_444;
}

/* Along one axis. Where chroma is interpolated, a pixel also depends on its neighbours' MCUs. */
static void cover(int64_t *start, int64_t *length, int64_t mcu_side, int64_t image_side)
{
    int64_t reach = mcu_side > BLOCK_SIDE;
    int64_t end = divide_up(min_i64(*start + *length + reach, image_side), mcu_side);
    *start = max_i64(*start - reach, 0) / mcu_side;
    *length = end - *start;
}

static region mcus_for(const jpeg_header *header, region part)
{
    cover(&part.left, &part.width, header->mcu_size.width, header->size.width);
    cover(&part.top, &part.height, header->mcu_size.height, header->size.height);
    return part;
}

static bool lay_out(planes *p, buffer *scratch, size_t kept)
{
    const jpeg_header *header = p->header;
    size_t size = round_up(kept, MARGIN), starts[MAX_COMPONENTS];
    for (int c = 0; c < header->component_count; c++) {
        plane *samples = &p->components[c];
        samples->stride = p->mcus.width * header->components[c].across * BLOCK_SIDE + MARGIN;
        samples->rows = header->components[c].down * BLOCK_SIDE * RING_MCU_ROWS;
        starts[c] = size + MARGIN;
        size = starts[c] + (size_t)(samples->stride * samples->rows);
    }
    p->strip = (picture){.height = header->mcu_size.height + WAITING_ROWS,
                         .stride = (p->part.width + COLOUR_BLOCK) * RGB,
                         .channels = RGB};
    if (!buffer_reserve(scratch, size + (size_t)(p->strip.stride * p->strip.height) + ROW_SLACK))
        return false;
    for (int c = 0; c < header->component_count; c++)
        p->components[c].data = scratch->data + starts[c];
    p->strip.data = scratch->data + size;
    return true;
}

bool planes_open(planes *p, const jpeg_kernels *kernels, const jpeg_header *header, region part,
                 row_sink *sink, buffer *scratch, size_t kept)
{
    region mcus = mcus_for(header, part);
    *p = (planes){header, chroma_of(header), part, mcus, mcus.top, part.top, sink, kernels};
    for (int c = 0; c < header->component_count; c++)
        quantiser_init(&p->quantisers[c], header->components[c].steps);
    return lay_out(p, scratch, kept);
}

static uint8_t *plane_row(const plane *p, int64_t y)
{
    return p->data + (y & (p->rows - 1)) * p->stride;
}

bool planes_put(planes *p, const jpeg_scan *scan, int64_t column, int64_t row, int64_t count,
                dct_block *blocks)
{
    bool in_range = true;
    int64_t mcu = scan->block_count;
    for (int i = 0, across; i < mcu; i += across) {
        mcu_block block = scan->blocks[i];
        const jpeg_component *component = &p->header->components[block.component];
        const plane *samples = &p->components[block.component];
        across = component->across;
        uint8_t *out = plane_row(samples, (row * component->down + block.row) * BLOCK_SIDE) +
                       (column - p->mcus.left) * across * BLOCK_SIDE;
        block_run run = across == 2
                            ? (block_run){&blocks[i], 2 * count, {1, mcu}, out, samples->stride}
                            : (block_run){&blocks[i], count, {mcu, 2 * mcu}, out, samples->stride};
        in_range &= p->kernels->idct(&run, &p->quantisers[block.component]);
    }
    return in_range;
}

bool planes_put_blocks(planes *p, int component, int64_t column, int64_t row, int64_t count,
                       dct_block *blocks)
{
    const plane *samples = &p->components[component];
    int64_t left = p->mcus.left * p->header->components[component].across;
    uint8_t *out = plane_row(samples, row * BLOCK_SIDE) + (column - left) * BLOCK_SIDE;
    block_run run = {blocks, count, {1, 2}, out, samples->stride};
    return p->kernels->idct(&run, &p->quantisers[component]);
}

/* At the image's sides, chroma is interpolated towards itself. */
static void repeat_chroma_edges(const planes *p, int64_t mcu_row)
{
    int64_t samples = min_i64(divide_up(p->header->size.width, 2) - p->mcus.left * BLOCK_SIDE,
                              p->mcus.width * BLOCK_SIDE);
    for (int c = 1; c < MAX_COMPONENTS; c++) {
        for (int y = 0; y < BLOCK_SIDE; y++) {
            uint8_t *row = plane_row(&p->components[c], mcu_row * BLOCK_SIDE + y);
            row[-1] = row[0];
            row[samples] = row[samples - 1];
        }
    }
}

/* For the pixels of the image's row `y`, from column `x` of the luma plane. */
static chroma_rows chroma_for(const planes *p, const plane *chroma, int64_t x, int64_t y)
{
    if (p->chroma == CHROMA_NONE)
        return (chroma_rows){0};
    if (p->chroma != CHROMA_420)
        return (chroma_rows){plane_row(chroma, y) + (p->chroma == CHROMA_422 ? x / 2 : x)};
    int64_t far = clamp_i64(y / 2 + (y % 2 ? 1 : -1), 0, (p->header->size.height - 1) / 2);
    return (chroma_rows){plane_row(chroma, y / 2) + x / 2, plane_row(chroma, far) + x / 2};
}

static void send_rows(planes *p, int64_t end)
{
    /* Two pixels can share a chroma sample, so the strip starts at an even one. */
    int64_t extra = p->part.left % 2;
    int64_t x = p->part.left - extra - p->mcus.left * p->header->mcu_size.width;
    int64_t count = 0;
    for (int64_t y = p->next_row; y < end; y++) {
        component_rows rows = {plane_row(&p->components[0], y) + x,
                               chroma_for(p, &p->components[1], x, y),
                               chroma_for(p, &p->components[2], x, y)};
        p->kernels->colour_convert(p->chroma, &rows, extra + p->part.width,
                                   picture_at(p->strip, 0, count++));
    }
    if (count > 0)
        p->sink->take(p->sink, picture_part(p->strip, (region){extra, 0, p->part.width, count}));
    p->next_row += count;
}

void planes_finish_row(planes *p)
{
    if (p->chroma == CHROMA_422 || p->chroma == CHROMA_420)
        repeat_chroma_edges(p, p->open_row);
    p->open_row++;
    bool waits = p->chroma == CHROMA_420 && p->open_row < p->mcus.top + p->mcus.height;
    int64_t ready = p->open_row * p->header->mcu_size.height - (waits ? WAITING_ROWS : 0);
    send_rows(p, min_i64(ready, p->part.top + p->part.height));
}

#endif
