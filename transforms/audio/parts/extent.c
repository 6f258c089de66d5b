#include "transforms/audio/parts/extent.h"

#include <inttypes.h>

#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"

bool size_is_unknown(span file, size_t start, uint64_t size)
{
    bool is_placeholder = size > UINT32_MAX
                              ? size > INT64_MAX / 2
                              : size == 0x80000000 || (size & 0x7f000000) == 0x7f000000;
    return size == 0 || (is_placeholder && !fits(file, start, size));
}

stoker_status check_stated_size(span file, uint64_t start, uint64_t size, stoker_error *err)
{
    if (start > file.size)
        return FAIL_TRUNCATED(err, "it ends within its header");
    if (size > file.size - start)
        return FAIL_TRUNCATED(err, "it has %" PRIu64 " of %" PRIu64 " bytes of samples",
                              file.size - start, size);
    return STOKER_OK;
}

size_t find_next_header(span file, size_t start, size_t mark_at)
{
    char magic[5] = {0};
    memcpy(magic, file.data, 4);
    uint64_t mark = number_at(file, mark_at, 3, BIG);
    size_t at = find_text(file, start, magic);
    while (at < file.size && number_at(file, at + mark_at, 3, BIG) != mark)
        at = find_text(file, at + 1, magic);
    return at;
}

size_t end_before_tags(span file, size_t start, size_t limit)
{
    return start + without_closing_tags(bytes_between(file, start, limit)).size;
}
