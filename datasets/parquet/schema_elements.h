/* Turning a footer's flat list of schema elements into a tree of structs, lists and leaves. */
#ifndef STOKER_DATASETS_PARQUET_SCHEMA_ELEMENTS_H
#define STOKER_DATASETS_PARQUET_SCHEMA_ELEMENTS_H

#include "datasets/parquet/place.h"
#include "datasets/parquet/thrift.h"

/* The fields of a SchemaElement. */
enum {
    ELEMENT_TYPE = 1,
    ELEMENT_LENGTH,
    ELEMENT_REPETITION,
    ELEMENT_NAME,
    ELEMENT_CHILDREN,
    ELEMENT_CONVERTED_TYPE,
    ELEMENT_SCALE,
    ELEMENT_LOGICAL_TYPE = 10
};

typedef struct parquet_leaf {
    stored_type type;
    bool has_known_order; /* its values compare as the type in the schema does */
} parquet_leaf;

/* Appends a parquet_leaf to `leaves` for each column chunk that a row group has. */
stoker_status schema_from_elements(thrift_list elements, column_schema *schema, buffer *leaves,
                                   stoker_error *err);

/* Sets all that `node` says of a type. What cannot be read becomes NODE_UNSUPPORTED. */
parquet_leaf leaf_from_element(const thrift_struct *element, schema_node *node);

#endif
