/* What the texts of a `where` stand for beside a column that has a type. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/system/clock.h"
#include "base/text/numbers.h"
#include "datasets/columns/plan/file_layout.h"

typedef struct typed_column {
    const schema_node *leaf;
    const json_t *names;
    const value *config; /* of the condition */
} typed_column;

/* "2024-03-01", perhaps with "T12:30:00.25" and a "Z", as ticks since 1970 in UTC. */
static bool read_instant(const char *text, int64_t tick, parsed_number *out)
{
    struct tm t = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &t);
    if (rest && (*rest == 'T' || *rest == ' '))
        rest = strptime(rest + 1, "%H:%M", &t);
    if (rest && *rest == ':')
        rest = strptime(rest + 1, "%S", &t);
    int64_t nanoseconds = 0;
    if (rest && *rest == '.')
        for (int64_t unit = SECOND / 10; *++rest >= '0' && *rest <= '9'; unit /= 10)
            nanoseconds += (*rest - '0') * unit;
    int day = t.tm_mday;
    __extension__ __int128 all = (__int128)timegm(&t) * SECOND + nanoseconds, ticks = all / tick;
    *out = all % tick == 0 && ticks == (int64_t)ticks ? number_of_integer((int64_t)ticks)
                                                      : (parsed_number){(double)all / (double)tick};
    return rest && strcmp(rest + (*rest == 'Z'), "") == 0 && t.tm_mday == day;
}

static bool read_class(const json_t *names, const char *text, parsed_number *out)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (strcmp(json_string_value(json_array_get(names, i)), text) == 0) {
            *out = number_of_integer((int64_t)i);
            return true;
        }
    }
    return false;
}

/* So that `max: 0.1` lets the 0.1 of a float32 column pass. */
static parsed_number as_stored(parsed_number n, stoker_dtype dtype)
{
    uint64_t stored;
    if (dtype < STOKER_FLOAT16 || !number_fits(n, dtype))
        return n;
    number_store(n, dtype, &stored, 0);
    return number_load(dtype, &stored, 0);
}

static stoker_status term_for_numbers(const void *column, const value *written, term *out,
                                      stoker_error *err)
{
    const typed_column *c = column;
    parsed_number *n = &out->number;
    out->is_number = true;
    bool is_number = number_read(out->text, NUMBER_PLAIN, n) && !isnan(n->real);
    if ((written->quoted || !is_number) && read_class(c->names, written->text, n))
        return STOKER_OK;
    if (c->leaf->is_instant && c->leaf->tick > 0)
        return read_instant(written->text, c->leaf->tick, n)
                   ? STOKER_OK
                   : FAIL_AT(written, err,
                             "the column holds dates or times, so expected the like of 2024-03-01 "
                             "or 2024-03-01T12:30:00, in UTC; got '%s'",
                             written->text);
    if (!is_number)
        return FAIL_AT(written, err, "the column holds numbers, and '%s' is not one%s",
                       written->text, c->names ? ", nor the name of one of its classes" : "");
    if (dtype_is_integer(c->leaf->dtype) && n->spelt_as_integer && !n->is_whole)
        return FAIL_AT(written, err, "expected a number from -2^63 to 2^63 - 1");
    *n = as_stored(*n, c->leaf->dtype);
    return STOKER_OK;
}

/* A choice such as 007 is a text here. Only a bound takes a text for the number that it spells. */
static stoker_status term_for_texts(const void *column, const value *written, term *out,
                                    stoker_error *err)
{
    const typed_column *c = column;
    bool is_bound =
        written == value_get(c->config, "min") || written == value_get(c->config, "max");
    return is_bound ? term_for_cells(NULL, written, out, err) : STOKER_OK;
}

/* Any one leaf tells whether the whole is null, and a file's path is the cheaper one. */
static int witness_of(const file_layout *layout, const column_source *source)
{
    int last = source_leaf(layout, source);
    return source->form == FORM_FILE && *schema_name(&layout->schema, last).data != 'p' ? last - 1
                                                                                        : last;
}

static stoker_status read_for_nested(const file_layout *layout, column_source *source,
                                     const value *config, condition *out, stoker_error *err)
{
    TRY(condition_read(config, term_for_cells, NULL, out, err));
    if (out->has_min || out->has_max || text_set_count(&out->texts) > 0 ||
        condition_has_numbers(out))
        return FAIL_AT(config, err,
                       "the column holds %s; name one value inside it, as in %s.%s, or ask only "
                       "for `{not: null}`",
                       form_name(source->form), config->key,
                       layout_node(layout, source->top)->type == NODE_LIST ? "0" : "NAME");
    source->node = witness_of(layout, source);
    return STOKER_OK;
}

stoker_status source_condition_read(const file_layout *layout, column_source *source,
                                    const value *config, condition *out, stoker_error *err)
{
    if (source->form > FORM_BYTES)
        return read_for_nested(layout, source, config, out, err);
    typed_column column = {layout_node(layout, source->node), layout->features[source->node].names,
                           config};
    return condition_read(config, source->form == FORM_NUMBER ? term_for_numbers : term_for_texts,
                          &column, out, err);
}
