/* Indexes: flat tables without pointers, built once, kept in cache_dir. A loader reads
 * one into memory that its forked workers share, so nothing done to the file can reach a run.
 *
 * A kept index is checked against its checksum and then by its dataset, and is built again if
 * either objects. Processes that want the same index at once wait for the first to build it; but
 * the file is replaced atomically, so nothing rests on the lock. */
#ifndef STOKER_DATASETS_INDEX_INDEX_CACHE_H
#define STOKER_DATASETS_INDEX_INDEX_CACHE_H

#include "base/log.h"
#include "datasets/dataset_type.h"
#include "storage/paths/paths.h"

/* The sections that a dataset fills, and after them one with the warnings. */
enum { INDEX_SECTIONS = 6, INDEX_WARNINGS = INDEX_SECTIONS };

/* What the sections hold is up to each dataset. Each starts on a multiple of 8 and is followed by a
 * zero byte, so a text that starts inside one always ends. */
typedef struct dataset_index {
    span sections[INDEX_SECTIONS + 1];
    void *mapping;
    size_t mapping_size;

    bool is_published; /* its stamps and versions are then of another copy of the data */
    span seals;        /* see index_recipe; they lie in `proof` */
    void *proof;
    size_t proof_size;
} dataset_index;

typedef struct index_builder {
    buffer sections[INDEX_SECTIONS + 1];
    int warning_count;
    progress progress;
    struct index_lock *lock; /* NULL if the index will not be kept */
} index_builder;

typedef struct index_recipe {
    const char *name;  /* begins the file's name */
    const char *label; /* for progress events */
    int64_t work;      /* what index_advance will add up to; 0 if unknown */
    uint64_t identity; /* a hash of the paths and options that the index rests on */
    void *user;
    stoker_status (*build)(void *user, index_builder *builder, stoker_error *err);
    /* Whether a kept index is well formed, and the data still as it was. */
    bool (*is_current)(void *user, const dataset_index *index);

    /* The rest is for publishing (published.h). */
    const value *config; /* the dataset's map, whose `index` may name a file */
    uint64_t content;    /* as `identity`, but of the options alone */
    const file_list
        *files;         /* that it rests on, to be compared by name, size and content; or NULL */
    bool copies_values; /* out of those, so that without seals all their bytes are compared */
    bool is_optional;   /* it is built if the published file lacks it */
    bool (*is_sound)(void *user, const dataset_index *index); /* well formed, for these files */
    /* Optional: further checks of a sound one. A misfit is STOKER_ERROR_CONFIG. */
    stoker_status (*fits)(void *user, const dataset_index *index, stoker_error *err);
    /* Optional: what the dataset will check each sample against, as it reads it. */
    stoker_status (*seal)(void *user, const dataset_index *index, buffer *seals, progress *sealing,
                          stoker_error *err);
} index_recipe;

/* Reads the published or the kept index, or builds one, and logs its warnings, and a note if it
 * cannot be kept. Leaves no descriptor open. */
stoker_status index_open(const index_recipe *recipe, const dataset_context *context,
                         dataset_index *out, stoker_error *err);
void index_close(dataset_index *index); /* a zeroed one is fine */

/* For `build`. Take each stamp before reading what it stands for. */
uint64_t index_stamp(const index_builder *builder, const object_info *info);
/* The same for a listed file, which costs a remote store no request; 0 if it is gone. `builder` is
 * NULL in `is_current`. */
uint64_t file_stamp(const index_builder *builder, const data_file *file);
stoker_status index_advance(index_builder *builder, int64_t work, stoker_error *err);
/* Kept with the index, and so repeated at every open. False when memory runs out. */
bool index_warn(index_builder *builder, const char *format, ...) STOKER_PRINTF(2, 3);

#endif
