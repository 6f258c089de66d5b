/* The index of plain tar shards: each sample's key, and where its members lie. */
#ifndef STOKER_DATASETS_TAR_TAR_INDEX_H
#define STOKER_DATASETS_TAR_TAR_INDEX_H

#include "datasets/records/record_index.h"
#include "datasets/tar/tar_fields.h"

stoker_status tar_index_open(const file_list *shards, const tar_fields *fields,
                             const dataset_context *context, dataset_index *out, stoker_error *err);

/* Unpacks a record into `out`, which points into `slots`. Leaves the shard's name to the caller. */
bool tar_record_read(span record, const tar_fields *fields, tar_slot slots[MAX_FIELDS],
                     tar_sample *out);

#endif
