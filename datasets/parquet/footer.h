/* The half of parquet_format that reads footers. column_format.h has the contracts. */
#ifndef STOKER_DATASETS_PARQUET_FOOTER_H
#define STOKER_DATASETS_PARQUET_FOOTER_H

#include "datasets/columns/column_format.h"

bool parquet_recognises(span start);
void parquet_expect_footer(const data_file *file);
stoker_status parquet_open_footer(const data_file *file, const open_object *object,
                                  column_schema *schema, void **out, int64_t *group_count,
                                  stoker_error *err);
span parquet_metadata(void *user, const char *key);
stoker_status parquet_next_group(void *user, int64_t *row_count, stoker_error *err);
stoker_status parquet_chunk(void *user, const schema_node *node, chunk_facts *facts, buffer *out,
                            stoker_error *err);
void parquet_close_footer(void *user);

#endif
