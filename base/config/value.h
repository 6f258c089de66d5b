/* A config as a tree of texts, lists and maps, in which each node knows where it was written. */
#ifndef STOKER_BASE_CONFIG_VALUE_H
#define STOKER_BASE_CONFIG_VALUE_H

#include "base/buffer.h"

typedef enum value_type { VALUE_NULL, VALUE_TEXT, VALUE_LIST, VALUE_MAP } value_type;

typedef struct value {
    value_type type;
    char *key;      /* in its parent map; else NULL */
    char *text;     /* VALUE_TEXT only */
    bool quoted;    /* written in quotes, so meant as text even if it looks like a number */
    bool set_later; /* on top of a whole config, as by an argument */
    struct value **items;
    size_t count;
    struct value *parent;
    const char *file;           /* NULL when set by a call or an argument */
    int line;                   /* from 1 */
    const char *directory;      /* absolute: where its relative paths start */
    struct origin_texts *texts; /* holds those two texts, for all nodes of one origin */
} value;

/* Where a new node was written. The texts are copied. */
typedef struct value_origin {
    const char *file;
    int line;
    const char *directory;
} value_origin;

/* These give NULL when memory runs out. */
value *value_new(value_type type, const char *text, value_origin origin);
value *value_new_beside(const value *other, value_type type,
                        const char *text); /* from its origin */
value *value_copy(const value *v);
void value_free(value *v);

/* Adds `item` to a list (`key` NULL) or to a map, where it replaces an item of the same key. Takes
 * `item` in any case; false if it is NULL or memory runs out. */
bool value_put(value *parent, const char *key, value *item);

/* The same without the search, for a key that the map is known to lack. */
bool value_append(value *parent, const char *key, value *item);

/* The item of a map; NULL if it is absent or null, or if `map` is NULL or no map. */
const value *value_get(const value *map, const char *key);
const value *value_get_written(const value *map, const char *key); /* gives a null too */

/* Whether `v`, which may be NULL, is this word in any case. */
bool value_is(const value *v, const char *word);

/* So that one text can stand for a list of one: a list's items, nothing for NULL, else `v`. */
size_t value_list_count(const value *v);
const value *value_list_at(const value *v, size_t index);

/* A text as a path: relative to where it was written, with a leading "~/" for the home folder. The
 * caller frees it. NULL when memory runs out. */
char *value_path(const value *v);

/* Puts "train.yaml:12: dataset.path: " before an error's message. */
void value_locate(const value *v, stoker_error *err);

/* Fails with STOKER_ERROR_CONFIG and a message that says where `v` was written. */
#define FAIL_AT(v, err, ...)                                                                       \
    (stoker_fail(err, STOKER_ERROR_CONFIG, __VA_ARGS__), value_locate(v, err), STOKER_ERROR_CONFIG)

/* The whole tree as bytes, for another process of the same build. */
bool value_pack(const value *v, buffer *out);
value *value_unpack(span *in);

#endif
