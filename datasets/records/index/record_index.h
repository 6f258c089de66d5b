/* The index of a dataset's records. It holds their numbers and texts, so a table is parsed only
 * once, and may be gzipped or in any encoding; of a file in a shard it holds where that lies. */
#ifndef STOKER_DATASETS_RECORDS_INDEX_RECORD_INDEX_H
#define STOKER_DATASETS_RECORDS_INDEX_RECORD_INDEX_H

#include "datasets/records/format.h"

/* Also gives each field what the records tell of it: its classes, or its inline arrays' layout.
 * `name` begins the name of the kept file, and `label` is for progress events. */
stoker_status record_index_open(record_files *files, const char *name, const char *label,
                                const dataset_context *context, dataset_index *out,
                                stoker_error *err);

int64_t record_index_count(const dataset_index *index);

/* Gives a record and the number of its shard; false if the index is damaged. */
bool record_index_get(const dataset_index *index, const record_files *files, int64_t number,
                      record *out, size_t *shard);

/* ---- Between the index and what builds it ---- */

enum {
    SHARD_ENTRIES,
    RECORD_STARTS,
    RECORD_BYTES,
    COLUMN_ENTRIES,
    CLASS_ENTRIES, /* found_class */
    CLASS_NAMES
};

typedef struct shard_entry {
    uint64_t stamp;
    int64_t first_record;
} shard_entry;

typedef struct column_entry {
    array_layout arrays;
    uint64_t first_class;
    uint64_t class_count;
} column_entry;

/* The `build` of an index_recipe whose user is the record_files. */
stoker_status record_index_build(void *files, index_builder *builder, stoker_error *err);

/* Appends the form that record_index_get reads. False when memory runs out. */
bool record_pack(const record *r, int field_count, buffer *out);

#endif
