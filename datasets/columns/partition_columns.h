/* Partitions as leaves of a file's schema. The place of such a leaf's chunk is its value. */
#ifndef STOKER_DATASETS_COLUMNS_PARTITION_COLUMNS_H
#define STOKER_DATASETS_COLUMNS_PARTITION_COLUMNS_H

#include "datasets/columns/column_format.h"
#include "datasets/records/index/text_set.h"
#include "datasets/records/partitions.h"
#include "storage/paths/paths.h"

static inline bool node_is_partition(const schema_node *node)
{
    return node->leaf < 0;
}

/* Adds to `texts` the names of the partitions that are not whole numbers in all the files. False
 * when memory runs out. */
bool partitions_find_texts(const file_list *files, text_set *texts);

/* Adds a column for each partition that the schema has none for. */
stoker_status partitions_add_columns(const partitions *p, const text_set *texts,
                                     column_schema *schema, stoker_error *err);

/* As a format's `chunk`. False when memory runs out. */
bool partition_chunk(const partitions *p, const schema_node *leaf, int64_t row_count,
                     chunk_facts *facts, buffer *place);

/* As a format's `read_row`. `text` is room for what `out` points to. */
void partition_read_row(const chunk_address *chunk, span *text, leaf_row *out);

#endif
