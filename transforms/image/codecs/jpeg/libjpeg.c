/* JPEG through libjpeg-turbo, decoding no more than a region needs. */
#include "transforms/image/codecs/decoder.h"

#ifndef HAVE_JPEG
const image_decoder jpeg_decoder = {0};
#else

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/sizes.h"
#include "transforms/image/codecs/orientation.h"

enum {
    STRIP_ROWS = 16,
    CMYK = 4,
    /* Each scan costs a pass over the image, and can be a few bytes long. Encoders write about 10.
     */
    MAX_SCANS = 500,
    /* Smooth chroma upsampling looks at the next sample, so a crop's outer pixels would differ from
     * a whole decode's; and libjpeg turns it off where there are fewer than three samples. */
    CHROMA_MARGIN = 6,
    VECTOR = 32
};

/* One use of libjpeg. None is kept for the next file: it would keep its Huffman and quantisation
 * tables too, and a file that lacks its own would then decode by what came before it. */
typedef struct session {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    bool in_header;
    stoker_status failure;
    stoker_error *err;

    image_file file;
    region part;
    buffer *scratch;
    row_sink *sink;
} session;

static _Noreturn void escape(session *s, stoker_status failure)
{
    s->failure = failure;
    longjmp(s->escape, 1);
}

static void on_error(j_common_ptr jpeg)
{
    session *s = (session *)jpeg;
    if (s->errors.msg_code == JERR_OUT_OF_MEMORY)
        escape(s, FAIL_MEMORY(s->err));
    if (s->errors.msg_code == JERR_BAD_PRECISION)
        escape(s, FAIL(s->err, STOKER_ERROR_DATA,
                       "this is a %d-bit JPEG, and only 8-bit ones can be decoded; convert it",
                       s->errors.msg_parm.i[0]));
    char message[JMSG_LENGTH_MAX];
    s->errors.format_message(jpeg, message);
    escape(s, FAIL(s->err, STOKER_ERROR_DATA, "cannot decode the JPEG file: %s", message));
}

/* Warnings other than an early end are flaws that libjpeg gets past, and that Pillow accepts. */
static void on_message(j_common_ptr jpeg, int level)
{
    session *s = (session *)jpeg;
    if (level >= 0 || s->errors.msg_code != JWRN_JPEG_EOF)
        return;
    if (s->in_header)
        escape(s, FAIL_SHORT_HEADER(s->err, "JPEG"));
    if (!s->file.allow_truncated)
        escape(s, FAIL_TRUNCATED(s->err, "JPEG"));
}

static void on_progress(j_common_ptr jpeg)
{
    session *s = (session *)jpeg;
    if (s->jpeg.input_scan_number > MAX_SCANS)
        escape(s, FAIL(s->err, STOKER_ERROR_DATA, "the JPEG file is past the limit of %d scans",
                       MAX_SCANS));
}

static stoker_status run_guarded(session *s, stoker_status (*work)(session *))
{
    if (setjmp(s->escape))
        return s->failure;
    jpeg_create_decompress(&s->jpeg);
    s->jpeg.progress = &s->progress;
    jpeg_mem_src(&s->jpeg, s->file.bytes.data, s->file.bytes.size);
    return work(s);
}

static stoker_status run_session(session *s, stoker_status (*work)(session *))
{
    s->jpeg.err = jpeg_std_error(&s->errors);
    s->errors.error_exit = on_error;
    s->errors.emit_message = on_message;
    s->progress.progress_monitor = on_progress;
    s->in_header = true;
    stoker_status status = run_guarded(s, work);
    jpeg_destroy_decompress(&s->jpeg);
    return status;
}

static stoker_status learn_header(session *s)
{
    if (s->file.apply_exif)
        jpeg_save_markers(&s->jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&s->jpeg, TRUE);
    s->file.size = (extent){s->jpeg.image_width, s->jpeg.image_height};
    s->file.most_halvings = JPEG_HALVINGS;
    for (jpeg_saved_marker_ptr m = s->jpeg.marker_list; m && !s->file.orientation; m = m->next)
        s->file.orientation = exif_orientation((span){m->data, m->data_length});
    return STOKER_OK;
}

/* Decoding stops after the region's last row, so libjpeg would not notice a later cut. Coded data
 * never holds an end marker, so one anywhere after the header shows that the scan is whole. */
static bool has_end_marker(const struct jpeg_source_mgr *rest)
{
    static const uint8_t end[] = {0xff, JPEG_EOI};
    const uint8_t *data = rest->next_input_byte;
    size_t size = rest->bytes_in_buffer;
    return size >= sizeof end && (memcmp(data + size - sizeof end, end, sizeof end) == 0 ||
                                  memmem(data, size, end, sizeof end));
}

/* libjpeg gets past a cut in coded data, but not one in the tables between scans. */
static void drop_partial_segment(struct jpeg_source_mgr *rest)
{
    const uint8_t *data = rest->next_input_byte;
    size_t size = rest->bytes_in_buffer;
    for (size_t at = 0; at + 1 < size; at++) {
        uint8_t code = data[at + 1];
        if (data[at] != 0xff || code == 0 || code == 0xff || (code & ~7) == JPEG_RST0)
            continue;
        size_t length = at + 4 <= size ? unpack_integer(data + at + 2, 2, true) : size;
        if (at + 2 + length > size) {
            rest->bytes_in_buffer = at;
            return;
        }
        at += 1 + length;
    }
}

/* libjpeg estimates the coefficients that a progressive file left out from the blocks around, and
 * then a block's pixels depend on where the crop begins. */
static bool lacks_coefficients(const struct jpeg_decompress_struct *jpeg)
{
    for (int c = 0; jpeg->coef_bits && c < jpeg->num_components; c++)
        for (int k = 0; k < DCTSIZE2; k++)
            if (jpeg->coef_bits[c][k] != 0)
                return true;
    return false;
}

/* At a reduced scale, chroma that is sampled over 2 times more coarsely may be both transformed to
 * a larger size and interpolated. In a crop, libjpeg then takes its rows to be too short. */
static bool enlarges_chroma_twice(const struct jpeg_decompress_struct *jpeg)
{
    return jpeg->scale_denom > 1 && (jpeg->max_h_samp_factor > 2 || jpeg->max_v_samp_factor > 2);
}

/* Returns the column at which the rows will begin. */
static int64_t narrow_columns(struct jpeg_decompress_struct *jpeg, region part)
{
    if (lacks_coefficients(jpeg) || enlarges_chroma_twice(jpeg))
        return 0;
    int64_t margin = jpeg->max_h_samp_factor > 1 ? CHROMA_MARGIN : 0;
    JDIMENSION left = (JDIMENSION)max_i64(part.left - margin, 0);
    JDIMENSION width =
        (JDIMENSION)min_i64(part.left + part.width + margin, jpeg->output_width) - left;
    jpeg_crop_scanline(jpeg, &left, &width);
    return left;
}

/* In place. The inks are stored inverted, as Adobe's programs write them. */
static void inks_to_rgb(uint8_t *row, int64_t width)
{
    for (int64_t x = 0; x < width; x++) {
        int white = row[x * CMYK + 3];
        for (int c = 0; c < RGB; c++)
            row[x * RGB + c] = (uint8_t)((row[x * CMYK + c] * white + 127) / 255);
    }
}

/* libjpeg-turbo writes rows that are aligned to a vector around the cache, and these are read again
 * at once. So every row starts half a vector off. */
static stoker_status make_strip(session *s, picture *strip)
{
    size_t stride = round_up((size_t)s->jpeg.output_width * s->jpeg.output_components, VECTOR);
    if (!buffer_reserve(s->scratch, stride * STRIP_ROWS + VECTOR + ROW_SLACK))
        return FAIL_MEMORY(s->err);
    uint8_t *data = s->scratch->data + (VECTOR / 2 - (uintptr_t)s->scratch->data) % VECTOR;
    *strip = (picture){data, s->jpeg.output_width, STRIP_ROWS, (int64_t)stride, RGB};
    return STOKER_OK;
}

static void read_strip(struct jpeg_decompress_struct *jpeg, picture strip, int64_t count)
{
    JSAMPROW rows[STRIP_ROWS];
    for (int64_t y = 0; y < count; y++)
        rows[y] = picture_at(strip, 0, y);
    for (int64_t done = 0; done < count;)
        done += jpeg_read_scanlines(jpeg, rows + done, (JDIMENSION)(count - done));
    for (int64_t y = 0; jpeg->out_color_space == JCS_CMYK && y < count; y++)
        inks_to_rgb(rows[y], strip.width);
}

static stoker_status decode_part(session *s)
{
    struct jpeg_decompress_struct *jpeg = &s->jpeg;
    region part = s->part;
    jpeg_read_header(jpeg, TRUE);
    s->in_header = false;
    if (!has_end_marker(jpeg->src)) {
        if (!s->file.allow_truncated)
            return FAIL_TRUNCATED(s->err, "JPEG");
        drop_partial_segment(jpeg->src);
    }
    jpeg->out_color_space = jpeg->num_components == CMYK ? JCS_CMYK : JCS_RGB;
    jpeg->scale_denom = 1U << s->file.halvings;
    jpeg_start_decompress(jpeg);

    int64_t left = part.left - narrow_columns(jpeg, part);
    picture strip;
    TRY(make_strip(s, &strip));
    if (part.top > 0)
        jpeg_skip_scanlines(jpeg, (JDIMENSION)part.top);
    for (int64_t done = 0; done < part.height; done += STRIP_ROWS) {
        int64_t count = min_i64(STRIP_ROWS, part.height - done);
        read_strip(jpeg, strip, count);
        s->sink->take(s->sink, picture_part(strip, (region){left, 0, part.width, count}));
    }
    return STOKER_OK;
}

static stoker_status read_jpeg_header(image_file *file, stoker_error *err)
{
    session s = {.file = *file, .err = err};
    TRY(run_session(&s, learn_header));
    *file = s.file;
    return STOKER_OK;
}

static stoker_status decode_jpeg(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    session s = {.file = *file, .part = part, .scratch = scratch, .sink = sink, .err = err};
    return run_session(&s, decode_part);
}

const image_decoder jpeg_decoder = {read_jpeg_header, decode_jpeg};

#endif
