/* What can be trusted of a column chunk's statistics. */
#ifndef STOKER_DATASETS_PARQUET_STATISTICS_H
#define STOKER_DATASETS_PARQUET_STATISTICS_H

#include "datasets/parquet/schema_elements.h"

/* `order_is_stated` if the footer says that the column is ordered by its type. */
void statistics_read(const thrift_struct *statistics, const schema_node *node, parquet_leaf leaf,
                     bool order_is_stated, chunk_statistics *out);

#endif
