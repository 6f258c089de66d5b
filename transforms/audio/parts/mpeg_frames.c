#include "transforms/audio/parts/mpeg_frames.h"

#include "base/sizes.h"
#include "transforms/audio/parts/peek.h"

static size_t kilobits_of(const mpeg_frame *f, unsigned code)
{
    static const uint16_t kilobits[5][15] = {
        {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
    return kilobits[f->is_version_1 ? f->layer - 1 : f->layer == 1 ? 3 : 4][code];
}

bool mpeg_read_frame(span file, size_t at, mpeg_frame *f)
{
    static const size_t rates[] = {44100, 48000, 32000};
    uint32_t bits = fits(file, at, MPEG_HEADER_SIZE) ? (uint32_t)number_at(file, at, 4, BIG) : 0;
    unsigned version = bits >> 19 & 3, layer = bits >> 17 & 3;
    unsigned speed = bits >> 12 & 15, rate = bits >> 10 & 3;
    if (bits >> 21 != 0x7ff || version == 1 || layer == 0 || speed == 15 || rate == 3)
        return false;
    f->layer = 4 - (int)layer;
    f->is_version_1 = version == 3;
    f->is_mono = (bits >> 6 & 3) == 3;
    f->has_checksum = !(bits >> 16 & 1);
    f->kind = (bits & 0x1e0c00) | (uint32_t)f->is_mono << 1 | (speed == 0);
    f->samples = f->layer == 1 ? 384 : f->layer == 3 && !f->is_version_1 ? 576 : 1152;
    f->hertz = rates[rate] >> (version ? 3 - version : 2);
    f->kilobits = kilobits_of(f, speed);
    size_t slot = f->layer == 1 ? 4 : 1;
    f->padding = (bits >> 9 & 1) * slot;
    f->size = speed ? f->samples * 125 * f->kilobits / f->hertz / slot * slot + f->padding : 0;
    return true;
}

mpeg_summary mpeg_read_summary(span file, size_t at, size_t size, const mpeg_frame *f)
{
    enum { HAS_COUNT = 1, HAS_SIZE = 2, VBRI_AT = 36 };
    file.size = (size_t)min_i64((int64_t)file.size, (int64_t)(at + size));
    size_t xing = at + MPEG_HEADER_SIZE + mpeg_side_info_size(f), vbri = at + VBRI_AT;
    if (f->layer == 3 && has_at(file, vbri, "VBRI"))
        return (mpeg_summary){true, 0, number_at(file, vbri + 14, 4, BIG),
                              number_at(file, vbri + 10, 4, BIG)};
    if (f->layer != 3 || !(has_at(file, xing, "Xing") || has_at(file, xing, "Info")))
        return (mpeg_summary){0};
    uint64_t flags = number_at(file, xing + 4, 4, BIG);
    mpeg_summary s = {true, flags & HAS_COUNT && fits(file, xing + 8, 4) ? xing + 8 : 0};
    s.count = s.count_at ? number_at(file, s.count_at, 4, BIG) : 0;
    s.size = flags & HAS_SIZE ? number_at(file, xing + (s.count_at ? 12 : 8), 4, BIG) : 0;
    return s;
}

size_t mpeg_borrowed(span file, size_t at, const mpeg_frame *f)
{
    uint64_t bits = number_at(file, at + mpeg_side_info_at(f), 2, BIG);
    return f->layer == 3 ? bits >> (f->is_version_1 ? 7 : 8) : 0;
}
