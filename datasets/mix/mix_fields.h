/* The fields that the sources of a mix share, and filling them from one source. */
#ifndef STOKER_DATASETS_MIX_MIX_FIELDS_H
#define STOKER_DATASETS_MIX_MIX_FIELDS_H

#include "base/sample.h"
#include "datasets/dataset_type.h"

/* One of a source's own fields. */
typedef struct mixed_field {
    stoker_field own;
    int shared;      /* its number in the mix, or -1 */
    int64_t *labels; /* the mix's number for each of its classes; NULL if they are the same */
    buffer scratch;  /* where it goes if it is not shared */
} mixed_field;

typedef struct mix_source {
    const value *config;
    stoker_dataset dataset;
    dataset_extras extras;
    mixed_field *fields;
    cell *cells;
} mix_source;

typedef struct shared_fields {
    stoker_field *fields;
    const char ***class_names; /* for each field: the sources' classes together, or NULL */
    int count;
} shared_fields;

/* Also sets each source's `fields` and `cells`. Free them all after a failure too. */
stoker_status shared_fields_find(shared_fields *out, mix_source *sources, int count,
                                 stoker_error *err);
/* Warns where joining the sources' classes has put numbered ones out of order, and of each field
 * that only some sources have. */
void shared_fields_warn(const shared_fields *s, const mix_source *sources, int count,
                        const stoker_hooks *hooks);
void shared_fields_free(shared_fields *s);
void mix_source_free_fields(mix_source *source);

/* The source's number for a field of the mix. */
int mix_source_field(const mix_source *source, int shared);

/* Fills the mix's `sample` from the source's sample `index`, or from a stream's `cursor`. */
stoker_status mix_source_fill(mix_source *source, void *cursor, int64_t index,
                              stoker_sample *sample, stoker_error *err);

#endif
