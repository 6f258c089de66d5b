/* What may lie around a sound and holds none: zeros, and ID3, APE and Lyrics3 tags. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_FILLER_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_FILLER_H

#include "base/buffer.h"

/* Each gives the offset after what it skips, which is `at` if that is not there, whole. */
size_t skip_id3v2(span file, size_t at);
size_t skip_tag(span file, size_t at);
size_t skip_filler(span file, size_t at);

/* Where an end begins that can hold no sound: white space, one byte repeated, or fewer bytes than
 * `frame_size`. The file's size if it has none. */
size_t find_soundless_end(span file, size_t frame_size);

/* The file without the APE and ID3v1 tags at its end. */
span without_closing_tags(span file);

#endif
