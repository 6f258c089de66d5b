/* WebDataset's conventions: which sample and field a member's name stands for. */
#ifndef STOKER_DATASETS_TAR_TAR_FIELDS_H
#define STOKER_DATASETS_TAR_TAR_FIELDS_H

#include "datasets/records/format.h"

typedef struct tar_options {
    int key_ends_at_last_dot;
} tar_options;

extern const record_format tar_format;

extern const option tar_field_options[];

/* Reads `fields`, and settles each one's extensions and what it is read as. The field that holds
 * the key has no extensions. */
stoker_status tar_fields_read(const value *map, field_set *fields, stoker_error *err);

/* For `from: json.width`, a field has two extensions: that very one, and `json`. This gives "width"
 * for the second, and for any other extension an empty text. */
span tar_key_in(const field_spec *spec, int extension);

/* Whether such a member gives its field a table's cell, and not a file. */
static inline bool tar_gives_cell(const field_spec *spec, int extension)
{
    return field_has_classes(spec) || tar_key_in(spec, extension).size > 0;
}

typedef struct member_name {
    span key;
    span extension; /* without a last ".gz" */
    bool compressed;
} member_name;

/* False for litter, and for any other name that belongs to no sample. */
bool tar_split_name(const tar_options *options, const char *name, member_name *out);

/* What a member with this extension is read as, unless its field says otherwise. */
field_use tar_use_of(span extension);

#endif
