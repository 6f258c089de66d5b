#include "base/file_source.h"

#include <math.h>
#include <string.h>

static stoker_status read_bytes(file_source *self, int64_t offset, void *data, size_t size,
                                stoker_error *err)
{
    (void)err;
    if (size > 0)
        memcpy(data, self->bytes + offset, size);
    return STOKER_OK;
}

static void will_stream(file_source *self, int64_t end)
{
    (void)self, (void)end;
}

file_source source_of_bytes(span bytes)
{
    return (file_source){read_bytes, will_stream, bytes.data, (int64_t)bytes.size, 0, 0, INFINITY};
}
