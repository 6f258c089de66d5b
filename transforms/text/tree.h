/* A tokenizer.json as a tree. jansson cannot serve here: a token may hold a NUL, which it refuses
 * in a key, and scores must be rounded from their digits just as `tokenizers` rounds them. */
#ifndef STOKER_TRANSFORMS_TEXT_TREE_H
#define STOKER_TRANSFORMS_TEXT_TREE_H

#include "base/error.h"
#include "base/text/text.h"

typedef enum node_type {
    NODE_NULL,
    NODE_FLAG,
    NODE_NUMBER,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP
} node_type;

/* The items of a list follow it in memory. So do those of a map, each with its value after it. */
typedef struct node {
    node_type type;
    uint32_t extent; /* how many nodes it takes, with its items */
    union {
        span text; /* UTF-8 */
        double number;
        bool flag;
        size_t count;
    };
} node;

/* Unescapes the texts where they lie, so `json` must outlive the nodes. The root is the first. */
stoker_status tree_parse(uint8_t *json, size_t size, buffer *nodes, stoker_error *err);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define FOR_ITEMS(item, list)                                                                      \
    for (const node *item = (list) + 1; item < (list) + (list)->extent; item += item->extent)
#define FOR_KEYS(key, map)                                                                         \
    for (const node *key = (map) + 1; key < (map) + (map)->extent; key += 1 + key[1].extent)
// NOLINTEND(bugprone-macro-parentheses)

/* NULL if it is absent or null, or if `map` is NULL or no map. */
const node *node_get(const node *map, const char *key);

bool node_is(const node *n, const char *text); /* `n` may be NULL */

/* Fails unless the key is there, with this type. */
stoker_status node_need(const node *map, const char *key, node_type type, const node **out,
                        stoker_error *err);

/* These leave `*out` alone if the key is absent or null. */
stoker_status node_flag(const node *map, const char *key, bool *out, stoker_error *err);
stoker_status node_text(const node *map, const char *key, span *out, stoker_error *err);
stoker_status node_count(const node *map, const char *key, int64_t *out, stoker_error *err);
stoker_status node_choice(const node *map, const char *key, const char *const *words, int *out,
                          stoker_error *err); /* `words` ends with NULL */

enum { ID_BITS = 21, ID_LIMIT = 1 << ID_BITS };
#define NO_ID UINT32_MAX

stoker_status node_id(const node *n, uint32_t *id, stoker_error *err);

#define FAIL_FILE(err, ...) FAIL(err, STOKER_ERROR_CONFIG, __VA_ARGS__)

/* Refuses a component by its `type`. `what` is such as "normalizer". */
stoker_status refuse_component(const node *component, const char *what, stoker_error *err);

#endif
