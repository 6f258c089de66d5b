#include "datasets/arrow/arrow_schema.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "datasets/arrow/schema_numbers.h"

typedef struct field_type {
    schema_node node;
    array_type array;
} field_type;

/* As far as a type's number tells. */
static const field_type types[TYPE_COUNT] = {
    [TYPE_NULL] = {{NODE_NULL}, {ARRAY_NULL}},
    [TYPE_BOOL] = {{NODE_NUMBER, STOKER_BOOL}, {ARRAY_BOOL}},
    [TYPE_DECIMAL] = {{NODE_NUMBER, STOKER_FLOAT64}, {ARRAY_DECIMAL}},
    [TYPE_BINARY] = {{NODE_BYTES}, {ARRAY_BYTES, 4}},
    [TYPE_LARGE_BINARY] = {{NODE_BYTES}, {ARRAY_BYTES, 8}},
    [TYPE_BINARY_VIEW] = {{NODE_BYTES}, {ARRAY_VIEWS, VIEW_BYTES}},
    [TYPE_FIXED_BINARY] = {{NODE_BYTES}, {ARRAY_FIXED_BYTES}},
    [TYPE_UTF8] = {{NODE_TEXT}, {ARRAY_BYTES, 4}},
    [TYPE_LARGE_UTF8] = {{NODE_TEXT}, {ARRAY_BYTES, 8}},
    [TYPE_UTF8_VIEW] = {{NODE_TEXT}, {ARRAY_VIEWS, VIEW_BYTES}},
    [TYPE_STRUCT] = {{NODE_STRUCT}, {ARRAY_STRUCT}},
    [TYPE_LIST] = {{NODE_LIST}, {ARRAY_LIST, 4}},
    [TYPE_MAP] = {{NODE_LIST}, {ARRAY_LIST, 4}},
    [TYPE_LARGE_LIST] = {{NODE_LIST}, {ARRAY_LIST, 8}},
    [TYPE_LIST_VIEW] = {{NODE_LIST}, {ARRAY_LIST_VIEW, 4}},
    [TYPE_LARGE_LIST_VIEW] = {{NODE_LIST}, {ARRAY_LIST_VIEW, 8}},
    [TYPE_FIXED_LIST] = {{NODE_LIST}, {ARRAY_FIXED_LIST}},
    [TYPE_INTERVAL] = {{NODE_UNSUPPORTED, .type_name = "an interval"}, {ARRAY_UNSUPPORTED}},
    [TYPE_UNION] = {{NODE_UNSUPPORTED, .type_name = "a union"}, {ARRAY_UNSUPPORTED}},
    [TYPE_RUN_ENDS] = {{NODE_UNSUPPORTED, .type_name = "run-end encoding"}, {ARRAY_UNSUPPORTED}},
};

size_t array_buffer_count(array_kind kind)
{
    return kind == ARRAY_NULL                                 ? 0
           : kind == ARRAY_STRUCT || kind == ARRAY_FIXED_LIST ? 1
           : kind == ARRAY_BYTES || kind == ARRAY_LIST_VIEW   ? 3
                                                              : 2;
}

/* ---- Types ---- */

static bool set_number(field_type *t, stoker_dtype dtype)
{
    t->node.type = NODE_NUMBER;
    t->node.dtype = dtype;
    t->array = (array_type){ARRAY_NUMBER, (int32_t)stoker_dtype_size(dtype)};
    return true;
}

static bool set_integer(field_type *t, int64_t bits, bool is_signed)
{
    for (int i = 0; i < 4; i++)
        if (bits == 8 << i)
            return set_number(t, (is_signed ? STOKER_INT8 : STOKER_UINT8) + i);
    return false;
}

static bool set_time(field_type *t, int64_t unit, int64_t bits)
{
    static const int64_t ticks[] = {SECOND, MILLISECOND, MICROSECOND, 1};
    t->node.tick = (uint64_t)unit < COUNT_OF(ticks) ? ticks[unit] : 0;
    return t->node.tick > 0 && set_integer(t, bits, true);
}

static bool read_type(int64_t id, flat_table details, field_type *t)
{
    static const stoker_dtype floats[] = {STOKER_FLOAT16, STOKER_FLOAT32, STOKER_FLOAT64};
    *t = types[id];
    t->node.is_instant = id == TYPE_DATE || id == TYPE_TIMESTAMP;
    switch (id) {
    case TYPE_INT:
        return set_integer(t, flat_integer(details, 0, 4, 0), flat_integer(details, 1, 1, 0));
    case TYPE_FLOAT: {
        uint64_t precision = (uint64_t)flat_integer(details, 0, 2, 0);
        return precision < COUNT_OF(floats) && set_number(t, floats[precision]);
    }
    case TYPE_DECIMAL: {
        int64_t scale = flat_integer(details, 1, 4, 0), bits = flat_integer(details, 2, 4, 128);
        t->array = (array_type){ARRAY_DECIMAL, (int32_t)(bits / 8), (int16_t)scale};
        return t->array.scale == scale && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
    }
    case TYPE_DATE:
        if (flat_integer(details, 0, 2, 1) != 0)
            return set_time(t, 1, 64);
        t->node.tick = SECOND * 60 * 60 * 24;
        return set_integer(t, 32, true);
    case TYPE_TIME:
        return set_time(t, flat_integer(details, 0, 2, 1), flat_integer(details, 1, 4, 32));
    case TYPE_TIMESTAMP:
    case TYPE_DURATION:
        return set_time(t, flat_integer(details, 0, 2, id == TYPE_DURATION), 64);
    case TYPE_FIXED_BINARY:
    case TYPE_FIXED_LIST:
        t->array.width = (int32_t)flat_integer(details, 0, 4, 0);
        t->node.fixed_size = id == TYPE_FIXED_LIST ? t->array.width : 0;
        return t->array.width >= 0;
    default:
        return true;
    }
}

int64_t arrow_duration_tick(flat_table field)
{
    field_type t;
    return read_type(TYPE_DURATION, flat_child(field, FIELD_TYPE), &t) ? t.node.tick : 0;
}

static bool read_dictionary(flat_table dictionary, field_type *t, arrow_field *f)
{
    flat_table index = flat_child(dictionary, DICTIONARY_INDEX_TYPE);
    bool is_signed = !index.at || flat_integer(index, 1, 1, 0);
    field_type indices;
    if (!set_integer(&indices, index.at ? flat_integer(index, 0, 4, 0) : 32, is_signed))
        return false;
    f->values = f->type;
    f->type = (array_type){ARRAY_INDICES, indices.array.width, is_signed};
    f->dictionary = flat_integer(dictionary, DICTIONARY_ID, 8, 0);
    if (!node_is_leaf(&t->node))
        t->node = (schema_node){NODE_UNSUPPORTED, .type_name = "a dictionary of nested values"};
    return true;
}

/* ---- Fields ---- */

typedef struct schema_reader {
    int64_t version;
    column_schema *schema;
    buffer *fields;
    batch_position *next;
} schema_reader;

/* Below a field that cannot be read, fields are only counted. */
enum { NO_PARENT = -1 };

static size_t buffers_of(const schema_reader *r, const arrow_field *f, int64_t id,
                         flat_table details)
{
    if (f->type.kind == ARRAY_UNSUPPORTED && id == TYPE_UNION)
        return 1 + (flat_integer(details, 0, 2, 0) != 0) + (r->version < VERSION_5);
    return f->type.kind == ARRAY_UNSUPPORTED && id == TYPE_RUN_ENDS
               ? 0
               : array_buffer_count(f->type.kind);
}

static stoker_status add_node(const schema_reader *r, int parent, span name, schema_node node,
                              const arrow_field *f, int *number, stoker_error *err)
{
    const schema_node *above = schema_at(r->schema, parent);
    node.defined_at = above->defined_at + 1 + (above->type == NODE_LIST);
    node.leaf = schema_count(r->schema);
    TRY(schema_add(r->schema, parent, name, node, number, err));
    return buffer_append(r->fields, f, sizeof *f) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_field(const schema_reader *r, flat_table field, int parent, int depth,
                                stoker_error *err)
{
    /* Fields may share their children, so the size of the message bounds nothing. */
    if (depth > MAX_SCHEMA_DEPTH || r->next->nodes >= MAX_SCHEMA_NODES)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the schema is past the limit of %d columns, or of %d levels of nesting",
                    MAX_SCHEMA_NODES, MAX_SCHEMA_DEPTH);
    span name = flat_text(field, FIELD_NAME);
    int64_t id = flat_integer(field, FIELD_TYPE_ID, 1, 0);
    flat_table details = flat_child(field, FIELD_TYPE),
               dictionary = flat_child(field, FIELD_DICTIONARY);
    flat_vector children = flat_list(field, FIELD_CHILDREN, FLAT_REFERENCE);
    field_type t = {0};
    bool ok = id > 0 && id < TYPE_COUNT && read_type(id, details, &t);
    arrow_field f = {t.array, *r->next};
    if (!ok || (t.node.type == NODE_LIST && children.count != 1) ||
        (dictionary.at && !read_dictionary(dictionary, &t, &f)))
        return FAIL(err, STOKER_ERROR_DATA, "column '%.*s' has a type that is damaged or unknown",
                    SHOWN(name));
    r->next->nodes++;
    r->next->buffers += buffers_of(r, &f, id, details);
    r->next->views += f.type.kind == ARRAY_VIEWS;
    int number = NO_PARENT;
    if (parent != NO_PARENT)
        TRY(add_node(r, parent, name, t.node, &f, &number, err));
    for (size_t i = 0; !dictionary.at && i < children.count; i++)
        TRY(read_field(r, flat_table_at(children, i), node_is_leaf(&t.node) ? NO_PARENT : number,
                       depth + 1, err));
    return STOKER_OK;
}

stoker_status arrow_schema_read(flat_table schema, int64_t version, column_schema *out,
                                buffer *fields, batch_position *total, stoker_error *err)
{
    if (flat_integer(schema, SCHEMA_ENDIANNESS, 2, 0) != 0)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, "big-endian Arrow files are not supported");
    int root;
    TRY(schema_add(out, -1, text_of(""), (schema_node){NODE_STRUCT}, &root, err));
    if (!buffer_append(fields, &(arrow_field){0}, sizeof(arrow_field)))
        return FAIL_MEMORY(err);
    schema_reader r = {version, out, fields, total};
    flat_vector columns = flat_list(schema, SCHEMA_FIELDS, FLAT_REFERENCE);
    for (size_t i = 0; i < columns.count; i++)
        TRY(read_field(&r, flat_table_at(columns, i), root, 1, err));
    return !schema.at || schema.buffer->is_damaged
               ? FAIL(err, STOKER_ERROR_DATA, "the schema is damaged")
               : STOKER_OK;
}

static span find_key(flat_vector pairs, const char *key)
{
    for (size_t i = 0; i < pairs.count; i++)
        if (text_equals(flat_text(flat_table_at(pairs, i), 0), text_of(key)))
            return flat_text(flat_table_at(pairs, i), 1);
    return (span){0};
}

span arrow_schema_metadata(flat_table schema, const char *key)
{
    return find_key(flat_list(schema, SCHEMA_METADATA, FLAT_REFERENCE), key);
}

span arrow_field_metadata(flat_table field, const char *key)
{
    return find_key(flat_list(field, FIELD_METADATA, FLAT_REFERENCE), key);
}
