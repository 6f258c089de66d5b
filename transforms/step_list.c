#include "transforms/step_list.h"

#include <string.h>

#include "base/error.h"
#include "base/text/numbers.h"

enum { MAX_SUGGESTIONS = 64 };

stoker_status step_list_read(const value *written, step_list *steps, stoker_error *err)
{
    if (written && written->type != VALUE_LIST && written->type != VALUE_NULL)
        return FAIL_AT(written, err,
                       "expected a list of steps, each on a line that starts with '- '");
    *steps = written ? (step_list){written, written->items, written->count} : (step_list){0};
    return STOKER_OK;
}

const char *step_name(const value *item)
{
    if (item->type == VALUE_MAP && item->count == 1)
        return item->items[0]->key;
    return item->type == VALUE_TEXT ? item->text : NULL;
}

const step_syntax *step_find(step_table *table, const value *item)
{
    const char *name = step_name(item);
    for (size_t i = 0; name && table(i); i++)
        if (strcmp(table(i)->name, name) == 0)
            return table(i);
    return NULL;
}

static stoker_status read_arguments(const value *item, const step_syntax *syntax, void *options,
                                    stoker_error *err)
{
    const option *table = syntax->options;
    const value *given = item->type == VALUE_MAP ? item->items[0] : item;
    if (given->type == VALUE_MAP)
        return options_read(table, given, options, err);

    bool shorthand = given != item && given->type != VALUE_NULL;
    if (shorthand && !table->name)
        return FAIL_AT(given, err, "%s takes no options", step_name(item));
    if (shorthand && syntax->needs_keys)
        return FAIL_AT(
            given, err,
            "this could be meant for several options; name each, as in {%s: ..., %s: ...}",
            table[0].name, table[1].name);
    if (shorthand)
        TRY(option_read(table, given, (char *)options + table->offset, err));
    stoker_status status = options_read(shorthand ? table + 1 : table, NULL, options, err);
    if (status != STOKER_OK)
        value_locate(given, err);
    return status;
}

stoker_status step_read(const value *item, const char *what, step_table *table,
                        const step_syntax **found, void *options, stoker_error *err)
{
    const char *name = step_name(item);
    if (!name && item->type == VALUE_MAP && item->count > 1)
        return FAIL_AT(item, err,
                       "'%s' and '%s' are in one step; start each step with its own '- ', and put "
                       "its options in braces",
                       item->items[0]->key, item->items[1]->key);
    if (!name)
        return FAIL_AT(item, err, "expected a step, written '- name' or '- name: {key: value}'");

    *found = step_find(table, item);
    if (*found)
        return read_arguments(item, *found, options, err);
    const char *names[MAX_SUGGESTIONS];
    size_t count = 0;
    for (; count < MAX_SUGGESTIONS && table(count); count++)
        names[count] = table(count)->name;
    return fail_unknown(item, what, name, names, count, err);
}

static bool asks_for_a_draw(const char *key, const value *v)
{
    double p;
    return v->type == VALUE_TEXT &&
           (strcmp(v->text, "random") == 0 ||
            (strcmp(key, "p") == 0 && parse_real(v->text, &p) && p > 0 && p < 1));
}

static bool draws_by_default(const step_syntax *syntax, const value *item)
{
    const value *given = item->type == VALUE_MAP ? item->items[0] : item;
    for (const option *o = syntax->options; o->name; o++) {
        bool is_shorthand = o == syntax->options && given != item && given->type == VALUE_TEXT;
        if (o->fallback && strcmp(o->fallback, "random") == 0 && !is_shorthand &&
            !value_get(given, o->name))
            return true;
    }
    return false;
}

bool step_is_random_in(step_table *table, const value *item)
{
    const step_syntax *syntax = step_find(table, item);
    if (!syntax)
        return false;
    if (syntax->is_random || draws_by_default(syntax, item))
        return true;
    if (item->type != VALUE_MAP)
        return false;
    const value *given = item->items[0];
    if (given->type != VALUE_MAP)
        return syntax->options->name && asks_for_a_draw(syntax->options->name, given);
    for (size_t i = 0; i < given->count; i++)
        if (asks_for_a_draw(given->items[i]->key, given->items[i]))
            return true;
    return false;
}

static bool describe_step(const step_syntax *syntax, buffer *out)
{
    if (!buffer_printf(out, "### `%s`\n\n%s\n\n", syntax->name, syntax->help))
        return false;
    return !syntax->options->name ||
           (options_describe(syntax->options, out) && buffer_printf(out, "\n"));
}

bool steps_describe(step_table *table, buffer *out)
{
    for (size_t i = 0; table(i); i++)
        if (!describe_step(table(i), out))
            return false;
    return true;
}
