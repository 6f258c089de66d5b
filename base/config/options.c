#include "base/config/options.h"

#include <ctype.h>
#include <float.h>
#include <string.h>
#include <strings.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text/numbers.h"

enum { MAX_WORD = 64, MAX_OPTIONS = 64 };

/* Edits between two words, where a change of case is free and swapping neighbours counts as one. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, MAX_WORD), columns = (int)strnlen(b, MAX_WORD);
    int cost[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = min_i64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min_i64(best, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_i64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[rows][columns];
}

static const char *nearest_word(const char *word, const char *const *known, size_t count)
{
    const char *nearest = NULL;
    int least = (int)strnlen(word, MAX_WORD) / 2 + 1;
    for (size_t i = 0; i < count; i++) {
        int distance = edit_distance(word, known[i]);
        /* num_workers and pin_memory are far from workers and pin, but mean them. */
        if (distance > 2 && strlen(known[i]) > 2 && strstr(word, known[i]))
            distance = 2;
        if (distance < least) {
            least = distance;
            nearest = known[i];
        }
    }
    return nearest;
}

stoker_status fail_unknown(const value *where, const char *what, const char *word,
                           const char *const *known, size_t count, stoker_error *err)
{
    const char *nearest = nearest_word(word, known, count);
    stoker_fail(err, STOKER_ERROR_CONFIG, "unknown %s '%s'", what, word);
    if (nearest)
        error_append(err, "; did you mean '%s'?", nearest);
    for (size_t i = 0; !nearest && i < count; i++)
        error_append(err, "%s%s", i ? ", " : "; the known ones are ", known[i]);
    value_locate(where, err);
    return STOKER_ERROR_CONFIG;
}

/* The position of `text` in "a|b|c", or -1. */
static int find_word(const char *words, const char *text)
{
    for (int position = 0; words; position++) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncasecmp(words, text, length) == 0)
            return position;
        words = words[length] ? words + length + 1 : NULL;
    }
    return -1;
}

static bool has_range(const option *row)
{
    return row->min != 0 || row->max != 0;
}

static bool in_range(const option *row, double number)
{
    return has_range(row) ? number >= row->min && number <= row->max : number >= 0;
}

static bool parse_number(const option *row, const char *text, int64_t *number)
{
    int word = find_word(row->words, text);
    if (word >= 0) {
        *number = -1 - word;
        return true;
    }
    bool parsed = row->type == OPTION_INT        ? parse_integer(text, number)
                  : row->type == OPTION_DURATION ? parse_duration(text, number)
                                                 : parse_bytes(text, number);
    return parsed && in_range(row, (double)*number);
}

static bool parse_text(const option *row, const char *text, void *member)
{
    int word;
    switch (row->type) {
    case OPTION_BOOL:
        word = find_word("false|true|no|yes|off|on|0|1", text);
        *(bool *)member = word % 2 == 1;
        return word >= 0;
    case OPTION_REAL:
        return parse_real(text, member) && in_range(row, *(double *)member);
    case OPTION_CHOICE:
        return (*(int *)member = find_word(row->words, text)) >= 0;
    case OPTION_DTYPE:
        return dtype_from_name(text, member);
    case OPTION_TEXT:
        *(const char **)member = text;
        return true;
    default:
        return parse_number(row, text, member);
    }
}

static void append_expectation(const option *row, stoker_error *err)
{
    static const char *const kinds[] = {
        [OPTION_BOOL] = "true or false",
        [OPTION_INT] = "a whole number",
        [OPTION_REAL] = "a number",
        [OPTION_DURATION] = "a duration such as 5s or 200ms",
        [OPTION_BYTES] = "a size such as 512MiB or 8GiB",
        [OPTION_CHOICE] = "one of ",
        [OPTION_DTYPE] = "a dtype such as uint16, int64 or float32",
        [OPTION_TEXT] = "text",
    };
    error_append(err, "%s", kinds[row->type]);
    if (row->type == OPTION_INT || row->type == OPTION_REAL) {
        if (has_range(row) && row->max < 1e15)
            error_append(err, " from %.15g to %.15g", row->min, row->max);
        else if (row->min > -1e15)
            error_append(err, " of at least %.15g", row->min);
        else if (row->type == OPTION_INT && row->max >= 0x1p63)
            error_append(err, " from -2^63 to 2^63 - 1");
    } else if (row->type == OPTION_DURATION && row->min > 0) {
        error_append(err, ", at least %s", format_duration((int64_t)row->min).text);
    }
    if (row->words && row->type != OPTION_CHOICE)
        error_append(err, ", or ");
    for (const char *c = row->words; c && *c; c++)
        error_append(err, "%.*s", *c == '|' ? 2 : 1, *c == '|' ? ", " : c);
}

stoker_status option_read(const option *row, const value *v, void *member, stoker_error *err)
{
    if (row->type == OPTION_VALUE) {
        *(const value **)member = v;
        return STOKER_OK;
    }
    if (v->type == VALUE_TEXT && parse_text(row, v->text, member))
        return STOKER_OK;
    stoker_fail(err, STOKER_ERROR_CONFIG, "expected ");
    append_expectation(row, err);
    if (v->type == VALUE_TEXT)
        error_append(err, "; got '%s'", v->text);
    else
        error_append(err, "; got %s",
                     v->type == VALUE_NULL  ? "nothing"
                     : v->type == VALUE_MAP ? "a map"
                                            : "a list");
    value_locate(v, err);
    return STOKER_ERROR_CONFIG;
}

stoker_status value_to_int(const value *v, int64_t min, int64_t max, int64_t *out,
                           stoker_error *err)
{
    /* DBL_MIN keeps the range [0, 0] from reading as no range. */
    option row = {.type = OPTION_INT, .min = (double)min, .max = max ? (double)max : DBL_MIN};
    return option_read(&row, v, out, err);
}

stoker_status value_to_real(const value *v, double min, double max, double *out, stoker_error *err)
{
    return option_read(&(option){.type = OPTION_REAL, .min = min, .max = max}, v, out, err);
}

static stoker_status check_keys(const option *table, const value *map, stoker_error *err)
{
    const char *names[MAX_OPTIONS];
    size_t count = 0;
    for (; count < MAX_OPTIONS && table[count].name; count++)
        names[count] = table[count].name;
    for (size_t i = 0; i < map->count; i++) {
        const value *item = map->items[i];
        size_t at = 0;
        while (at < count && strcmp(names[at], item->key) != 0)
            at++;
        if (at == count)
            return fail_unknown(item, "key", item->key, names, count, err);
    }
    return STOKER_OK;
}

stoker_status options_read(const option *table, const value *map, void *out, stoker_error *err)
{
    if (map && map->type == VALUE_MAP)
        TRY(check_keys(table, map, err));
    else if (map && map->type != VALUE_NULL)
        return FAIL_AT(map, err, "expected keys with values, such as {%s: ...}",
                       table->name ? table->name : "key");
    for (const option *row = table; row->name; row++) {
        const value *v = value_get(map, row->name);
        void *member = (char *)out + row->offset;
        if (v)
            TRY(option_read(row, v, member, err));
        else if (row->required)
            return FAIL_AT(map, err, "'%s' is missing (%s)", row->name, row->help);
        else if (row->fallback && row->type != OPTION_VALUE)
            parse_text(row, row->fallback, member);
    }
    return STOKER_OK;
}

bool options_describe(const option *table, buffer *out)
{
    bool ok = buffer_printf(out, "| key | default | meaning |\n|---|---|---|\n");
    for (const option *row = table; ok && row->name; row++) {
        if (row->fallback)
            ok = buffer_printf(out, "| `%s` | `%s` | %s |\n", row->name, row->fallback, row->help);
        else
            ok = buffer_printf(out, "| `%s` | %s | %s |\n", row->name,
                               row->required ? "required" : "", row->help);
    }
    return ok;
}
