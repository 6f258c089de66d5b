#include "transforms/video/module/pixels.h"

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/error.h"
#include "base/sizes.h"

/* swscale's vectors may write past a row's end, and need rows that are aligned. */
enum { STRIP_ROWS = 16, ALIGNMENT = 64, UNIT = 1 << 16 };

/* ---- Orientation ---- */

static const int32_t *display_matrix(const AVStream *stream)
{
    size_t size = 0;
#if LIBAVFORMAT_VERSION_MAJOR >= 61
    const AVPacketSideData *side =
        av_packet_side_data_get(stream->codecpar->coded_side_data,
                                stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    const void *matrix = side ? side->data : NULL;
    size = side ? side->size : 0;
#else
    const void *matrix = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
#endif
    return size >= 9 * sizeof(int32_t) ? matrix : NULL;
}

/* A pixel (x, y) goes to (a x + c y, b x + d y). Less than a degree off counts as nothing. */
stoker_status find_orientation(const AVStream *stream, int *orientation, stoker_error *err)
{
    const int32_t *matrix = display_matrix(stream);
    *orientation = 1;
    if (!matrix)
        return STOKER_OK;
    double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    double straight = fabs(a) + fabs(d), crossed = fabs(b) + fabs(c);
    if (crossed <= straight / 57)
        *orientation = d >= 0 ? (a >= 0 ? 1 : 2) : (a < 0 ? 3 : 4);
    else if (straight <= crossed / 57)
        *orientation = b > 0 ? (c > 0 ? 5 : 6) : (c < 0 ? 7 : 8);
    else
        return FAIL(
            err, STOKER_ERROR_DATA,
            "the video is to be shown turned by %.0f degrees, and stoker turns only by right "
            "angles",
            atan2(b, a) * 180 / M_PI);
    return STOKER_OK;
}

/* ---- Colours ---- */

/* swscale would take any other for BT.601. */
static bool is_known_matrix(int matrix)
{
    return matrix <= AVCOL_SPC_SMPTE240M || matrix == AVCOL_SPC_BT2020_NCL;
}

static stoker_status prepare(rgb_frame *f, int width, int height, stoker_error *err)
{
    const AVFrame *in = f->decoded;
    conversion wanted = {width, height, in->format, (int)in->colorspace, (int)in->color_range};
    if (f->converter && memcmp(&wanted, &f->made_for, sizeof wanted) == 0)
        return STOKER_OK;
    if (!is_known_matrix(wanted.matrix))
        return FAIL(err, STOKER_ERROR_DATA, "the video's colour matrix (%s) cannot be converted",
                    av_color_space_name(in->colorspace) ? av_color_space_name(in->colorspace)
                                                        : "?");
    sws_freeContext(f->converter);
    f->made_for = wanted;
    f->converter = sws_getContext(width, height, in->format, width, height, AV_PIX_FMT_RGB24,
                                  SWS_BILINEAR, NULL, NULL, NULL);
    if (!f->converter)
        return FAIL(err, STOKER_ERROR_DATA, "frames of %dx%d in %s cannot be converted", width,
                    height, av_get_pix_fmt_name(in->format));
    int *unused, *table, is_full, out_is_full, brightness, contrast, saturation;
    sws_getColorspaceDetails(f->converter, &unused, &is_full, &table, &out_is_full, &brightness,
                             &contrast, &saturation);
    if (in->color_range != AVCOL_RANGE_UNSPECIFIED)
        is_full = in->color_range == AVCOL_RANGE_JPEG;
    sws_setColorspaceDetails(f->converter, sws_getCoefficients(wanted.matrix), is_full, table,
                             out_is_full, 0, UNIT, UNIT);
    return STOKER_OK;
}

/* `block` has the converter's size. Only planar YUV may begin anywhere but in the corner. */
static stoker_status convert(rgb_frame *f, region block, picture *out, stoker_error *err)
{
    const AVFrame *in = f->decoded;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(in->format);
    int stride = (int)round_up((size_t)block.width * RGB, ALIGNMENT) + ALIGNMENT;
    if (!buffer_reserve(&f->rows, (size_t)(stride * block.height) + ALIGNMENT))
        return FAIL_MEMORY(err);
    uint8_t *rows = f->rows.data + (-(uintptr_t)f->rows.data % ALIGNMENT);
    const uint8_t *planes[4] = {in->data[0], in->data[1], in->data[2], in->data[3]};
    for (int i = 0; (block.left || block.top) && i < 3; i++)
        planes[i] += (block.top >> (i ? format->log2_chroma_h : 0)) * in->linesize[i] +
                     (block.left >> (i ? format->log2_chroma_w : 0));
    if (sws_scale(f->converter, planes, in->linesize, 0, (int)block.height, (uint8_t *[4]){rows},
                  (int[4]){stride}) != block.height)
        return FAIL(err, STOKER_ERROR_DATA, "a frame cannot be converted to RGB");
    *out = (picture){rows, block.width, block.height, stride, RGB};
    return STOKER_OK;
}

/* For these swscale repeats each sample of colour, so a pixel does not depend on its neighbours. */
static bool converts_in_blocks(const AVFrame *in)
{
    bool is_plain = in->format == AV_PIX_FMT_YUV420P || in->format == AV_PIX_FMT_YUVJ420P;
    return is_plain && in->width % 2 == 0 && in->height % 2 == 0 && in->height >= STRIP_ROWS;
}

/* Only the part, and in strips that are still in the cache when the sink resizes them. */
static stoker_status send_strips(rgb_frame *f, region part, row_sink *sink, stoker_error *err)
{
    region block = {.left = part.left / 16 * 16, .height = STRIP_ROWS};
    block.width =
        min_i64((int64_t)round_up((size_t)(part.left + part.width), 16), f->decoded->width) -
        block.left;
    TRY(prepare(f, (int)block.width, STRIP_ROWS, err));
    for (int64_t top = part.top, end = part.top + part.height; top < end;
         top = block.top + STRIP_ROWS) {
        picture strip;
        block.top = min_i64(top / 2 * 2, f->decoded->height - STRIP_ROWS);
        TRY(convert(f, block, &strip, err));
        int64_t rows = min_i64(end, block.top + STRIP_ROWS) - top;
        sink->take(sink, picture_part(strip, (region){part.left - block.left, top - block.top,
                                                      part.width, rows}));
    }
    return STOKER_OK;
}

/* swscale takes these two pixels at a time, and without x86's vectors it leaves a last odd one
 * unwritten. So it gets one more column, which lies in the frame's padding or in its next row. */
static int width_to_convert(const AVFrame *in)
{
    bool goes_in_pairs = in->format == AV_PIX_FMT_YUV420P || in->format == AV_PIX_FMT_YUVJ420P ||
                         in->format == AV_PIX_FMT_YUV422P || in->format == AV_PIX_FMT_YUVJ422P ||
                         in->format == AV_PIX_FMT_YUVA420P;
    return in->width + (goes_in_pairs && in->height % 2 == 0 ? in->width % 2 : 0);
}

static stoker_status send(const video_frame *self, region part, row_sink *sink, stoker_error *err)
{
    rgb_frame *f = (rgb_frame *)self;
    const AVFrame *in = f->decoded;
    if (converts_in_blocks(in))
        return send_strips(f, part, sink, err);
    picture whole;
    int width = width_to_convert(in);
    TRY(prepare(f, width, in->height, err));
    TRY(convert(f, (region){0, 0, width, in->height}, &whole, err));
    sink->take(sink, picture_part(whole, part));
    return STOKER_OK;
}

const video_frame *rgb_frame_of(rgb_frame *f, const AVFrame *decoded)
{
    f->decoded = decoded;
    f->base.size = (extent){decoded->width, decoded->height};
    f->base.send = send;
    return &f->base;
}

void rgb_frame_free(rgb_frame *f)
{
    sws_freeContext(f->converter);
    buffer_free(&f->rows);
    *f = (rgb_frame){0};
}
