/* Decoding the segment of a file that a source names, and as little else as its format allows. */
#ifndef STOKER_TRANSFORMS_AUDIO_SEGMENTS_SEGMENT_H
#define STOKER_TRANSFORMS_AUDIO_SEGMENTS_SEGMENT_H

#include "transforms/audio/segments/sound_map.h"
#include "transforms/audio/sound.h"

/* A zeroed one is ready. */
typedef struct segment_reader {
    sound_maps maps;
    buffer small_file, room;
} segment_reader;

/* Gives what a slice of sound_decode's result would. It is an error if the segment begins past the
 * sound's end, or ends well past it. */
stoker_status segment_read(segment_reader *r, file_source *source, sound *out, stoker_error *err);

void segment_reader_free(segment_reader *r);

#endif
