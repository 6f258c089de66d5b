/* Cutting a sound file into parts that libsndfile reads whole. By itself, it believes a header's
 * length, guesses a missing one, and ignores both what follows and what is lacking. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_PARTS_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_PARTS_H

#include "base/buffer.h"

enum { SOUND_MAX_PARTS = 10000 };

/* The decoder is to see `bytes` with `patch` laid over them, and then `zeros` zeros. */
typedef struct sound_part {
    span bytes;
    struct {
        size_t at, size;
        uint8_t bytes[32];
    } patch; /* a length or an end mark that the file lacks */
    size_t zeros;
    int64_t frames;   /* where the decoder can only guess them; otherwise 0 */
    bool cannot_seek; /* its frames count from another start than the first */
} sound_part;

/* Decodes a part, and tells how far into it the decoder got. */
typedef stoker_status part_reader(void *user, const sound_part *part, size_t *reached,
                                  stoker_error *err);

/* Calls `read` for each part in order. Fails if the file is truncated, or has bytes that belong to
 * no part and are no filler. */
stoker_status sound_parts_read(span file, part_reader *read, void *user, stoker_error *err);

#endif
