#include "loader/schema/reply.h"

#include <string.h>

typedef struct note_header {
    uint32_t type, size;
} note_header;

_Static_assert(sizeof(replaced_note) % 8 == 0 && sizeof(lane_note) % 8 == 0,
               "notes keep each other aligned");

void *reply_add(buffer *reply, note_type type, size_t size)
{
    note_header *header = buffer_extend(reply, sizeof *header + size);
    if (!header)
        return NULL;
    *header = (note_header){type, (uint32_t)size};
    return memset(header + 1, 0, size);
}

const void *reply_next(span *reply, note_type type, size_t size)
{
    for (note_header header; span_read(reply, &header, sizeof header);) {
        const void *note = span_skip(reply, header.size);
        if (header.type == type && header.size == size)
            return note;
    }
    return NULL;
}
