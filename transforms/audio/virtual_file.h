/* A part of a sound file, as libsndfile reads it. */
#ifndef STOKER_TRANSFORMS_AUDIO_VIRTUAL_FILE_H
#define STOKER_TRANSFORMS_AUDIO_VIRTUAL_FILE_H

#include <sndfile.h>

#include "base/file_source.h"
#include "transforms/audio/parts/parts.h"

/* Set the first four, and zero the rest. The part's bytes lie at `start` in the source. */
typedef struct virtual_file {
    file_source *source;
    int64_t start;
    const sound_part *part;
    stoker_error *err; /* gets the first failure of a read, after which the file seems to end */

    int64_t at;
    buffer window; /* of a source that is not in memory, since the decoder's reads are small */
    int64_t window_at;
    stoker_status status;
} virtual_file;

/* NULL if the decoder refuses it. */
SNDFILE *virtual_file_open(virtual_file *f, SF_INFO *info);

#endif
