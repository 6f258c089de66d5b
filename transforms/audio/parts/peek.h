/* Looking into a file at offsets that may lie past its end. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_PEEK_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_PEEK_H

#include <string.h>

#include "base/buffer.h"

typedef enum byte_order { LITTLE, BIG } byte_order;

static inline bool fits(span file, uint64_t at, uint64_t size)
{
    return at <= file.size && size <= file.size - at;
}

static inline bool has_at(span file, uint64_t at, const char *text)
{
    return fits(file, at, strlen(text)) && memcmp(file.data + at, text, strlen(text)) == 0;
}

/* Bytes past the end count as 0. */
static inline uint64_t number_at(span file, uint64_t at, size_t size, byte_order order)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size && at + i < file.size; i++)
        number |= (uint64_t)file.data[at + i] << 8 * (order == BIG ? size - 1 - i : i);
    return number;
}

static inline unsigned byte_at(span file, uint64_t at)
{
    return at < file.size ? file.data[at] : 0;
}

/* For offsets within the file. */
static inline span bytes_between(span file, size_t start, size_t end)
{
    return (span){file.data + start, end - start};
}

/* The first offset from `at` on that has `text`, or the file's size. For a short text in sound,
 * this is many times faster than memmem. */
static inline size_t find_text(span file, size_t at, const char *text)
{
    for (const uint8_t *hit; at < file.size; at++) {
        if (!(hit = memchr(file.data + at, text[0], file.size - at)))
            break;
        at = (size_t)(hit - file.data);
        if (byte_at(file, at + 1) == (uint8_t)text[1] && has_at(file, at, text))
            return at;
    }
    return file.size;
}

#endif
