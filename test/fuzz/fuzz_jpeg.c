/* Our JPEG decoder must give libjpeg's pixels, or libjpeg's error, at every scale, with the caches
 * and without. */
#include "test/support/jpeg_comparison.h"
#include "transforms/image/codecs/jpeg/header.h"

enum { LARGEST_IMAGE = 1 << 15 }; /* larger ones only slow the search down */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const image_decoder *own;
    if (!own)
        own = own_jpeg_decoder();
    span file = {data, size};
    jpeg_header header;
    /* A file whose header we decline never reaches the rest of our code. */
    if (!own || !jpeg_header_read(&header, file) ||
        header.size.width * header.size.height > LARGEST_IMAGE)
        return 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < size; i += 16)
        seed = seed * 31 + data[i];
    int halvings = 1 + (int)(seed % JPEG_HALVINGS);
    if (!decoders_agree(own, file, 0, 3, seed) || !decoders_agree(own, file, halvings, 3, seed))
        abort();
    return 0;
}
