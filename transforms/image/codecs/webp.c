/* WebP through libwebp. The whole image is decoded: its own cropping changes a region's edges. */
#include "transforms/image/codecs/decoder.h"

#ifndef HAVE_WEBP
const image_decoder webp_decoder = {0};
#else

#include <string.h>
#include <webp/decode.h>

#include "transforms/image/codecs/orientation.h"

enum { RIFF_HEADER_SIZE = 12, CHUNK_HEADER_SIZE = 8 };

static span find_exif(span file)
{
    uint8_t head[CHUNK_HEADER_SIZE];
    span_skip(&file, RIFF_HEADER_SIZE);
    while (span_read(&file, head, sizeof head)) {
        size_t size = unpack_integer(head + 4, 4, false);
        const uint8_t *content = span_skip(&file, size);
        if (!content)
            break;
        if (memcmp(head, "EXIF", 4) == 0)
            return (span){content, size};
        span_skip(&file, size % 2);
    }
    return (span){0};
}

static bool is_cut_short(span file)
{
    return file.size - CHUNK_HEADER_SIZE < unpack_integer(file.data + 4, 4, false);
}

static stoker_status fail_webp(VP8StatusCode code, stoker_error *err)
{
    if (code == VP8_STATUS_OUT_OF_MEMORY)
        return FAIL_MEMORY(err);
    return FAIL(err, STOKER_ERROR_DATA, "cannot decode the WebP file: its data is damaged");
}

static stoker_status read_webp_header(image_file *file, stoker_error *err)
{
    WebPBitstreamFeatures features;
    VP8StatusCode code = WebPGetFeatures(file->bytes.data, file->bytes.size, &features);
    if (code == VP8_STATUS_NOT_ENOUGH_DATA)
        return FAIL_SHORT_HEADER(err, "WebP");
    if (code != VP8_STATUS_OK)
        return fail_webp(code, err);
    if (features.has_animation)
        return FAIL(err, STOKER_ERROR_DATA,
                    "this is an animated WebP, and only still ones can be decoded; convert it");
    file->size = (extent){features.width, features.height};
    if (file->apply_exif)
        file->orientation = exif_orientation(find_exif(file->bytes));
    return STOKER_OK;
}

static bool has_alpha(span file)
{
    WebPBitstreamFeatures features;
    return WebPGetFeatures(file.data, file.size, &features) == VP8_STATUS_OK && features.has_alpha;
}

/* Only the incremental decoder gives the rows before a cut. The rest stay black. */
static VP8StatusCode decode_what_there_is(span file, WebPDecoderConfig *config, picture whole)
{
    picture_fill(whole, (uint8_t[RGBA]){0, 0, 0, 255});
    WebPIDecoder *decoder = WebPINewDecoder(&config->output);
    if (!decoder)
        return VP8_STATUS_OUT_OF_MEMORY;
    VP8StatusCode code = WebPIUpdate(decoder, file.data, file.size);
    WebPIDelete(decoder);
    return code == VP8_STATUS_SUSPENDED ? VP8_STATUS_OK : code;
}

static stoker_status decode_webp(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    bool truncated = is_cut_short(file->bytes);
    if (truncated && !file->allow_truncated)
        return FAIL_TRUNCATED(err, "WebP");
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, "stoker was built for another libwebp");
    bool blends = file->has_background && has_alpha(file->bytes);
    picture whole;
    TRY(picture_in(scratch, file->size, blends ? RGBA : RGB, &whole, err));
    config.output.colorspace = blends ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA =
        (WebPRGBABuffer){whole.data, (int)whole.stride, (size_t)(whole.stride * whole.height)};

    VP8StatusCode code = truncated ? decode_what_there_is(file->bytes, &config, whole)
                                   : WebPDecode(file->bytes.data, file->bytes.size, &config);
    if (code != VP8_STATUS_OK)
        return fail_webp(code, err);
    picture wanted = picture_part(whole, part);
    sink->take(sink, blends ? picture_flatten(wanted, file->background) : wanted);
    return STOKER_OK;
}

const image_decoder webp_decoder = {read_webp_header, decode_webp};

#endif
