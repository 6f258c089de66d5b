#include "transforms/image/codecs/image_input.h"

#include <string.h>
#include <strings.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "transforms/image/codecs/orientation.h"

typedef struct signature {
    const char *name;
    size_t offset;
    const char *magic;
    size_t length;
    const image_decoder *decoder; /* NULL for what is recognised only to be refused by name */
    const char *library;
} signature;

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const signature signatures[] = {
    {"JPEG", MAGIC(0, "\xff\xd8\xff"), &jpeg_decoder, "libjpeg-turbo"},
    {"PNG", MAGIC(0, "\x89PNG\r\n\x1a\n"), &png_decoder, "libspng"},
    {"WebP", MAGIC(8, "WEBP"), &webp_decoder, "libwebp"},
    {"BMP", MAGIC(0, "BM"), &bmp_decoder},
    {"GIF", MAGIC(0, "GIF8"), &gif_decoder, "giflib"},
    {"TIFF", MAGIC(0, "II*\0"), &tiff_decoder, "libtiff"},
    {"TIFF", MAGIC(0, "MM\0*"), &tiff_decoder, "libtiff"},
    {"TIFF", MAGIC(0, "II+\0"), &tiff_decoder, "libtiff"},
    {"TIFF", MAGIC(0, "MM\0+"), &tiff_decoder, "libtiff"},
    {"Netpbm", MAGIC(0, "P1"), &netpbm_decoder},
    {"Netpbm", MAGIC(0, "P2"), &netpbm_decoder},
    {"Netpbm", MAGIC(0, "P3"), &netpbm_decoder},
    {"Netpbm", MAGIC(0, "P4"), &netpbm_decoder},
    {"Netpbm", MAGIC(0, "P5"), &netpbm_decoder},
    {"Netpbm", MAGIC(0, "P6"), &netpbm_decoder},
    {"an AVIF image", MAGIC(4, "ftypavi")},
    {"a HEIF image", MAGIC(4, "ftyphei")},
    {"a HEIF image", MAGIC(4, "ftypmif1")},
    {"a JPEG 2000 image", MAGIC(4, "jP  ")},
    {"a JPEG 2000 image", MAGIC(0, "\xff\x4f\xff\x51")},
    {"a JPEG XL image", MAGIC(4, "JXL ")},
    {"a JPEG XL image", MAGIC(0, "\xff\x0a")},
    {"a PAM image", MAGIC(0, "P7\n")},
    {"a Photoshop document", MAGIC(0, "8BPS")},
    {"a DICOM file", MAGIC(128, "DICM")},
    {"a PDF document", MAGIC(0, "%PDF")},
    {"a NumPy array", MAGIC(0, "\x93NUMPY")},
    {"a zip archive", MAGIC(0, "PK\3\4")},
    {"gzipped data", MAGIC(0, "\x1f\x8b")},
    {"a macOS resource fork", MAGIC(0, "\0\5\x16\7")},
    {"a Git LFS pointer", MAGIC(0, "version https://git-lfs")},
};

static const signature *find_signature(span bytes)
{
    for (const signature *s = signatures; s < signatures + COUNT_OF(signatures); s++)
        if (bytes.size >= s->offset + s->length &&
            memcmp(bytes.data + s->offset, s->magic, s->length) == 0)
            return s;
    return NULL;
}

/* Failed downloads leave markup under an image's name. */
static const char *markup_name(span bytes)
{
    static const char *const openings[][2] = {
        {"<!doctype html", "an HTML page"},
        {"<html", "an HTML page"},
        {"<svg", "an SVG drawing"},
        {"<?xml", "an XML document"},
    };
    while (bytes.size > 0 && bytes.data[0] && strchr(" \t\r\n\xef\xbb\xbf", bytes.data[0]))
        span_skip(&bytes, 1);
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        size_t length = strlen(openings[i][0]);
        if (bytes.size >= length &&
            strncasecmp((const char *)bytes.data, openings[i][0], length) == 0)
            return openings[i][1];
    }
    return NULL;
}

static stoker_status choose_decoder(span bytes, const image_decoder **decoder, stoker_error *err)
{
    if (bytes.size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "the image file is empty");
    const signature *found = find_signature(bytes);
    if (!found || !found->decoder) {
        const char *name = found ? found->name : markup_name(bytes);
        return FAIL(err, STOKER_ERROR_DATA,
                    "the file is %s%snot a JPEG, PNG, WebP, BMP, GIF, TIFF or Netpbm image",
                    name ? name : "", name ? ", " : "");
    }
    if (!found->decoder->decode)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "this build cannot decode %s; install %s and build stoker again", found->name,
                    found->library);
    *decoder = found->decoder;
    return STOKER_OK;
}

stoker_status image_input_from_file(image_input *input, span bytes, unsigned flags,
                                    const decode_options *options, stoker_error *err)
{
    *input = (image_input){
        .channels = RGB,
        .options = options ? *options : (decode_options){0},
        .file = {.bytes = bytes,
                 .apply_exif = flags & STOKER_FIELD_APPLY_EXIF,
                 .allow_truncated = flags & STOKER_FIELD_ALLOW_TRUNCATED,
                 .has_background = flags & STOKER_FIELD_HAS_BACKGROUND,
                 .background = {flags >> 24, flags >> 16, flags >> 8}},
    };
    TRY(choose_decoder(bytes, &input->decoder, err));
    if (input->options.jpeg && input->decoder == &jpeg_decoder)
        input->decoder = input->options.jpeg;
    TRY(input->decoder->read_header(&input->file, err));
    input->size = upright_size(input->file.orientation, input->file.size);
    return extent_check(input->size, err);
}

image_input image_input_from_picture(picture pixels)
{
    return (image_input){
        .size = {pixels.width, pixels.height}, .channels = pixels.channels, .pixels = pixels};
}

bool image_input_may_turn_later(const image_input *input)
{
    return input->file.apply_exif &&
           (input->decoder == &png_decoder || input->decoder == &webp_decoder);
}

extent image_input_reduce(image_input *input, int halvings)
{
    image_file *file = &input->file;
    extent full = file->size;
    int64_t side = 1 << halvings;
    file->halvings = halvings;
    file->size = (extent){divide_up(full.width, side), divide_up(full.height, side)};
    input->size = upright_size(file->orientation, file->size);
    turn t = turn_for(file->orientation);
    return upright_size(file->orientation,
                        (extent){t.mirror_x ? file->size.width * side - full.width : 0,
                                 t.mirror_y ? file->size.height * side - full.height : 0});
}

static stoker_status read_pixels(const image_input *input, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    picture rows = picture_part(input->pixels, part);
    if (input->lacks_slack) {
        picture copy;
        TRY(picture_in(scratch, (extent){part.width, part.height}, rows.channels, &copy, err));
        picture_copy(copy, rows);
        rows = copy;
    }
    sink->take(sink, rows);
    return STOKER_OK;
}

typedef struct collector {
    row_sink sink;
    picture rest;
} collector;

static void collect_rows(row_sink *self, picture rows)
{
    collector *c = (collector *)self;
    picture_copy(c->rest, rows);
    c->rest.data += rows.height * c->rest.stride;
}

static stoker_status decode_upright(const image_decoder *decoder, const image_file *file,
                                    region part, input_scratch *scratch, row_sink *sink,
                                    stoker_error *err)
{
    if (is_upright(file->orientation))
        return decoder->decode(file, part, &scratch->decoded, sink, err);
    region stored = stored_region(file->orientation, file->size, part);
    picture unturned;
    TRY(picture_in(&scratch->unturned, (extent){stored.width, stored.height}, RGB, &unturned, err));
    collector c = {{collect_rows}, unturned};
    TRY(decoder->decode(file, stored, &scratch->decoded, &c.sink, err));
    return send_upright(file->orientation, unturned, &scratch->decoded, sink, err);
}

/* The whole image from the pixel cache, decoded into it first if need be. False if it cannot be
 * had. That is no error: decoding the part alone will tell, as it would with no cache. */
static bool fetch_whole(const image_input *input, cache_visit *visit, input_scratch *scratch,
                        picture *whole)
{
    cached_pixels *cached = cache_pixels(visit);
    if (!cached)
        return false;
    extent size = input->size;
    *whole = (picture){cached->rows, size.width, size.height, size.width * RGB, RGB};
    pixels_state state = cached->state;
    tally_add(visit->tally, TALLY_PIXEL_HITS, state == PIXELS_READY);
    if (state != PIXELS_MISSING)
        return state == PIXELS_READY;

    collector c = {{collect_rows}, *whole};
    stoker_error ignored;
    stoker_status status =
        decode_upright(input->decoder, &input->file, (region){0, 0, size.width, size.height},
                       scratch, &c.sink, &ignored);
    if (status != STOKER_ERROR_MEMORY)
        cached->state = status == STOKER_OK ? PIXELS_READY : PIXELS_UNDECODABLE;
    return status == STOKER_OK;
}

static stoker_status read_file(const image_input *input, region part, input_scratch *scratch,
                               row_sink *sink, stoker_error *err)
{
    image_file file = input->file;
    cache_visit visit = {input->options.caches, input->options.tally, &file};
    picture whole;
    if (fetch_whole(input, &visit, scratch, &whole)) {
        if (input->shortcut)
            shortcut_set(input->shortcut, input->options.caches, whole);
        sink->take(sink, picture_part(whole, part));
        return STOKER_OK;
    }
    file.seek_table = cache_seek_table(&visit);
    stoker_status status = decode_upright(input->decoder, &file, part, scratch, sink, err);
    cache_keep_seek_table(&visit);
    return status;
}

/* Decoding and resizing take turns, so the time spent in the sink is counted out. */
typedef struct timed_sink {
    row_sink sink;
    row_sink *next;
    int64_t time;
} timed_sink;

static void take_timed(row_sink *self, picture rows)
{
    timed_sink *timed = (timed_sink *)self;
    int64_t start = clock_now();
    timed->next->take(timed->next, rows);
    timed->time += clock_now() - start;
}

stoker_status image_input_read(const image_input *input, region part, input_scratch *scratch,
                               row_sink *sink, stoker_error *err)
{
    if (!input->decoder)
        return read_pixels(input, part, &scratch->decoded, sink, err);
    timed_sink timed = {{take_timed}, sink, 0};
    int64_t start = clock_now();
    stoker_status status = read_file(input, part, scratch, &timed.sink, err);
    tally_add(input->options.tally, TALLY_DECODE_TIME, clock_now() - start - timed.time);
    tally_add(input->options.tally, TALLY_IMAGES, 1);
    return status;
}

bool image_describe_formats(buffer *out)
{
    bool ok = buffer_printf(out, "image formats:");
    for (const signature *s = signatures; ok && s->decoder; s++) {
        if (s > signatures && s->decoder == s[-1].decoder)
            continue;
        const char *comma = s == signatures ? "" : ",";
        ok = s->decoder->decode
                 ? buffer_printf(out, "%s %s", comma, s->name)
                 : buffer_printf(out, "%s no %s (needs %s)", comma, s->name, s->library);
    }
    return ok && buffer_printf(out, "\n");
}
