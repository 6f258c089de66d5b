/* PNG must give libspng's pixels or its error, for any region, with a seek table and without. A
 * search cannot get past checksums, so most inputs have theirs mended first. */
#include <libdeflate.h>

#include "test/support/png_comparison.h"

enum { LARGEST_IMAGE = 1 << 13 }; /* larger ones only slow the search down */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether the first chunk of pixels is a whole stream with the right checksum, in the end. */
static bool seal_stream(span file, bool mends)
{
    static uint8_t rows[16 * LARGEST_IMAGE];
    png_chunk chunk;
    if (!png_chunk_find(file, "IDAT", &chunk) || chunk.content.size < 6)
        return false;
    uint8_t *packed = (uint8_t *)chunk.content.data + 2;
    size_t used, size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ends = libdeflate_deflate_decompress_ex(inflater, packed, chunk.content.size - 6, rows,
                                                 sizeof rows, &used, &size) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (ends && mends)
        put_big_endian(packed + used, libdeflate_adler32(1, rows, size));
    return ends && unpack_integer(packed + used, 4, true) == libdeflate_adler32(1, rows, size);
}

static bool has_one_pixel_chunk(span file)
{
    png_chunk chunk;
    return png_chunk_find(file, "IDAT", &chunk) && !png_chunk_next_alike(&chunk);
}

static void compare(uint8_t *data, size_t size)
{
    span file = {data, size};
    image_input input;
    if (image_input_from_file(&input, file, 0, NULL, NULL) != STOKER_OK ||
        input.decoder != &png_decoder || input.size.width * input.size.height > LARGEST_IMAGE)
        return;
    uint8_t choice = data[size - 1];
    bool is_sealed = seal_stream(file, choice % 4 != 0), has_right_crcs = choice % 5 != 0;
    if (has_right_crcs)
        mend_crcs(data, size);
    png_verdicts v = compare_with_libspng(file, input.size, choice % PNG_USES, 3, size + choice);
    /* libdeflate reads a few codes that zlib refuses, and libspng leaves out the last CRC. */
    bool may_decode = v.theirs == SPNG_OK ||
                      (v.theirs == SPNG_EIDAT_STREAM && (is_sealed || !has_one_pixel_chunk(file)));
    bool may_refuse =
        v.theirs != SPNG_OK || (!has_right_crcs && strstr(v.ours.message, "checksum"));
    if (!v.is_same || !(v.is_decoded ? may_decode : may_refuse))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = malloc(size + !size);
    compare(memcpy(copy, data, size), size);
    free(copy);
    return 0;
}
