/* Decoding sound files with libsndfile. */
#ifndef STOKER_TRANSFORMS_AUDIO_DECODE_H
#define STOKER_TRANSFORMS_AUDIO_DECODE_H

#include "transforms/audio/parts/parts.h"
#include "transforms/audio/sound.h"

/* The library's name and version; NULL in a build without it, where decoding fails. */
const char *sound_decoder_version(void);

/* Integer samples are scaled to [-1, 1). Files that were joined give their sounds one after
 * another. It is an error if the file is truncated, or if some of it would stay unread. */
stoker_status sound_decode(span file, sound *out, stoker_error *err);

/* Gives what there is of the source's segment, from a file whose one part lies at `start`. The part
 * has the size of its bytes, and need not point to them. */
stoker_status sound_decode_segment(file_source *source, int64_t start, const sound_part *part,
                                   sound *out, stoker_error *err);

#endif
