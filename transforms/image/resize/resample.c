#include "transforms/image/resize/resample.h"

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/resize/sets.h"

enum {
    /* The passes take turns this often, so that reading and writing memory overlap. */
    STRIP_ROWS = 4,
    BAND_ROWS = 32, /* between two slides of the band, at least */
    /* An output this large would leave the cache before the trainer reads it. Written around the
     * cache, it is not read from memory first, and does not push out the decoder's data. */
    BYPASS_CACHE_BYTES = 128 * 1024
};

pixel_format pixel_format_make(stoker_dtype dtype, bool planar, int channels, const float *scale,
                               const float *bias)
{
    pixel_format format = {.planar = planar && channels > 1};
    for (int plane = 0; plane < RGB; plane++) {
        value_format *values = &format.planes[plane];
        values->dtype = dtype;
        for (size_t i = 0; scale && i < COUNT_OF(values->scale); i++) {
            size_t channel = format.planar ? (size_t)plane : i % (size_t)channels;
            values->scale[i] = scale[channel];
            values->bias[i] = bias[channel];
        }
    }
    return format;
}

static bool bypasses_cache(resample_target target, int64_t rows)
{
    return target.format->may_bypass_cache && target.row_stride * rows >= BYPASS_CACHE_BYTES;
}

/* One image on its way through. Rows are counted from the top of the region that is read. */
typedef struct pass {
    row_sink sink;
    const resampler *resampler;
    resample_target target;
    bool upside_down;
    bool overshoots;
    bool bypass_cache;
    int planes;
    int64_t plane_values;

    band band; /* a sliding window on the rows that have been resampled across */
    int64_t band_capacity, band_top;
    int64_t received, written;
    picture ahead; /* rows to fetch into the cache, if so many came at once */
} pass;

static uint8_t *band_row(const pass *p, int64_t row)
{
    return p->band.data + (row - p->band_top) * p->band.stride;
}

static void write_row(const pass *p, int64_t row)
{
    const tap_table *down = &p->resampler->down;
    int64_t target_row = p->upside_down ? down->outputs - 1 - row : row;
    const int16_t *weights = down->weights + row * down->taps;
    /* Many rows have a tap or two less than the table has room for. */
    bool ends_early = (weights[down->taps - 2] | weights[down->taps - 1]) == 0;
    p->resampler->kernels->blend_down(&(blend){
        .rows = band_row(p, down->first[row]),
        .stride = p->band.stride,
        .weights = weights,
        .taps = down->taps - 2 * ends_early,
        .overshoots = p->overshoots,
        .count = p->plane_values,
        .planes = p->planes,
        .plane_stride = p->band.plane_stride,
        .out_plane_stride = p->target.plane_stride,
        .format = p->target.format->planes,
        .out = p->target.data + target_row * p->target.row_stride,
        .bypass_cache = p->bypass_cache,
    });
}

/* The kernels fetch ahead as they go across. This keeps memory busy while they go down. */
static void fetch_row(picture *ahead)
{
    if (ahead->height == 0)
        return;
    for (int64_t at = 0; at < ahead->width * ahead->channels + CACHE_LINE - 1; at += CACHE_LINE)
        __builtin_prefetch(ahead->data + at);
    ahead->data += ahead->stride;
    ahead->height--;
}

static void write_ready_rows(pass *p)
{
    const tap_table *down = &p->resampler->down;
    while (p->written < down->outputs &&
           min_i64(down->first[p->written] + down->taps, down->input_size) <= p->received) {
        fetch_row(&p->ahead);
        write_row(p, p->written++);
    }
}

/* Keeps the rows that the next output may need, which are fewer than its taps. */
static void slide_band(pass *p)
{
    int64_t kept = p->resampler->down.taps - 1;
    memmove(p->band.data, band_row(p, p->received - kept), (size_t)(kept * p->band.stride));
    p->band_top = p->received - kept;
}

static void take_strip(pass *p, picture strip)
{
    if (p->received + strip.height > p->band_top + p->band_capacity)
        slide_band(p);
    band out = {band_row(p, p->received), p->band.stride, p->band.plane_stride};
    const tap_table *across = &p->resampler->across;
    if (across->copies && p->planes == 1) /* they come as the band wants them */
        picture_copy((picture){.data = out.data, .stride = out.stride}, strip);
    else if (across->taps > across->input_size) /* the others would read a missing pixel */
        plain_resample_across(strip, across, out);
    else
        p->resampler->kernels->resample_across(strip, across, out);
    p->received += strip.height;
    write_ready_rows(p);
}

static void take_rows(row_sink *self, picture rows)
{
    pass *p = (pass *)self;
    for (int64_t top = 0; top < rows.height; top += STRIP_ROWS) {
        int64_t later = min_i64(top + STRIP_ROWS + AHEAD_ROWS, rows.height);
        p->ahead = picture_part(rows, (region){0, later, rows.width, rows.height - later});
        region strip = {0, top, rows.width, min_i64(STRIP_ROWS, rows.height - top)};
        take_strip(p, picture_part(rows, strip));
    }
}

/* Kernels read past the end of a row, and may give a weight of 0 to the row after the last. No
 * output depends on either, but Valgrind cannot tell that, so new memory is cleared. */
static uint8_t *band_memory(buffer *memory, int64_t bytes)
{
    size_t needed = (size_t)bytes + CACHE_LINE;
    if (!buffer_reserve(memory, needed))
        return NULL;
    if (needed > memory->size) {
        memset(memory->data + memory->size, 0, needed - memory->size);
        memory->size = needed;
    }
    return memory->data + -(uintptr_t)memory->data % CACHE_LINE;
}

static bool make_band(pass *p, buffer *memory)
{
    const tap_table *down = &p->resampler->down;
    int64_t plane_stride = (int64_t)round_up((size_t)p->plane_values + BAND_SLACK, CACHE_LINE);
    p->band.stride = plane_stride * p->planes;
    p->band.plane_stride = p->planes > 1 ? plane_stride : 0;
    p->band_capacity = min_i64(2 * down->taps + BAND_ROWS, down->input_size + 1);
    p->band.data = band_memory(memory, p->band_capacity * p->band.stride);
    return p->band.data != NULL;
}

stoker_status resample(resampler *r, const image_input *input, axis_map x, axis_map y,
                       resample_target target, stoker_error *err)
{
    const image_kernels *kernels = r->kernels;
    bool planar = target.format->planar;
    pass p = {
        .sink = {take_rows},
        .resampler = r,
        .target = target,
        .upside_down = y.flipped,
        .overshoots = y.filter == BICUBIC || y.filter == LANCZOS,
        .planes = planar ? input->channels : 1,
        .plane_values = planar ? x.size : x.size * input->channels,
    };
    p.bypass_cache = bypasses_cache(target, y.size * p.planes);
    y.flipped = false; /* rows arrive from the top, so they are made in that order */
    if (!tap_table_build(&r->across, x, kernels->weigh) ||
        !tap_table_build(&r->down, y, kernels->weigh) ||
        (kernels->plan_across && !kernels->plan_across(&r->across, input->channels)) ||
        !make_band(&p, &r->band))
        return FAIL_MEMORY(err);

    region part = {r->across.input_start, r->down.input_start, r->across.input_size,
                   r->down.input_size};
    stoker_status status = image_input_read(input, part, &r->scratch, &p.sink, err);
    r->kernels->finish();
    return status;
}

resample_target target_from(resample_target whole, int channels, int64_t x, int64_t y)
{
    int64_t size = (int64_t)stoker_dtype_size(whole.format->planes[0].dtype);
    whole.data += y * whole.row_stride + x * size * (whole.format->planar ? 1 : channels);
    return whole;
}

stoker_status resample_colour(resampler *r, const uint8_t *colour, int channels, extent size,
                              resample_target target, stoker_error *err)
{
    static const int16_t unchanged[] = {1 << WEIGHT_BITS, 0};
    int planes = target.format->planar ? channels : 1;
    int64_t values = size.width * channels / planes;
    picture row = {band_memory(&r->band, values + BAND_SLACK), size.width, 1, values,
                   channels / planes};
    if (!row.data)
        return FAIL_MEMORY(err);
    for (int plane = 0; plane < planes; plane++) {
        picture_fill(row, colour + plane);
        for (int64_t y = 0; y < size.height; y++)
            r->kernels->blend_down(&(blend){
                .rows = row.data,
                .weights = unchanged,
                .taps = COUNT_OF(unchanged),
                .count = row.stride,
                .planes = 1,
                .format = &target.format->planes[plane],
                .out = target.data + y * target.row_stride + plane * target.plane_stride,
                .bypass_cache = bypasses_cache(target, size.height * planes),
            });
    }
    r->kernels->finish();
    return STOKER_OK;
}
