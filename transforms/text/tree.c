#include "transforms/text/tree.h"

const node *node_get(const node *map, const char *key)
{
    const node *found = NULL;
    if (!map || map->type != NODE_MAP)
        return NULL;
    FOR_KEYS (name, map)
        if (node_is(name, key))
            found = name + 1;
    return found && found->type != NODE_NULL ? found : NULL;
}

bool node_is(const node *n, const char *text)
{
    return n && n->type == NODE_TEXT && text_equals(n->text, text_of(text));
}

stoker_status node_need(const node *map, const char *key, node_type type, const node **out,
                        stoker_error *err)
{
    static const char *const names[] = {"null",   "true or false", "a number",
                                        "a text", "a list",        "a map"};
    *out = node_get(map, key);
    if (!*out)
        return FAIL_FILE(err, "`%s` is missing", key);
    if ((*out)->type != type)
        return FAIL_FILE(err, "`%s` is %s, and must be %s", key, names[(*out)->type], names[type]);
    return STOKER_OK;
}

stoker_status node_flag(const node *map, const char *key, bool *out, stoker_error *err)
{
    const node *n = node_get(map, key);
    if (n) {
        TRY(node_need(map, key, NODE_FLAG, &n, err));
        *out = n->flag;
    }
    return STOKER_OK;
}

stoker_status node_text(const node *map, const char *key, span *out, stoker_error *err)
{
    const node *n = node_get(map, key);
    if (n) {
        TRY(node_need(map, key, NODE_TEXT, &n, err));
        *out = n->text;
    }
    return STOKER_OK;
}

static bool is_whole_below(const node *n, double limit)
{
    return n && n->type == NODE_NUMBER && n->number >= 0 && n->number < limit &&
           n->number == (double)(int64_t)n->number;
}

stoker_status node_count(const node *map, const char *key, int64_t *out, stoker_error *err)
{
    const node *n = node_get(map, key);
    if (n && !is_whole_below(n, 0x1p62))
        return FAIL_FILE(err, "`%s` must be a whole number that is not negative", key);
    if (n)
        *out = (int64_t)n->number;
    return STOKER_OK;
}

stoker_status node_choice(const node *map, const char *key, const char *const *words, int *out,
                          stoker_error *err)
{
    const node *n = node_get(map, key);
    if (!n)
        return STOKER_OK;
    TRY(node_need(map, key, NODE_TEXT, &n, err));
    for (*out = 0; words[*out]; ++*out)
        if (node_is(n, words[*out]))
            return STOKER_OK;
    return FAIL_FILE(err, "the %s '%.*s' is not supported", key, SHOWN(n->text));
}

stoker_status node_id(const node *n, uint32_t *id, stoker_error *err)
{
    if (!is_whole_below(n, ID_LIMIT))
        return FAIL_FILE(err, "an id must be a whole number below the limit of %d", ID_LIMIT);
    *id = (uint32_t)n->number;
    return STOKER_OK;
}

stoker_status refuse_component(const node *component, const char *what, stoker_error *err)
{
    const node *type = node_get(component, "type");
    if (!type || type->type != NODE_TEXT)
        return FAIL_FILE(err, "a %s has no `type`", what);
    return FAIL_FILE(err, "the %s '%.*s' is not supported", what, SHOWN(type->text));
}
