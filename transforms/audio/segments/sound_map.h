/* How a segment of a file can be reached. It follows from the file's bytes alone, so whether a
 * worker has met the file before changes nothing but the time. */
#ifndef STOKER_TRANSFORMS_AUDIO_SEGMENTS_SOUND_MAP_H
#define STOKER_TRANSFORMS_AUDIO_SEGMENTS_SOUND_MAP_H

#include "transforms/audio/parts/parts.h"
#include "transforms/audio/segments/mpeg_map.h"

typedef enum reach {
    BY_DECODING_ALL, /* for a file of several parts, and one that is damaged */
    BY_SEEKING,
    BY_MPEG_MAP
} reach;

typedef struct sound_map {
    uint64_t stamp;
    reach how;
    int64_t start;   /* of the one part */
    sound_part part; /* with the size of its bytes, and no pointer to them */
    mpeg_map mpeg;
} sound_map;

/* The maps of the long files that one process has met. A zeroed one is ready. */
typedef struct sound_maps {
    sound_map *slots;
    sound_map unstamped;
    size_t mark_bytes;
} sound_maps;

/* The map lasts until the next call. Reads a few pieces of the file into `room`, or all of it if
 * those leave doubt. Fails only if a read does. */
stoker_status sound_maps_find(sound_maps *maps, file_source *source, buffer *room,
                              const sound_map **found, stoker_error *err);
void sound_maps_free(sound_maps *maps);

/* Gives all of a file, where it lies in memory or else in `room`. */
stoker_status source_read_all(file_source *source, buffer *room, span *file, stoker_error *err);

#endif
