/* The pixel cache decodes all of a file where otherwise only a region would be. That must make no
 * difference for the kinds of JPEG that are left to libjpeg either. */
#include "test/support/jpeg_comparison.h"

enum { LARGEST_IMAGE = 1 << 13 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    image_input original;
    stoker_error ignored;
    span file = {data, size};
    if (image_input_from_file(&original, file, 0, NULL, &ignored) == STOKER_OK &&
        original.size.width * original.size.height <= LARGEST_IMAGE &&
        !decoders_agree(NULL, file, (int)(size % (JPEG_HALVINGS + 1)), 3, size))
        abort();
    return 0;
}
