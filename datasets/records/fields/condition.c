#include "datasets/records/fields/condition.h"

#include <math.h>
#include <stdlib.h>

#include "base/config/options.h"
#include "base/error.h"

/* Neither is NaN. Reals alone would confuse large integers. */
static int compare_numbers(const void *first, const void *second)
{
    const parsed_number *a = first, *b = second;
    if (a->is_whole && b->is_whole)
        return (a->integer > b->integer) - (a->integer < b->integer);
    return (a->real > b->real) - (a->real < b->real);
}

static int compare_spans(span a, span b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_terms(term a, term b)
{
    return a.is_number ? compare_numbers(&a.number, &b.number) : compare_spans(a.text, b.text);
}

static size_t number_count(const condition *c)
{
    return c->numbers.size / sizeof(parsed_number);
}

/* ---- Reading ---- */

typedef struct condition_keys {
    const value *min, *max, *excluded;
} condition_keys;

static const option keys[] = {
    {"min", OPTION_VALUE, offsetof(condition_keys, min)},
    {"max", OPTION_VALUE, offsetof(condition_keys, max)},
    {"not", OPTION_VALUE, offsetof(condition_keys, excluded)},
    {0},
};

typedef struct condition_reader {
    term_reader read_term;
    const void *column;
    condition *out;
} condition_reader;

stoker_status term_for_cells(const void *column, const value *written, term *out, stoker_error *err)
{
    (void)column, (void)err;
    out->is_number = !written->quoted && number_read(out->text, NUMBER_PLAIN, &out->number) &&
                     !isnan(out->number.real) &&
                     (out->number.is_whole || !out->number.spelt_as_integer);
    return STOKER_OK;
}

static stoker_status read_one(const condition_reader *r, const value *v, term *out,
                              stoker_error *err)
{
    if (v->type != VALUE_TEXT)
        return FAIL_AT(v, err, "expected a number or a text");
    *out = (term){.text = text_of(v->text)};
    return r->read_term(r->column, v, out, err);
}

static stoker_status read_choice(const condition_reader *r, const value *v, stoker_error *err)
{
    condition *c = r->out;
    if (v->type == VALUE_NULL) {
        c->null_is_choice = true;
        return STOKER_OK;
    }
    term t;
    TRY(read_one(r, v, &t, err));
    bool ok = t.is_number ? buffer_append(&c->numbers, &t.number, sizeof t.number)
                          : text_set_add(&c->texts, t.text) >= 0;
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_choices(const condition_reader *r, const value *v, stoker_error *err)
{
    condition *c = r->out;
    c->has_choices = true;
    if (v->type != VALUE_LIST)
        return read_choice(r, v, err);
    for (size_t i = 0; i < v->count; i++)
        TRY(read_choice(r, v->items[i], err));
    if (number_count(c) > 1)
        qsort(c->numbers.data, number_count(c), sizeof(parsed_number), compare_numbers);
    return STOKER_OK;
}

stoker_status condition_read(const value *config, term_reader read_term, const void *column,
                             condition *out, stoker_error *err)
{
    condition_reader r = {read_term, column, out};
    if (config->type != VALUE_MAP)
        return read_choices(&r, config, err);
    condition_keys given = {0};
    TRY(options_read(keys, config, &given, err));
    given.excluded = value_get_written(config, "not");
    if (!given.min && !given.max && !given.excluded)
        return FAIL_AT(config, err, "expected a value, a list, or a map with min, max or not");
    if ((out->has_min = given.min))
        TRY(read_one(&r, given.min, &out->min, err));
    if ((out->has_max = given.max))
        TRY(read_one(&r, given.max, &out->max, err));
    if (given.min && given.max && out->min.is_number != out->max.is_number)
        return FAIL_AT(config, err, "min and max must both be numbers, or both be texts");
    if (given.min && given.max && compare_terms(out->min, out->max) > 0)
        return FAIL_AT(config, err, "min is above max");
    out->excludes = given.excluded;
    return given.excluded ? read_choices(&r, given.excluded, err) : STOKER_OK;
}

void condition_free(condition *c)
{
    text_set_free(&c->texts);
    buffer_free(&c->numbers);
}

/* ---- Values ---- */

static bool has_numeric_bounds(const condition *c)
{
    return (c->has_min && c->min.is_number) || (c->has_max && c->max.is_number);
}

bool condition_has_numbers(const condition *c)
{
    return has_numeric_bounds(c) || number_count(c) > 0;
}

static bool is_within(const condition *c, term t)
{
    if (t.is_number && isnan(t.number.real))
        return !c->has_min && !c->has_max;
    return (!c->has_min || compare_terms(t, c->min) >= 0) &&
           (!c->has_max || compare_terms(t, c->max) <= 0);
}

static bool number_is_choice(const condition *c, parsed_number n)
{
    return number_count(c) > 0 && !isnan(n.real) &&
           bsearch(&n, c->numbers.data, number_count(c), sizeof n, compare_numbers);
}

bool condition_passes_null(const condition *c)
{
    return c->null_is_choice && !c->excludes;
}

bool condition_passes_number(const condition *c, parsed_number number)
{
    return (has_numeric_bounds(c) || (!c->has_min && !c->has_max)) &&
           is_within(c, (term){true, number}) &&
           (!c->has_choices || number_is_choice(c, number) != c->excludes);
}

bool condition_passes_text(const condition *c, span text, number_style style)
{
    term t = {has_numeric_bounds(c), .text = text};
    bool spells_number = condition_has_numbers(c) && number_read(text, style, &t.number);
    if ((t.is_number && !spells_number) || !is_within(c, t))
        return false;
    bool is_choice =
        text_set_find(&c->texts, text) >= 0 || (spells_number && number_is_choice(c, t.number));
    return !c->has_choices || is_choice != c->excludes;
}

/* ---- Ranges of values ---- */

static bool has_choice_between(const condition *c, term low, term high)
{
    int64_t count = low.is_number ? (int64_t)number_count(c) : text_set_count(&c->texts);
    for (int64_t i = 0; i < count; i++) {
        term t = low.is_number ? (term){true, ((const parsed_number *)c->numbers.data)[i]}
                               : (term){.text = text_set_at(&c->texts, i)};
        if (compare_terms(low, t) <= 0 && compare_terms(t, high) <= 0)
            return true;
    }
    return false;
}

verdict condition_judge(const condition *c, term low, term high)
{
    /* The order of texts says nothing of the numbers that they spell. */
    if (!low.is_number && condition_has_numbers(c))
        return SOME_MAY_PASS;
    if ((c->has_min && compare_terms(high, c->min) < 0) ||
        (c->has_max && compare_terms(low, c->max) > 0))
        return NONE_PASS;
    verdict of_bounds = is_within(c, low) && is_within(c, high) ? ALL_PASS : SOME_MAY_PASS;
    if (!c->has_choices)
        return of_bounds;
    bool has_choice = has_choice_between(c, low, high);
    if (has_choice && compare_terms(low, high) != 0)
        return SOME_MAY_PASS;
    return has_choice != c->excludes ? of_bounds : NONE_PASS;
}
