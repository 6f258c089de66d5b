/* Where the frames of MPEG audio lie. They do not state their time, so the decoder itself could
 * only seek by reading all those before. */
#ifndef STOKER_TRANSFORMS_AUDIO_SEGMENTS_MPEG_MAP_H
#define STOKER_TRANSFORMS_AUDIO_SEGMENTS_MPEG_MAP_H

#include "base/file_source.h"
#include "transforms/audio/parts/glimpse.h"

/* Offsets count from the first frame, which may be a summary. */
typedef struct mpeg_map {
    int32_t rate, samples; /* the second is a frame's */
    int32_t first;         /* where the frames of sound begin */
    bool keeps_summary;    /* which tells the decoder what to trim */
    int64_t count, end;
    double frame_size; /* their mean, if the bit rate is constant; else 0 */
    buffer marks;      /* otherwise the uint32_t offsets of some of them */
} mpeg_map;

/* Each fills a zeroed map, or gives false. The first is for a constant bit rate, and the second for
 * a part that sound_parts_read has given. */
bool mpeg_map_guess(const glimpse *g, mpeg_map *map);
bool mpeg_map_make(span frames, mpeg_map *map);

/* Makes a small file that decodes to the whole sound's samples from `*origin` on. They are right
 * from `first` on, for `count` samples or up to the sound's end. The frames lie at `start`. */
stoker_status mpeg_map_cut(const mpeg_map *map, file_source *source, int64_t start, int64_t first,
                           int64_t count, buffer *file, int64_t *origin, stoker_error *err);

#endif
