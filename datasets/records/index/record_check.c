#include "datasets/records/index/record_check.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/unicode.h"
#include "datasets/records/fields/inline_array.h"

stoker_status record_checker_init(record_checker *c, const field_set *fields, stoker_error *err)
{
    if (!(c->columns = calloc((size_t)fields->count, sizeof *c->columns)))
        return FAIL_MEMORY(err);
    c->fields = fields;
    for (int i = 0; i < fields->count; i++)
        if (field_has_classes(&fields->specs[i]))
            TRY(class_column_init(&c->columns[i].labels, &fields->specs[i], err));
    return STOKER_OK;
}

void record_checker_free(record_checker *c)
{
    for (int i = 0; c->fields && i < c->fields->count; i++)
        class_column_free(&c->columns[i].labels);
    free(c->columns);
}

static void note_array(column_facts *column, const array_view *view)
{
    column->has_reals |= view->dtype == STOKER_FLOAT32;
    /* "[]" has no second axis to show, as for an image with no boxes. */
    if (view->shape[0] == 0)
        column->has_empty_arrays = true;
    else
        array_layout_merge(&column->arrays, view);
}

void record_checker_note_array(record_checker *c, int field, const array_view *view)
{
    note_array(&c->columns[field], view);
}

array_layout record_checker_arrays(const record_checker *c, int field)
{
    const column_facts *column = &c->columns[field];
    array_layout layout = column->arrays;
    if (column->has_reals)
        layout.dtype = STOKER_FLOAT32;
    if (column->has_empty_arrays)
        layout.shape[0] = STOKER_VARIABLE;
    return layout;
}

/* Returns what is wrong with a text, or NULL. A format gives a number that suits as a number. */
static const char *examine_text(const field_spec *spec, column_facts *column, span text)
{
    parsed_number unused;
    array_view view;
    if (text.size == 0 && !spec->separator)
        return "is an empty cell";
    if (field_is_number(spec))
        return spec->as == AS_INT && (number_read(text, NUMBER_POINT, &unused) ||
                                      number_read(text, NUMBER_COMMA, &unused))
                   ? "is not a whole number of 64 bits"
                   : "is not a number";
    if (text_has(text, '\0'))
        return "holds a NUL byte";
    if (spec->as == AS_ARRAY && is_inline_array(text)) {
        if (!inline_array_measure(text, &view))
            return "is not a rectangular array of numbers";
        note_array(column, &view);
    }
    return NULL;
}

static stoker_status check_text(record_checker *c, record *r, int field, stoker_error *err)
{
    const field_spec *spec = &c->fields->specs[field];
    span text = bytes_of(&r->values[field]);
    if (!text_is_utf8(text)) {
        stoker_fail(err, STOKER_ERROR_DATA, "column '%s' is not UTF-8; " ENCODING_ADVICE,
                    column_name(spec));
        record_locate(r, err);
        return STOKER_ERROR_DATA;
    }
    if (spec->as == AS_TEXT)
        return STOKER_OK;
    text = text_trimmed(text);
    r->values[field] = value_of_bytes(HOLDS_TEXT, text);
    const char *wrong = examine_text(spec, &c->columns[field], text);
    if (!wrong && field_has_classes(spec) &&
        !class_column_examine(&c->columns[field].labels, text, &wrong))
        return FAIL_MEMORY(err);
    if (wrong) {
        snprintf(c->problem, sizeof c->problem, "'%.*s' in column '%s' %s", SHOWN(text),
                 column_name(spec), wrong);
        r->problem = text_of(c->problem);
    }
    return STOKER_OK;
}

static stoker_status number_classes(record_checker *c, record *r, int field, stoker_error *err)
{
    span numbers;
    if (!class_column_number(&c->columns[field].labels, &numbers))
        return FAIL_MEMORY(err);
    r->values[field] = value_of_bytes(HOLDS_CLASSES, numbers);
    return STOKER_OK;
}

stoker_status record_check_field(record_checker *c, record *r, int field, stoker_error *err)
{
    r->problem = (span){0};
    if (!text_is_utf8(bytes_of(&r->values[field])))
        return FAIL(err, STOKER_ERROR_DATA, "column '%s' is not UTF-8",
                    column_name(&c->fields->specs[field]));
    TRY(check_text(c, r, field, err));
    if (r->problem.size > 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s", c->problem);
    return field_has_classes(&c->fields->specs[field]) ? number_classes(c, r, field, err)
                                                       : STOKER_OK;
}

stoker_status record_check(record_checker *c, record *r, stoker_error *err)
{
    const field_set *fields = c->fields;
    for (int i = 0; r->problem.size == 0 && i < fields->count; i++)
        if (r->values[i].holds == HOLDS_TEXT)
            TRY(check_text(c, r, i, err));
    /* Only now, so that a bad sample brings in no class. Its files still show their arrays. */
    for (int i = 0; i < fields->count; i++) {
        column_value *v = &r->values[i];
        if (r->problem.size > 0 && !holds_file(v))
            *v = (column_value){HOLDS_NOTHING};
        else if (field_has_classes(&fields->specs[i]))
            TRY(number_classes(c, r, i, err));
    }
    return STOKER_OK;
}
