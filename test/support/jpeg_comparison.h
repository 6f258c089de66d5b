/* Our JPEG decoder against libjpeg. The fuzz target uses it too, so it needs nothing of Check. */
#ifndef STOKER_TEST_JPEG_COMPARISON_H
#define STOKER_TEST_JPEG_COMPARISON_H

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "transforms/image/codecs/image_input.h"
#include "transforms/image/codecs/jpeg/own.h"

/* Half of them are a few pixels long, which is where upsampling changes its ways. */
static inline void random_span(rng *random, int64_t whole, int64_t *start, int64_t *length)
{
    *start = (int64_t)rng_below(random, (uint64_t)whole);
    int64_t most = rng_below(random, 2) ? whole - *start : min_i64(whole - *start, 3);
    *length = 1 + (int64_t)rng_below(random, (uint64_t)most);
}

static inline region random_region(rng *random, extent size)
{
    region part;
    random_span(random, size.width, &part.left, &part.width);
    random_span(random, size.height, &part.top, &part.height);
    return part;
}

/* All that a caller can see of one decoding. */
typedef struct outcome {
    row_sink sink;
    buffer pixels;
    image_input original;
    stoker_status status;
    stoker_error err;
} outcome;

static inline void keep_rows(row_sink *self, picture rows)
{
    for (int64_t y = 0; y < rows.height; y++)
        if (!buffer_append(&((outcome *)self)->pixels, picture_at(rows, 0, y), rows.width * RGB))
            abort();
}

enum { MOST_PIXELS = 1 << 22 }; /* a damaged header can claim a huge image */

/* A `seed` of 0 takes the whole image, and any other a random region. */
static inline outcome decode_reduced(decode_options options, span file, unsigned flags,
                                     int halvings, uint64_t seed)
{
    outcome o = {{keep_rows}};
    o.status = image_input_from_file(&o.original, file, flags, &options, &o.err);
    extent size = o.original.size;
    if (o.status != STOKER_OK || size.width * size.height > MOST_PIXELS)
        return o;
    image_input_reduce(&o.original, (int)min_i64(halvings, o.original.file.most_halvings));
    size = o.original.size;
    region part =
        seed ? random_region(&(rng){seed}, size) : (region){0, 0, size.width, size.height};
    input_scratch scratch = {0};
    o.status = image_input_read(&o.original, part, &scratch, &o.sink, &o.err);
    buffer_free(&scratch.decoded);
    buffer_free(&scratch.unturned);
    return o;
}

static inline outcome decode_with(decode_options options, span file, unsigned flags, uint64_t seed)
{
    return decode_reduced(options, file, flags, 0, seed);
}

static inline bool same_outcome(const outcome *a, const outcome *b)
{
    if (a->status != STOKER_OK || b->status != STOKER_OK)
        return a->status == b->status && strcmp(a->err.message, b->err.message) == 0;
    return a->original.size.width == b->original.size.width &&
           a->original.size.height == b->original.size.height && a->pixels.size == b->pixels.size &&
           (a->pixels.size == 0 || memcmp(a->pixels.data, b->pixels.data, a->pixels.size) == 0);
}

enum { WAYS = 3 }; /* with no cache, with a seek table, and with the pixel cache */

/* Whether the pixels, or the errors, are libjpeg's in each of the ways. */
static inline bool ways_agree(const decode_options ways[WAYS], span file, unsigned flags,
                              int halvings, uint64_t seed)
{
    outcome theirs = decode_reduced((decode_options){0}, file, flags, halvings, seed);
    bool same = true;
    for (int way = 0; same && way < WAYS; way++) {
        outcome ours = decode_reduced(ways[way], file, flags, halvings, seed);
        same = same_outcome(&ours, &theirs);
        buffer_free(&ours.pixels);
    }
    buffer_free(&theirs.pixels);
    return same;
}

/* For one process. The caller frees `data`. */
static inline store private_store(size_t size)
{
    store s = {aligned_alloc(STORE_ALIGNMENT, round_up(size, STORE_ALIGNMENT)), size};
    if (!s.data)
        abort();
    memset(s.data, 0, size);
    return s;
}

/* Compares `own` with libjpeg on the whole image, and on as many regions before it as after it. So
 * the seek table is first empty, then partly filled, then complete. */
static inline bool decoders_agree(const image_decoder *own, span file, int halvings, int regions,
                                  uint64_t seed)
{
    image_input probe;
    stoker_error ignored;
    bool is_image = image_input_from_file(&probe, file, 0, NULL, &ignored) == STOKER_OK;
    size_t pixels = is_image ? min_i64(probe.size.width * probe.size.height, MOST_PIXELS) : 0;
    /* Enough for the table, and for the pixels under both sets of flags. */
    store tables = private_store(KIB + pixels / 8), images = private_store(KIB + pixels * RGB * 2);
    decode_options ways[WAYS] = {{own},
                                 {own, &(image_caches){.seek_tables = &tables}},
                                 {own, &(image_caches){.pixels = &images}}};
    bool same = true;
    for (int i = 0; same && i <= regions; i++) {
        unsigned flags = i % 2 ? STOKER_FIELD_APPLY_EXIF | STOKER_FIELD_ALLOW_TRUNCATED : 0;
        same = ways_agree(ways, file, flags, halvings,
                          i == (regions + 1) / 2 ? 0 : derive_seed(seed, i));
    }
    free(tables.data);
    free(images.data);
    return same;
}

#endif
