#include "datasets/parquet/schema_elements.h"

#include "base/error.h"

enum { REQUIRED, OPTIONAL, REPEATED };
enum { CONVERTED_MAP = 1, CONVERTED_MAP_KEY_VALUE, CONVERTED_LIST };
enum { LOGICAL_MAP = 2, LOGICAL_LIST };

typedef struct schema_walk {
    thrift_list elements;
    column_schema *schema;
    buffer *leaves;
    stoker_error *err;
} schema_walk;

typedef struct element {
    thrift_struct fields;
    span name;
    int64_t repetition, children;
    enum { PLAIN_ELEMENT, LIST_ELEMENT, MAP_ELEMENT } shape;
} element;

static stoker_status take_element(schema_walk *w, element *e)
{
    if (!thrift_next(&w->elements, &e->fields))
        return FAIL(w->err, STOKER_ERROR_DATA, "the footer is damaged: its schema is cut short");
    e->name = thrift_bytes(&e->fields, ELEMENT_NAME);
    e->repetition = thrift_number(&e->fields, ELEMENT_REPETITION, REQUIRED);
    e->children = thrift_number(&e->fields, ELEMENT_CHILDREN, 0);
    if (!e->name.data || e->repetition < REQUIRED || e->repetition > REPEATED || e->children < 0)
        return FAIL(w->err, STOKER_ERROR_DATA, "the footer is damaged: its schema is malformed");
    thrift_struct logical;
    thrift_child(&e->fields, ELEMENT_LOGICAL_TYPE, &logical);
    int64_t converted = thrift_number(&e->fields, ELEMENT_CONVERTED_TYPE, -1);
    e->shape = PLAIN_ELEMENT;
    if (thrift_choice(&logical) == LOGICAL_LIST || converted == CONVERTED_LIST)
        e->shape = LIST_ELEMENT;
    else if (thrift_choice(&logical) == LOGICAL_MAP || converted == CONVERTED_MAP ||
             converted == CONVERTED_MAP_KEY_VALUE)
        e->shape = MAP_ELEMENT;
    return STOKER_OK;
}

/* Where a node goes: under which parent and name, and from which level it is not null. */
typedef struct position {
    int parent;
    span name;
    int level;
} position;

static stoker_status add_node(schema_walk *w, position at, schema_node node, int *number)
{
    node.defined_at = at.level;
    return schema_add(w->schema, at.parent, at.name, node, number, w->err);
}

/* Gives the position of its item, unless that may be null. */
static stoker_status add_list(schema_walk *w, position at, position *item)
{
    *item = (position){.name = text_of("item"), .level = at.level + 1};
    return add_node(w, at, (schema_node){.type = NODE_LIST}, &item->parent);
}

static stoker_status add_leaf(schema_walk *w, const element *e, position at)
{
    schema_node node = {.type = NODE_UNSUPPORTED, .type_name = "struct with no fields"};
    if (thrift_number(&e->fields, ELEMENT_TYPE, -1) >= 0) {
        node = (schema_node){.leaf = (int32_t)(w->leaves->size / sizeof(parquet_leaf))};
        parquet_leaf leaf = leaf_from_element(&e->fields, &node);
        if (!buffer_append(w->leaves, &leaf, sizeof leaf))
            return FAIL_MEMORY(w->err);
    }
    return add_node(w, at, node, &(int){0});
}

static stoker_status add_field(schema_walk *w, position at);

static stoker_status add_struct(schema_walk *w, int64_t children, bool is_pair, position at)
{
    position child = {.level = at.level};
    TRY(add_node(w, at, (schema_node){.type = NODE_STRUCT}, &child.parent));
    for (int64_t i = 0; i < children; i++) {
        if (is_pair)
            child.name = text_of(i == 0 ? "key" : "value");
        TRY(add_field(w, child));
    }
    return STOKER_OK;
}

/* Whether the next element is repeated. It is left to be taken. */
static bool next_is_repeated(const schema_walk *w)
{
    thrift_list rest = w->elements;
    thrift_struct next;
    return thrift_next(&rest, &next) && thrift_number(&next, ELEMENT_REPETITION, 0) == REPEATED;
}

/* A list's repeated element usually wraps the item, but for old writers it is the item. */
static bool wraps_item(const schema_walk *w, const element *list, const element *repeated)
{
    span name = repeated->name;
    bool is_tuple = name.size == list->name.size + strlen("_tuple") &&
                    text_ends_with(name, "_tuple") &&
                    memcmp(name.data, list->name.data, list->name.size) == 0;
    return repeated->children == 1 && !next_is_repeated(w) && !is_tuple &&
           !text_equals(name, text_of("array"));
}

/* Adds what the element holds, whatever its own repetition. */
static stoker_status add_content(schema_walk *w, const element *e, position at)
{
    if (e->children == 0)
        return add_leaf(w, e, at);
    if (e->shape == PLAIN_ELEMENT || e->children != 1 || !next_is_repeated(w))
        return add_struct(w, e->children, false, at);
    element repeated;
    position item;
    TRY(take_element(w, &repeated));
    TRY(add_list(w, at, &item));
    if (e->shape == MAP_ELEMENT && repeated.children == 2)
        return add_struct(w, 2, true, item);
    return wraps_item(w, e, &repeated) ? add_field(w, item) : add_content(w, &repeated, item);
}

/* Adds the next element, under its own name unless `at` has one. `at` has its parent's level. */
static stoker_status add_field(schema_walk *w, position at)
{
    element e;
    TRY(take_element(w, &e));
    if (!at.name.data)
        at.name = e.name;
    at.level += e.repetition == OPTIONAL;
    if (e.repetition == REPEATED)
        TRY(add_list(w, at, &at));
    return add_content(w, &e, at);
}

stoker_status schema_from_elements(thrift_list elements, column_schema *schema, buffer *leaves,
                                   stoker_error *err)
{
    schema_walk w = {elements, schema, leaves, err};
    element root;
    TRY(take_element(&w, &root));
    TRY(add_struct(&w, root.children, false, (position){-1, text_of(""), 0}));
    if (w.elements.count > 0)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the footer is damaged: its schema has columns that belong nowhere");
    return STOKER_OK;
}
