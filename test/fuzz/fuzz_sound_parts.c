#include <stdlib.h>

#include "transforms/audio/format_names.h"
#include "transforms/audio/parts/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A part can be read, and has its patch within it. Together, parts are no larger than the file. */
static stoker_status check_part(void *user, const sound_part *part, size_t *reached,
                                stoker_error *err)
{
    (void)err;
    buffer *seen = user;
    if (part->patch.size > sizeof part->patch.bytes ||
        part->patch.at + part->patch.size > part->bytes.size ||
        !buffer_append(seen, part->bytes.data, part->bytes.size))
        abort();
    *reached = part->bytes.size;
    return STOKER_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    buffer seen = {0};
    stoker_error err;
    sound_parts_read((span){data, size}, check_part, &seen, &err);
    if (seen.size > size)
        abort();
    buffer_free(&seen);
    foreign_sound_format((span){data, size});
    return 0;
}
