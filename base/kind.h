/* What is true of every field of a kind. How a kind is decoded and which steps it takes is in its
 * pipeline_type, in transforms/, since datasets need these facts and may not depend on that. */
#ifndef STOKER_BASE_KIND_H
#define STOKER_BASE_KIND_H

#include "stoker.h"

typedef struct kind_facts {
    const char *name; /* for messages: "field 'x' holds ..." */
    bool is_bytes;    /* uint8 [any length], whatever the field declares */
    bool is_encoded;  /* a file's bytes, which are decoded even if the field has no steps */
    bool is_cached;   /* its decoder uses `seek_cache` and `pixel_cache` */
    bool views_share_decoding; /* the decoded value takes the same steps as the file */
    bool has_one_length; /* the first axis. Others may vary, but are never cut or rounded up */
    bool lies_on_image;  /* it has an entry for each object, and is wrong once the image moves */
} kind_facts;

/* The flag of an encoded image that its dataset gives in one channel. */
enum { FIELD_IS_GREY = 64 };

/* The flags of an encoded sound that its dataset gives at this rate, below 2^24; none for 0. */
enum { FIELD_HAS_RATE = 128, FIELD_RATE_SHIFT = 8 };
#define FIELD_RESAMPLED(rate) ((rate) ? FIELD_HAS_RATE | (unsigned)(rate) << FIELD_RATE_SHIFT : 0)

static inline int field_rate(const stoker_field *field)
{
    return field->flags & FIELD_HAS_RATE ? (int)(field->flags >> FIELD_RATE_SHIFT) : 0;
}

/* A number that is no stoker_kind gets facts that are all false. */
const kind_facts *kind_of(const stoker_field *field);

/* Gives a field the dtype and shape that its kind implies, if any. */
stoker_field field_completed(stoker_field field);

/* Whether a padding's `multiple` and `max_length` count along an axis. */
static inline bool is_length_axis(const stoker_field *field, int axis)
{
    return field->shape[axis] == STOKER_VARIABLE && (axis == 0 || !kind_of(field)->has_one_length);
}

#endif
