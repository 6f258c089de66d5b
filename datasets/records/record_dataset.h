/* The dataset of records in any format, indexed or streamed. */
#ifndef STOKER_DATASETS_RECORDS_RECORD_DATASET_H
#define STOKER_DATASETS_RECORDS_RECORD_DATASET_H

#include "datasets/records/stream.h"

/* What sets one type of such datasets apart. */
typedef struct record_dataset_type {
    const char *name, *label; /* see record_index_open */
    /* `files` starts zeroed, and what is put there is freed afterwards. */
    stoker_status (*read_config)(const value *config, record_files *files, stoker_error *err);
    uint64_t (*fingerprint)(const shard_list *shards, int64_t length); /* when it is indexed */
    bool streams_when_remote; /* by default, since building an index would fetch all the data first
                               */
} record_dataset_type;

/* As the `open` of a dataset_type. */
stoker_status record_dataset_open(const record_dataset_type *type, const value *config,
                                  const dataset_context *context, stoker_dataset *out,
                                  stoker_error *err);
dataset_extras record_dataset_extras(void *user);

#endif
