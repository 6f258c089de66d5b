/* An index of one record for each sample, over a list of files: tar shards, or tables. */
#ifndef STOKER_DATASETS_RECORDS_RECORD_INDEX_H
#define STOKER_DATASETS_RECORDS_RECORD_INDEX_H

#include "datasets/index/index_cache.h"
#include "storage/paths.h"

/* The sections from RECORD_OWN_SECTIONS on are the dataset's. */
enum { RECORD_FILES, RECORD_STARTS, RECORD_BYTES, RECORD_OWN_SECTIONS };

/* A hash of the files' paths, for an index's identity. */
uint64_t record_index_identity(const file_list *files, uint64_t seed);
int64_t record_index_work(const file_list *files); /* all their bytes */

/* Building: begin each file in turn, before reading it; begin each of its records, and append the
 * record's bytes to the buffer that this returns, which is NULL when memory runs out. */
stoker_status record_index_begin_file(index_builder *builder, const data_file *file,
                                      stoker_error *err);
buffer *record_index_begin_record(index_builder *builder);
int64_t record_index_built_count(const index_builder *builder);
/* Fails if there are no records, and warns if some are bad samples. */
stoker_status record_index_conclude(index_builder *builder, const file_list *files,
                                    int64_t bad_count, const stoker_error *first_bad,
                                    stoker_error *err);

bool record_index_is_current(const dataset_index *index, const file_list *files);

int64_t record_index_count(const dataset_index *index);
/* Gives the record's bytes, followed by all later ones, and the number of its file. */
span record_index_at(const dataset_index *index, int64_t record, size_t *file);

/* For a record that cannot be read, though the index's checksum is right. */
#define FAIL_RECORD(err)                                                                           \
    FAIL(err, STOKER_ERROR_DATA, "the index is damaged; remove it from cache_dir")

#endif
