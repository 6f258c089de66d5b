/* Decoding a sound file in memory, with libsndfile. */
#ifndef STOKER_TRANSFORMS_AUDIO_DECODE_H
#define STOKER_TRANSFORMS_AUDIO_DECODE_H

#include "transforms/audio/sound.h"

/* The library's name and version; NULL in a build without it, where decoding fails. */
const char *sound_decoder_version(void);

/* Integer samples are scaled to [-1, 1). Files that were joined give their sounds one after
 * another. It is an error if the file is truncated, or if some of it would stay unread. */
stoker_status sound_decode(span file, sound *out, stoker_error *err);

#endif
