#include "transforms/image/codecs/jpeg/pixels/planes.h"

#ifdef __x86_64__

#include "base/sizes.h"
#include "transforms/image/codecs/decoder.h"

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

static bool is_chroma_narrow(const planes *p)
{
    return p->chroma == CHROMA_422 || p->chroma == CHROMA_420;
}

/* Along one axis. Where chroma is interpolated, a pixel also depends on its neighbours' MCUs. */
static void cover(int64_t *start, int64_t *length, bool interpolates, int64_t mcu_side,
                  int64_t image_side)
{
    int64_t end = divide_up(min_i64(*start + *length + interpolates, image_side), mcu_side);
    *start = max_i64(*start - interpolates, 0) / mcu_side;
    *length = end - *start;
}

static region mcus_for(const planes *p, region part)
{
    cover(&part.left, &part.width, is_chroma_narrow(p), p->mcu_size.width, p->size.width);
    cover(&part.top, &part.height, p->chroma == CHROMA_420, p->mcu_size.height, p->size.height);
    return part;
}

static plane plane_at_scale(const jpeg_kernels *kernels, int halvings)
{
    idct_kernel *const by_halvings[] = {kernels->idct, idct_4x4, idct_2x2, idct_1x1};
    return (plane){.block = {BLOCK_SIDE >> halvings, BLOCK_SIDE >> halvings},
                   .idct = by_halvings[halvings]};
}

/* As libjpeg does, this halves the chroma of 4:2:0 once less, and so need not enlarge it. That of
 * 4:2:2 is repeated at the smallest scale, and not interpolated. */
static void choose_transforms(planes *p, const jpeg_kernels *kernels, int halvings)
{
    plane luma = plane_at_scale(kernels, halvings), chroma = luma;
    if (p->chroma == CHROMA_420 && halvings > 0) {
        chroma = plane_at_scale(kernels, halvings - 1);
        p->chroma = CHROMA_444;
    } else if (p->chroma == CHROMA_422 && halvings == JPEG_HALVINGS) {
        chroma = (plane){.block = {2, 1}, .idct = idct_2x1};
        p->chroma = CHROMA_444;
    }
    for (int c = 0; c < p->header->component_count; c++) {
        p->components[c] = c == 0 ? luma : chroma;
        quantiser_init(&p->quantisers[c], p->header->components[c].steps,
                       p->components[c].idct == kernels->idct ? INT16_MAX : REDUCED_RANGE);
    }
}

bool planes_init(planes *p, const jpeg_kernels *kernels, const jpeg_header *header, int halvings,
                 region part, row_sink *sink)
{
    int64_t side = 1 << halvings;
    *p = (planes){
        .header = header,
        .size = {divide_up(header->size.width, side), divide_up(header->size.height, side)},
        .mcu_size = {header->mcu_size.width / side, header->mcu_size.height / side},
        .chroma = chroma_of(header),
        .part = part,
        .next_row = part.top,
        .sink = sink,
        .kernels = kernels};
    choose_transforms(p, kernels, halvings);
    p->mcus = mcus_for(p, part);
    p->open_row = p->mcus.top;
    return !is_chroma_narrow(p) || p->size.width >= MIN_SUBSAMPLED_WIDTH;
}

bool planes_lay_out(planes *p, buffer *scratch, size_t kept)
{
    const jpeg_header *header = p->header;
    size_t size = round_up(kept, MARGIN), starts[MAX_COMPONENTS];
    for (int c = 0; c < header->component_count; c++) {
        plane *samples = &p->components[c];
        samples->stride =
            p->mcus.width * header->components[c].across * samples->block.width + MARGIN;
        samples->rows = header->components[c].down * samples->block.height * RING_MCU_ROWS;
        starts[c] = size + MARGIN;
        size = starts[c] + (size_t)(samples->stride * samples->rows);
    }
    p->strip = (picture){.height = p->mcu_size.height + WAITING_ROWS,
                         .stride = (p->part.width + COLOUR_BLOCK) * RGB,
                         .channels = RGB};
    if (!buffer_reserve(scratch, size + (size_t)(p->strip.stride * p->strip.height) + ROW_SLACK))
        return false;
    for (int c = 0; c < header->component_count; c++)
        p->components[c].data = scratch->data + starts[c];
    p->strip.data = scratch->data + size;
    return true;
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
        uint8_t *out =
            plane_row(samples, (row * component->down + block.row) * samples->block.height) +
            (column - p->mcus.left) * across * samples->block.width;
        block_run run = across == 2
                            ? (block_run){&blocks[i], 2 * count, {1, mcu}, out, samples->stride}
                            : (block_run){&blocks[i], count, {mcu, 2 * mcu}, out, samples->stride};
        in_range &= samples->idct(&run, &p->quantisers[block.component]);
    }
    return in_range;
}

bool planes_put_blocks(planes *p, int component, int64_t column, int64_t row, int64_t count,
                       dct_block *blocks)
{
    const plane *samples = &p->components[component];
    int64_t left = p->mcus.left * p->header->components[component].across;
    uint8_t *out =
        plane_row(samples, row * samples->block.height) + (column - left) * samples->block.width;
    block_run run = {blocks, count, {1, 2}, out, samples->stride};
    return samples->idct(&run, &p->quantisers[component]);
}

/* At the image's sides, chroma is interpolated towards itself. */
static void repeat_chroma_edges(const planes *p, int64_t mcu_row)
{
    int64_t side = p->components[1].block.width;
    int64_t samples =
        min_i64(divide_up(p->size.width, 2) - p->mcus.left * side, p->mcus.width * side);
    for (int c = 1; c < MAX_COMPONENTS; c++) {
        for (int y = 0; y < side; y++) {
            uint8_t *row = plane_row(&p->components[c], mcu_row * side + y);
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
    int64_t far = clamp_i64(y / 2 + (y % 2 ? 1 : -1), 0, (p->size.height - 1) / 2);
    return (chroma_rows){plane_row(chroma, y / 2) + x / 2, plane_row(chroma, far) + x / 2};
}

static void send_rows(planes *p, int64_t end)
{
    /* Two pixels can share a chroma sample, so the strip starts at an even one. */
    int64_t extra = is_chroma_narrow(p) ? p->part.left % 2 : 0;
    int64_t x = p->part.left - extra - p->mcus.left * p->mcu_size.width;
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
    if (is_chroma_narrow(p))
        repeat_chroma_edges(p, p->open_row);
    p->open_row++;
    bool waits = p->chroma == CHROMA_420 && p->open_row < p->mcus.top + p->mcus.height;
    int64_t ready = p->open_row * p->mcu_size.height - (waits ? WAITING_ROWS : 0);
    send_rows(p, min_i64(ready, p->part.top + p->part.height));
}

#endif
