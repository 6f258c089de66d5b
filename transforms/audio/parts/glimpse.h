/* Judging a long file by a few pieces of it. A file that does not look whole may still be sound,
 * but only a pass over all of it can tell. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_GLIMPSE_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_GLIMPSE_H

#include "base/buffer.h"

typedef struct glimpse {
    span head, tail;
    uint64_t size;
} glimpse;

/* Each is for a head that passes its format's test in formats.h, and says whether the header
 * accounts for all of the file, so that the decoder may seek in it as it stands. */
bool chunked_looks_whole(const glimpse *g);
bool au_looks_whole(const glimpse *g);
bool sphere_looks_whole(const glimpse *g);
bool flac_looks_whole(const glimpse *g);
bool ogg_looks_whole(const glimpse *g);

/* For a file that looks whole: how far into the sound a piece lies, from 0 to 1, by what its frames
 * or pages say; or -1. Two files of one length that were joined have ends that agree. */
double flac_share_before(const glimpse *g, span piece);
double ogg_share_before(const glimpse *g, span piece);

#endif
