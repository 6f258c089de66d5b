/* A stoker_config: the tree of options, and what only a C caller can give. */
#ifndef STOKER_LOADER_CONFIG_CONFIG_H
#define STOKER_LOADER_CONFIG_CONFIG_H

#include "base/config/value.h"
#include "datasets/given/given.h"

/* One of the caller's transforms that takes the whole sample, and whose outputs take its place. Its
 * `input` is an array that ends with a tensor without a name. It may set `is_filtered` on its
 * output, and write nothing. */
typedef struct sample_step_choice {
    const char *name; /* or NULL */
    bool is_first;    /* it comes before `transforms`, and not after them */
} sample_step_choice;

struct stoker_config {
    value *root;            /* a map */
    stoker_dataset dataset; /* its struct_size is 0 unless the caller gave one */
    stoker_hooks hooks;
    buffer transforms; /* of stoker_transform */
    sample_step_choice sample_step;
    buffer given;            /* of given_dataset */
    buffer indices, weights; /* their data is NULL unless the caller gave them */
    bool is_whole;           /* it was loaded, so what is set from now on is set later */
    bool indices_set_later, weights_set_later;
    stoker_config *training; /* what it was before `part: validation` was applied; or NULL */
    struct index_collector *collector; /* stoker_write_index's; or NULL */
};

stoker_status config_parse(stoker_config **config, span text, value_origin origin,
                           stoker_error *err);

/* `from` has no `training`. */
stoker_status config_copy(stoker_config **out, const stoker_config *from, stoker_error *err);

/* Copies a struct that begins with its size, from a program built against any release: members
 * that it lacks are zero, and ones that we lack must be. `least` is the size in the first release.
 */
stoker_status copy_sized_struct(void *to, size_t size, size_t least, const void *from,
                                const char *type, stoker_error *err);

/* For a list of stoker_transform. Adding checks and copies; finding gives NULL if there is none. */
stoker_status transforms_add(buffer *list, const stoker_transform *transform, stoker_error *err);
const stoker_transform *transforms_find(const buffer *list, const char *name);

#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof((type *)0)->member)

#endif
