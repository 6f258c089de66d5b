/* What each format has to tell about the part at the start of `file`. More may follow that part. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_FORMATS_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_FORMATS_H

#include "base/error.h"
#include "transforms/audio/parts/glimpse.h"
#include "transforms/audio/parts/parts.h"
#include "transforms/audio/parts/peek.h"

typedef enum part_kind {
    PART_PLAIN,
    PART_OF_MPEG,     /* its bytes are an MPEG file, with parts of its own */
    PART_OPEN_ENDED,  /* it ends where the decoder stops */
    PART_WITH_EXCESS, /* if it can be decoded, it has unknown data at its end */
} part_kind;

typedef struct found_part {
    sound_part part;
    part_kind kind;
    size_t end;        /* with the metadata that follows; above 0 */
    size_t frame_size; /* the least that one more frame would take; 0 if unknown */
    buffer copy; /* holds the part's bytes if they lie apart in the file; the caller frees it */
} found_part;

/* The finders get a zeroed `out`, and a file for which their test holds. */
bool is_chunked(span file); /* WAV, RF64, Wave64, AIFF, CAF */
stoker_status find_chunked_part(span file, found_part *out, stoker_error *err);
bool is_au(span file);
stoker_status find_au_part(span file, found_part *out, stoker_error *err);
bool is_sphere(span file);
stoker_status find_sphere_part(span file, found_part *out, stoker_error *err);
bool is_rare_format(span file);
stoker_status find_rare_part(span file, found_part *out, stoker_error *err);
bool is_flac(span file);
stoker_status find_flac_part(span file, found_part *out, stoker_error *err);
bool is_ogg(span file);
stoker_status find_ogg_part(span file, found_part *out, stoker_error *err);
bool is_mpeg(span file);
stoker_status find_mpeg_part(span file, found_part *out, stoker_error *err);

#define FAIL_TRUNCATED(err, ...)                                                                   \
    FAIL(err, STOKER_ERROR_DATA, "the sound file is truncated: " __VA_ARGS__)

static inline void write_number(uint8_t *to, size_t size, byte_order order, uint64_t number)
{
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)(number >> 8 * (order == BIG ? size - 1 - i : i));
}

static inline void patch_number(sound_part *part, size_t at, size_t size, byte_order order,
                                uint64_t number)
{
    part->patch.at = at;
    part->patch.size = size;
    write_number(part->patch.bytes, size, order, number);
}

#endif
