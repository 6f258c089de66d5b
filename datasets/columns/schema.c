#include "datasets/columns/schema.h"

#include <stdio.h>

#include "base/error.h"

#define MAX_NAME_BYTES (16 * MIB)

stoker_status schema_add(column_schema *s, int parent, span name, schema_node node, int *number,
                         stoker_error *err)
{
    *number = schema_count(s);
    if (*number >= MAX_SCHEMA_NODES || s->names.size + name.size > MAX_NAME_BYTES)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the schema is past the limit of %d columns, or of %s for their names",
                    MAX_SCHEMA_NODES, format_bytes(MAX_NAME_BYTES).text);
    const schema_node *above = parent < 0 ? NULL : schema_at(s, parent);
    node.parent = parent;
    node.end = *number + 1;
    node.depth = above ? above->depth + 1 : 0;
    node.list_depth = above ? above->list_depth + (above->type == NODE_LIST) : 0;
    node.name = (uint32_t)s->names.size;
    node.name_size = (uint32_t)name.size;
    if (node.depth > MAX_SCHEMA_DEPTH)
        return FAIL(err, STOKER_ERROR_DATA, "the schema is nested past the limit of %d levels",
                    MAX_SCHEMA_DEPTH);
    if (!buffer_reserve(&s->names, 1) || !buffer_append(&s->names, name.data, name.size) ||
        !buffer_append(&s->nodes, &node, sizeof node))
        return FAIL_MEMORY(err);
    for (int i = parent; i >= 0; i = schema_at(s, i)->parent)
        schema_at(s, i)->end = node.end;
    return STOKER_OK;
}

void schema_free(column_schema *s)
{
    buffer_free(&s->nodes);
    buffer_free(&s->names);
}

short_text node_path(const column_schema *s, int node)
{
    int parent = schema_at(s, node)->parent;
    short_text path = parent > 0 ? node_path(s, parent) : (short_text){""};
    size_t used = strlen(path.text);
    if (parent >= 0 && schema_at(s, parent)->type != NODE_LIST)
        snprintf(path.text + used, sizeof path.text - used, "%s%.*s", parent > 0 ? "." : "",
                 SHOWN(schema_name(s, node)));
    return path;
}
