/* The headers of MPEG audio's frames, layers I to III. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_MPEG_FRAMES_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_MPEG_FRAMES_H

#include "base/buffer.h"

enum { MPEG_HEADER_SIZE = 4 };

typedef struct mpeg_frame {
    uint32_t kind; /* the version, layer, rate, and whether it is mono or free in its bit rate */
    int layer;
    bool is_version_1, is_mono, has_checksum;
    size_t hertz, kilobits;
    size_t samples, padding;
    size_t size; /* 0 if the bit rate is free */
} mpeg_frame;

/* A first frame may hold no sound, but a Xing or VBRI header that counts the others. */
typedef struct mpeg_summary {
    bool is_there;
    size_t count_at;      /* 0 unless the decoder goes by this count */
    uint64_t count, size; /* 0 if unknown */
} mpeg_summary;

bool mpeg_read_frame(span file, size_t at, mpeg_frame *f);
mpeg_summary mpeg_read_summary(span file, size_t at, size_t size, const mpeg_frame *f);

/* In layer III, the side information follows the header, and the frame's data follows that. */
static inline size_t mpeg_side_info_at(const mpeg_frame *f)
{
    return MPEG_HEADER_SIZE + (f->has_checksum ? 2 : 0);
}

static inline size_t mpeg_side_info_size(const mpeg_frame *f)
{
    return f->is_version_1 ? (f->is_mono ? 17 : 32) : (f->is_mono ? 9 : 17);
}

/* How many bytes of its data a frame keeps in earlier ones. */
size_t mpeg_borrowed(span file, size_t at, const mpeg_frame *f);

#endif
