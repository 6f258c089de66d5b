#include "storage/paths/braces.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

enum { MAX_BRACES = 64, MAX_DIGITS = 18, MAX_TOTAL_BYTES = 256 << 20 };

typedef struct expansion {
    text_list *out;
    stoker_error *err;
} expansion;

typedef struct group {
    const char *text; /* all of the pattern */
    const char *open, *close;
} group;

typedef struct range {
    int64_t first, last, step;
    int width;
} range;

static stoker_status expand(expansion *e, const char *text, size_t from);

stoker_status text_list_append(text_list *list, const char *text, stoker_error *err)
{
    list->bytes += strlen(text);
    if (list->count >= BRACES_MAX_TEXTS || list->bytes > MAX_TOTAL_BYTES)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "the pattern stands for more than the limit of %d names or %s",
                    BRACES_MAX_TEXTS, format_bytes(MAX_TOTAL_BYTES).text);
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 8;
        char **items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return FAIL_MEMORY(err);
        list->items = items;
        list->capacity = capacity;
    }
    if (!(list->items[list->count] = strdup(text)))
        return FAIL_MEMORY(err);
    list->count++;
    return STOKER_OK;
}

/* The next ',' or '}' that is outside any inner braces, or NULL. */
static const char *end_of_choice(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (depth == 0 && (*at == ',' || *at == '}'))
            return at;
        depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

static const char *closing_brace(const char *open)
{
    const char *at = end_of_choice(open + 1);
    while (at && *at == ',')
        at = end_of_choice(at + 1);
    return at;
}

/* Moves past a number, and gives its count of digits; 0 if there is none. */
static int read_number(const char **at, int64_t *number)
{
    int digits = 0;
    for (*number = 0; digits < MAX_DIGITS && isdigit((unsigned char)**at); digits++)
        *number = *number * 10 + (*(*at)++ - '0');
    return digits;
}

static int read_dots_and_number(const char **at, int64_t *number)
{
    if (strncmp(*at, "..", 2) != 0)
        return 0;
    *at += 2;
    return read_number(at, number);
}

static bool read_range(group g, range *r)
{
    const char *at = g.open + 1;
    int first_digits = read_number(&at, &r->first);
    int last_digits = read_dots_and_number(&at, &r->last);
    if (!first_digits || !last_digits)
        return false;
    bool padded =
        (first_digits > 1 && g.open[1] == '0') || (last_digits > 1 && at[-last_digits] == '0');
    r->width = padded ? (int)max_i64(first_digits, last_digits) : 0;
    r->step = 1;
    if (at != g.close && !read_dots_and_number(&at, &r->step))
        return false;
    return at == g.close && r->step > 0;
}

static stoker_status substitute(expansion *e, group g, const char *choice, size_t length)
{
    size_t before = (size_t)(g.open - g.text), after = strlen(g.close + 1) + 1;
    char *text = malloc(before + length + after);
    if (!text)
        return FAIL_MEMORY(e->err);
    memcpy(mempcpy(mempcpy(text, g.text, before), choice, length), g.close + 1, after);
    stoker_status status = expand(e, text, before);
    free(text);
    return status;
}

static stoker_status expand_range(expansion *e, group g, range r)
{
    int64_t step = r.first <= r.last ? r.step : -r.step;
    for (int64_t i = 0; i <= (r.last - r.first) / step; i++) {
        char number[32];
        int length = snprintf(number, sizeof number, "%0*" PRId64, r.width, r.first + i * step);
        TRY(substitute(e, g, number, (size_t)length));
    }
    return STOKER_OK;
}

static stoker_status expand_choices(expansion *e, group g)
{
    for (const char *at = g.open, *end; at != g.close; at = end) {
        end = end_of_choice(at + 1);
        TRY(substitute(e, g, at + 1, (size_t)(end - at - 1)));
    }
    return STOKER_OK;
}

static stoker_status expand(expansion *e, const char *text, size_t from)
{
    for (const char *open = strchr(text + from, '{'); open; open = strchr(open + 1, '{')) {
        group g = {text, open, closing_brace(open)};
        range r;
        if (g.close && end_of_choice(open + 1) != g.close)
            return expand_choices(e, g);
        if (g.close && read_range(g, &r))
            return expand_range(e, g, r);
    }
    return text_list_append(e->out, text, e->err);
}

stoker_status braces_expand(const char *pattern, text_list *out, stoker_error *err)
{
    int braces = 0;
    for (const char *at = pattern; *at; at++)
        if (*at == '{' && ++braces > MAX_BRACES)
            return FAIL(err, STOKER_ERROR_CONFIG, "a pattern may have at most %d pairs of braces",
                        MAX_BRACES);
    return expand(&(expansion){.out = out, .err = err}, pattern, 0);
}

void text_list_free(text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (text_list){0};
}

int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
