#include "transforms/audio/segments/mpeg_map.h"

#include <math.h>

#include "base/sizes.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/formats.h"
#include "transforms/audio/parts/mpeg_frames.h"

/* A cut begins at a mark, and at least one more lies between that and the wanted samples. That is
 * enough for the data that frames borrow, and keeps the decoder's filter in the same phase. */
enum { FRAMES_PER_MARK = 32 };
/* The most samples that the decoder trims at the two ends together. */
enum { MOST_TRIMMED = 2 * 4096 + 529 };
/* How far padding can move a frame from where the mean size puts it. */
enum { SLACK = 4 };

static bool begin_map(span file, mpeg_map *map, mpeg_summary *s, mpeg_frame *f)
{
    if (!mpeg_read_frame(file, 0, f) || f->size == 0)
        return false;
    *s = mpeg_read_summary(file, 0, f->size, f);
    *map = (mpeg_map){(int32_t)f->hertz, (int32_t)f->samples, s->is_there ? (int32_t)f->size : 0,
                      s->count_at > 0};
    return mpeg_read_frame(file, (size_t)map->first, f) && f->size > 0;
}

bool mpeg_map_guess(const glimpse *g, mpeg_map *map)
{
    mpeg_summary s;
    mpeg_frame first, f;
    if (!begin_map(g->head, map, &s, &first))
        return false;
    for (size_t at = (size_t)map->first; fits(g->head, at, MPEG_HEADER_SIZE); at += f.size)
        if (!mpeg_read_frame(g->head, at, &f) || f.kind != first.kind ||
            f.kilobits != first.kilobits)
            return false;
    map->frame_size = (double)(first.samples * 125 * first.kilobits) / (double)first.hertz;
    map->end = (int64_t)(g->size - (g->tail.size - without_closing_tags(g->tail).size));
    double bytes = (double)(map->end - map->first);
    map->count = llround(bytes / map->frame_size);
    return map->count > 0 && fabs(bytes - (double)map->count * map->frame_size) < 2 &&
           (!s.is_there || s.count == (uint64_t)map->count);
}

bool mpeg_map_make(span frames, mpeg_map *map)
{
    mpeg_summary s;
    mpeg_frame f;
    if (!begin_map(frames, map, &s, &f))
        return false;
    for (uint32_t at = (uint32_t)map->first; mpeg_read_frame(frames, at, &f) && f.size > 0;
         at += (uint32_t)f.size)
        if (map->count++ % FRAMES_PER_MARK == 0 && !buffer_append(&map->marks, &at, sizeof at))
            return false;
    map->end = (int64_t)frames.size;
    return true;
}

/* Where a marked frame begins, give or take SLACK if the bit rate is constant. */
static int64_t place_of(const mpeg_map *map, int64_t frame)
{
    if (frame >= map->count)
        return map->end;
    if (map->frame_size > 0)
        return map->first + (int64_t)((double)frame * map->frame_size);
    return ((const uint32_t *)(const void *)map->marks.data)[frame / FRAMES_PER_MARK];
}

/* The end of so many frames of sound, or 0 if they are not there. */
static size_t skip_frames(span file, size_t at, int64_t count)
{
    for (mpeg_frame f; count > 0; count--, at += f.size)
        if (!mpeg_read_frame(file, at, &f) || f.size == 0 || !fits(file, at, f.size) ||
            mpeg_read_summary(file, at, f.size, &f).is_there)
            return 0;
    return at;
}

/* Silences the first frames, which borrow from those that were cut off, and at which the decoder
 * would complain. They still lend their own bytes. */
static void mend_borrowing(buffer *file, size_t at)
{
    enum { MOST_BORROWED = 511 };
    span bytes = {file->data, file->size};
    mpeg_frame f;
    for (size_t lent = 0; lent < MOST_BORROWED && mpeg_read_frame(bytes, at, &f) && f.layer == 3 &&
                          f.size > mpeg_side_info_at(&f) + mpeg_side_info_size(&f);
         at += f.size) {
        uint8_t *side_info = file->data + at + mpeg_side_info_at(&f);
        if (mpeg_borrowed(bytes, at, &f) > lent) {
            memset(side_info, 0, mpeg_side_info_size(&f));
            write_number(side_info, 2, BIG, lent << (f.is_version_1 ? 7 : 8));
        }
        lent += f.size - mpeg_side_info_at(&f) - mpeg_side_info_size(&f);
    }
}

static void mend_summary(buffer *file, int64_t count)
{
    span bytes = {file->data, file->size};
    mpeg_frame f;
    mpeg_summary s =
        mpeg_read_frame(bytes, 0, &f) ? mpeg_read_summary(bytes, 0, f.size, &f) : (mpeg_summary){0};
    if (s.count_at)
        write_number(file->data + s.count_at, 4, BIG, (uint64_t)count);
    if (s.count_at && s.size)
        write_number(file->data + s.count_at + 4, 4, BIG, file->size);
}

/* Leaves only `count` frames after the first `at` bytes. They begin within `slack` bytes of there.
 */
static bool trim_to_frames(buffer *file, size_t at, size_t slack, int64_t count)
{
    for (size_t start = at; start <= at + slack; start++) {
        size_t end = skip_frames((span){file->data, file->size}, start, count);
        if (end == 0)
            continue;
        memmove(file->data + at, file->data + start, end - start);
        file->size = at + end - start;
        return true;
    }
    return false;
}

stoker_status mpeg_map_cut(const mpeg_map *map, file_source *source, int64_t start, int64_t first,
                           int64_t count, buffer *file, int64_t *origin, stoker_error *err)
{
    int64_t mark = min_i64(first / map->samples, map->count - 1) / FRAMES_PER_MARK;
    int64_t from = max_i64(mark - 1, 0) * FRAMES_PER_MARK;
    int64_t wanted = divide_up(first + count + MOST_TRIMMED, map->samples);
    int64_t to = min_i64(divide_up(wanted, FRAMES_PER_MARK) * FRAMES_PER_MARK, map->count);
    int64_t slack = map->frame_size > 0 && from > 0 ? SLACK : 0;
    int64_t at = place_of(map, from) - slack;
    size_t size = (size_t)(min_i64(place_of(map, to) + SLACK, map->end) - at);
    size_t summary = map->keeps_summary ? (size_t)map->first : 0;
    file->size = 0;
    if (!buffer_extend(file, summary + size))
        return FAIL_MEMORY(err);
    TRY(source->read(source, start, file->data, summary, err));
    TRY(source->read(source, start + at, file->data + summary, size, err));
    if (!trim_to_frames(file, summary, 2 * (size_t)slack, to - from))
        return FAIL(err, STOKER_ERROR_DATA, "the MPEG frames do not lie where they should");
    if (from > 0)
        mend_borrowing(file, summary);
    mend_summary(file, to - from);
    *origin = from * map->samples;
    return STOKER_OK;
}
