#include <stdlib.h>

#include "transforms/image/codecs/orientation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int orientation = exif_orientation((span){data, size});
    if (orientation < 0 || orientation > 8)
        abort();
    return 0;
}
