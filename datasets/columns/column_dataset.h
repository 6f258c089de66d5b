/* The dataset of self-describing files, whose rows are read at random where they lie. */
#ifndef STOKER_DATASETS_COLUMNS_COLUMN_DATASET_H
#define STOKER_DATASETS_COLUMNS_COLUMN_DATASET_H

#include "datasets/columns/plan/column_plan.h"
#include "datasets/records/format.h"

/* As the `open` of a dataset_type. Takes `shards`, also if it fails. `root` may be NULL. */
stoker_status column_dataset_open(const column_request *request, shard_list shards,
                                  const value *root, image_options image,
                                  const dataset_context *context, stoker_dataset *out,
                                  stoker_error *err);

/* For the `user` of such a dataset. */
dataset_extras column_dataset_extras(void *user);

/* Whether the footers show nulls in the field's column. */
bool column_dataset_has_nulls(const void *user, int field);

#endif
