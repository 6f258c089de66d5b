#include "datasets/records/fields/inline_array.h"

typedef struct array_parser {
    span rest;
    array_view view; /* ndim is 0 until the innermost list is met, and an axis -1 until it ends */
    void *elements;  /* NULL while measuring */
    size_t count;
} array_parser;

/* Quotes are no part of a number; JSON Lines leaves them around NaN. */
static bool is_gap(uint8_t c)
{
    return c == ' ' || c == ',' || c == '"' || (c >= '\t' && c <= '\r');
}

static int peek(array_parser *p)
{
    while (p->rest.size > 0 && is_gap(p->rest.data[0]))
        p->rest = text_from(p->rest, 1);
    return p->rest.size > 0 ? p->rest.data[0] : -1;
}

static bool parse_element(array_parser *p)
{
    span text = {p->rest.data, 0};
    while (text.size < p->rest.size && !is_gap(text.data[text.size]) && text.data[text.size] != ']')
        text.size++;
    p->rest = text_from(p->rest, text.size);
    parsed_number number;
    if (!number_read(text, NUMBER_PLAIN, &number))
        return false;
    if (!p->elements && !number.spelt_as_integer)
        p->view.dtype = STOKER_FLOAT32;
    if (p->elements && !number_fits(number, p->view.dtype))
        return false;
    if (p->elements)
        number_store(number, p->view.dtype, p->elements, p->count++);
    return true;
}

static bool parse_list(array_parser *p, int axis)
{
    if (axis == STOKER_MAX_DIMS - 1 || peek(p) != '[')
        return false;
    p->rest = text_from(p->rest, 1);
    if (p->view.ndim == 0 && peek(p) != '[')
        p->view.ndim = axis + 1;
    int64_t length = 0;
    for (; peek(p) != ']'; length++)
        if (!(p->view.ndim == axis + 1 ? parse_element(p) : parse_list(p, axis + 1)))
            return false;
    p->rest = text_from(p->rest, 1);
    if (p->view.shape[axis] < 0)
        p->view.shape[axis] = length;
    return p->view.shape[axis] == length;
}

static bool parse(array_parser *p)
{
    memset(p->view.shape, -1, sizeof p->view.shape);
    return parse_list(p, 0) && peek(p) < 0;
}

bool inline_array_measure(span text, array_view *out)
{
    array_parser p = {text, {STOKER_INT64}};
    if (!parse(&p))
        return false;
    *out = (array_view){p.view.dtype, p.view.ndim};
    memcpy(out->shape, p.view.shape, (size_t)out->ndim * sizeof *out->shape);
    return true;
}

bool inline_array_store(span text, stoker_dtype dtype, void *elements)
{
    return parse(&(array_parser){text, {dtype}, elements});
}
