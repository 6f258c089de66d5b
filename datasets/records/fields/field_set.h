/* The `fields` of a tar or table dataset: where each value comes from, and what it is read as. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_FIELD_SET_H
#define STOKER_DATASETS_RECORDS_FIELDS_FIELD_SET_H

#include "datasets/arrays/array_view.h"
#include "datasets/records/image_options.h"
#include "datasets/records/fields/number_text.h"
#include "storage/braces.h"

enum { MAX_FIELDS = 64 };

/* How many samples an open looks at to learn an array field's dtype and shape. */
enum { ARRAYS_PROBED = 64 };

typedef enum field_use {
    AS_UNSET = -1,
    AS_IMAGE,
    AS_AUDIO,
    AS_TEXT,
    AS_BYTES,
    AS_ARRAY,
    AS_INT,
    AS_FLOAT,
    AS_CLASS,
    AS_CLASSES
} field_use;

/* What a field's arrays have in common. A zeroed one has seen none. */
typedef struct array_layout {
    int32_t dtype;
    int32_t ndim;
    int64_t shape[STOKER_MAX_DIMS]; /* STOKER_VARIABLE where they differ */
} array_layout;

typedef struct field_spec {
    const value *config; /* its key is the field's name */
    const value *from;   /* a text; NULL if none was given */
    int as;              /* a field_use */
    stoker_dtype dtype;  /* these three as given, or 0 */
    const value *shape;
    const value *classes;
    const char *separator; /* between the names in a cell, for AS_CLASSES; or NULL */
    array_layout seen;
    text_list given_names;    /* what `classes` stands for */
    const char **found_names; /* or else the classes in the data; the texts are not the set's */
    int64_t class_count;
} field_spec;

typedef struct field_set {
    int count;
    field_spec specs[MAX_FIELDS];
    stoker_field fields[MAX_FIELDS];
    stoker_error probe_failure; /* the first; it explains a field that has seen no array */
} field_set;

/* Opening takes these steps: read; the dataset settles each `as`; it shows arrays to the fields
 * that need a probe; declare. Free the set after a failure too. */
stoker_status field_set_read(const value *map, field_set *set, stoker_error *err);
bool field_needs_probe(const field_spec *spec);
bool field_set_needs_probe(const field_set *set);
stoker_status field_probe_file(field_spec *spec, span content, stoker_error *err);
void field_set_note_failure(field_set *set, const stoker_error *why);
void array_layout_merge(array_layout *layout, const array_view *view);
stoker_status field_set_declare(field_set *set, image_options image, stoker_error *err);
void field_set_free(field_set *set);

/* A hash of each field's name, `from`, `as`, `classes` and `separator`. */
uint64_t field_set_hash(const field_set *set, uint64_t seed);

/* Whether a file's bytes are the value as they stand. */
static inline bool field_takes_bytes(const field_spec *spec)
{
    return spec->as < AS_ARRAY;
}

static inline bool field_has_classes(const field_spec *spec)
{
    return spec->as == AS_CLASS || spec->as == AS_CLASSES;
}

/* Fills a field from a file's content: its bytes, a .npy, or a number's text. Like the next two, it
 * leaves naming the sample to the caller. */
stoker_status field_put_file(const field_set *set, int field, span content, stoker_sample *sample,
                             stoker_error *err);
stoker_status field_put_number(const field_set *set, int field, span text, number_style style,
                               stoker_sample *sample, stoker_error *err);
/* Room for an array, if its shape fits the field. */
stoker_status field_reserve_array(const field_set *set, int field, const array_view *view,
                                  stoker_sample *sample, void **room, stoker_error *err);

#endif
