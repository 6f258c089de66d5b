/* Naming the formats that libsndfile does not read. */
#ifndef STOKER_TRANSFORMS_AUDIO_FORMAT_NAMES_H
#define STOKER_TRANSFORMS_AUDIO_FORMAT_NAMES_H

#include "base/buffer.h"

/* For a file that the decoder has refused. NULL if it is none of those. */
const char *foreign_sound_format(span file);

#endif
