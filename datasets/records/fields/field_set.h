/* The `fields` of a dataset of records: where each value comes from, and what it is read as. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_FIELD_SET_H
#define STOKER_DATASETS_RECORDS_FIELDS_FIELD_SET_H

#include "base/sizes.h"
#include "datasets/arrays/array_view.h"
#include "datasets/records/fields/condition.h"
#include "datasets/records/image_options.h"
#include "storage/paths/braces.h"

enum { MAX_FIELDS = 1024, MAX_INPUTS = 16384, MAX_EXTENSIONS = 16 };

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
    AS_CLASSES,
    AS_VIDEO,
    AS_BOXES, /* these three are only words; field_set_read gives the use that each is read as */
    AS_KEYPOINTS,
    AS_CLASS_LIST,
    FIELD_USE_COUNT /* indexes and states hold these numbers, so new ones go last */
} field_use;

/* What a field's arrays have in common. A zeroed one has seen none. */
typedef struct array_layout {
    int32_t dtype;
    int32_t ndim;
    int64_t shape[STOKER_MAX_DIMS]; /* STOKER_VARIABLE where they differ */
} array_layout;

/* Records number the classes in the order in which they were met. A field's entry i holds the label
 * of the i-th that was met, and where the name of label i lies in the index. */
typedef struct found_class {
    int64_t label;
    uint64_t name;
} found_class;

typedef struct place_options {
    stoker_kind kind; /* boxes or keypoints; else 0 */
    int format, upright;
    bool in_fractions;
    const value *points;
} place_options;

typedef struct field_spec {
    const value *config; /* its key is the field's name */
    const value *from;   /* a text, or a list for a vector; NULL if none was given */
    int as;              /* a field_use */
    stoker_dtype dtype;  /* these three as given, or 0 */
    const value *shape;
    const value *classes;
    const value *fallback;           /* its `default` */
    const char *separator;           /* between the names in a cell, for AS_CLASSES; or NULL */
    span extensions[MAX_EXTENSIONS]; /* if records hold it as a named file; the preferred first */
    int extension_count;
    place_options places;
    bool lists_classes; /* AS_CLASSES gives their labels, and not an entry for each class */
    array_layout seen;
    text_list given_names;    /* what `classes` stands for */
    const char **found_names; /* or else the classes in the data; the texts are not the set's */
    const found_class *found;
    int64_t class_count;
    unsigned flags; /* for its stoker_field, where the data asks for some */

    int first_input;   /* in a table */
    text_list columns; /* a vector's, which are the inputs from that one on */
    buffer spelt_default;

    const value *offset, *duration, *end; /* as given; see field_segments.h */
    int start_field, stop_field;          /* the hidden fields that read those, or 0 */
    bool is_bound;                        /* it is such a one */
} field_spec;

typedef enum input_numbering {
    IS_NAME,
    IS_POSITION,
    MAY_BE_POSITION /* a number that cannot be put in quotes: a key, or one from braces */
} input_numbering;

/* A column that a table reads. */
typedef struct field_input {
    const char *name;
    const value *written;   /* where it is named */
    const field_spec *spec; /* NULL if it is read for `where` */
    input_numbering numbering;
    size_t position;
    const char *fallback; /* the default, as a cell would spell it; or NULL */
} field_input;

typedef struct field_set {
    int count;
    int hidden_count; /* so many of the last are read, and are no fields of the dataset */
    field_spec specs[MAX_FIELDS];
    stoker_field fields[MAX_FIELDS];
    stoker_error probe_failure; /* the first; it explains a field that has seen no array */

    buffer inputs; /* a table's: those of the fields in order, and then one for each condition */
    int first_condition;
    condition *conditions; /* as they apply to cells */
} field_set;

/* A row for the option table of a field. Each type of dataset says what the key means there. */
#define FIELD_OPTION(key, type, ...)                                                               \
    {                                                                                              \
#key, type, offsetof(field_spec, key), .help = __VA_ARGS__                                 \
    }
#define FIELD_USES                                                                                 \
    "image|audio|text|bytes|array|int|float|class|classes|video|boxes|keypoints|class_list"
#define FIELD_DTYPE_OPTION FIELD_OPTION(dtype, OPTION_DTYPE, "of an array, or of numbers")
#define FIELD_SHAPE_OPTION                                                                         \
    FIELD_OPTION(shape, OPTION_VALUE,                                                              \
                 "of an array, with -1 for an axis that varies; by default the data tells")

/* Opening takes these steps: read; the dataset settles each `as`; it shows arrays to the fields
 * that need a probe; declare. Free the set after a failure too. */
stoker_status field_set_read(const value *map, const option *table, field_set *set,
                             stoker_error *err);
bool field_needs_probe(const field_spec *spec);
bool field_set_needs_probe(const field_set *set);
void array_layout_merge(array_layout *layout, const array_view *view);
stoker_status field_set_declare(field_set *set, image_options image, stoker_error *err);
void field_set_free(field_set *set);

/* For a table, after field_set_read. `where` may be NULL. */
stoker_status field_set_list_inputs(field_set *set, const value *where, stoker_error *err);

static inline int field_set_shown_count(const field_set *set)
{
    return set->count - set->hidden_count;
}

static inline int field_input_count(const field_set *set)
{
    return (int)(set->inputs.size / sizeof(field_input));
}

static inline const field_input *field_input_at(const field_set *set, int number)
{
    return (const field_input *)set->inputs.data + number;
}

/* For messages: "field 'label'", or "`where`". */
short_text field_input_user(const field_input *input);

/* A hash of all that decides which values are kept for the fields. */
uint64_t field_set_hash(const field_set *set, uint64_t seed);
/* A hash of the conditions; `seed` itself if there are none. */
uint64_t field_set_hash_conditions(const field_set *set, uint64_t seed);
/* A hash of a part of a config; `hash` itself for NULL. */
uint64_t hash_value(uint64_t hash, const value *v);

/* Whether they are the same but for the case of ASCII letters, the spelling of accents, white space
 * around them, and ' ', '_' and '-'. */
bool names_are_alike(span a, span b);

#define DEFAULT_ADVICE "give field '%s' a `default`, or leave such rows out with `where`"

/* What a `separator` option stands for: itself, unless it is `tab` or `space`. */
const char *separator_meant(const char *given);

static inline bool field_is_vector(const field_spec *spec)
{
    return spec->from && spec->from->type == VALUE_LIST;
}

/* The column or key that a field reads, unless it is a vector. */
static inline const char *column_name(const field_spec *spec)
{
    return spec->from ? spec->from->text : spec->config->key;
}

static inline bool field_is_number(const field_spec *spec)
{
    return spec->as == AS_INT || spec->as == AS_FLOAT;
}

static inline stoker_dtype field_number_dtype(const field_spec *spec)
{
    return spec->dtype ? spec->dtype : spec->as == AS_FLOAT ? STOKER_FLOAT32 : STOKER_INT64;
}

/* Whether a file's bytes are the value as they stand. */
static inline bool field_takes_bytes(const field_spec *spec)
{
    return spec->as < AS_ARRAY || spec->as == AS_VIDEO;
}

/* Whether a text in its cell may be the name of a file. */
static inline bool field_reads_files(const field_spec *spec)
{
    return spec->as == AS_ARRAY || (field_takes_bytes(spec) && spec->as != AS_TEXT);
}

static inline bool field_has_classes(const field_spec *spec)
{
    return spec->as == AS_CLASS || spec->as == AS_CLASSES;
}

/* Fills a field from a file's content: its bytes, a .npy, or a number's text. Like the next two, it
 * leaves naming the sample to the caller. */
stoker_status field_put_file(const field_set *set, int field, span content, stoker_sample *sample,
                             stoker_error *err);
stoker_status field_put_number(const field_set *set, int field, parsed_number n,
                               stoker_sample *sample, stoker_error *err);
stoker_status field_put_inline_array(const field_set *set, int field, span text,
                                     stoker_sample *sample, stoker_error *err);

/* Room for an array of the view's shape, if that fits the field. */
stoker_status field_reserve_array(const field_set *set, int field, const array_view *view,
                                  stoker_sample *sample, void **room, stoker_error *err);

/* Takes what class_column_number gave. False if it is anything else. */
bool field_put_classes(const field_set *set, int field, span numbers, stoker_sample *sample);

/* For a value that the layer itself cannot have written, though the index's checksum is right. */
#define FAIL_RECORD(err)                                                                           \
    FAIL(err, STOKER_ERROR_DATA, "the index is damaged; remove it from cache_dir")

#endif
