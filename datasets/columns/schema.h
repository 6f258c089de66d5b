/* The schema of a self-describing file: a tree of structs and lists, whose leaves hold the values.
 */
#ifndef STOKER_DATASETS_COLUMNS_SCHEMA_H
#define STOKER_DATASETS_COLUMNS_SCHEMA_H

#include "base/sizes.h"
#include "base/text/text.h"

enum { MAX_SCHEMA_NODES = 1 << 17, MAX_SCHEMA_DEPTH = 32 };

typedef enum node_type {
    NODE_STRUCT,
    NODE_LIST, /* has one child, its item; a map is a list of structs of `key` and `value` */
    NODE_NUMBER,
    NODE_TEXT,
    NODE_BYTES,
    NODE_NULL,        /* a leaf that is null in every row */
    NODE_UNSUPPORTED, /* a leaf that cannot be read, for the reason in `type_name` */
    NODE_TYPES
} node_type;

/* It has no pointers and no padding, so that indexes can keep it and schemas can be compared. */
typedef struct schema_node {
    int32_t type;
    int32_t dtype;      /* of a number: float64 for a decimal, and int32 or int64 for a time */
    int64_t tick;       /* nanoseconds in one unit of a date, time or duration; else 0 */
    int32_t is_instant; /* a date or a timestamp, which counts from 1970 */
    int32_t fixed_size; /* of a list whose type gives one; else 0 */
    /* Parquet's definition level from which it is not null. A list has items from one higher. */
    int32_t defined_at;
    int32_t leaf;       /* the format's own number for a leaf; negative for a partition */
    char type_name[32]; /* for messages, where the rest does not tell: "union"; optional */

    /* The rest is set by schema_add. */
    int32_t parent; /* -1 for the root */
    int32_t end;    /* one past its last descendant, so also its next sibling */
    int32_t depth;  /* 0 for the root */
    int32_t
        list_depth; /* how many lists lie above it, which is a leaf's highest repetition level */
    uint32_t name, name_size;
} schema_node;

/* Node 0 is the root, a struct whose children are the columns. A zeroed one is empty. */
typedef struct column_schema {
    buffer nodes, names;
} column_schema;

/* Adds nodes depth first, starting with the root, whose parent is -1. Gives the node's number.
 * Fails past the limits above. */
stoker_status schema_add(column_schema *s, int parent, span name, schema_node node, int *number,
                         stoker_error *err);
void schema_free(column_schema *s);

/* For messages: "messages.content". */
short_text node_path(const column_schema *s, int node);

static inline int schema_count(const column_schema *s)
{
    return (int)(s->nodes.size / sizeof(schema_node));
}

static inline schema_node *schema_at(const column_schema *s, int node)
{
    return (schema_node *)s->nodes.data + node;
}

static inline span schema_name(const column_schema *s, int node)
{
    return (span){s->names.data + schema_at(s, node)->name, schema_at(s, node)->name_size};
}

static inline bool node_is_leaf(const schema_node *node)
{
    return node->type != NODE_STRUCT && node->type != NODE_LIST;
}

#endif
