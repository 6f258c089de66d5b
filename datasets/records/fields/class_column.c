#include "datasets/records/fields/class_column.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/unicode.h"
#include "datasets/index/varint.h"
#include "datasets/records/fields/class_list.h"

stoker_status class_column_init(class_column *column, const field_spec *spec, stoker_error *err)
{
    column->spec = spec;
    for (size_t i = 0; i < spec->given_names.count; i++) {
        int64_t label = text_set_add(&column->classes, text_of(spec->given_names.items[i]));
        if (label < 0)
            return FAIL_MEMORY(err);
        if ((size_t)label != i)
            return FAIL(err, STOKER_ERROR_CONFIG, "the `classes` of field '%s' hold '%s' twice",
                        spec->config->key, spec->given_names.items[i]);
    }
    return STOKER_OK;
}

void class_column_free(class_column *column)
{
    text_set_free(&column->classes);
    buffer_free(&column->names);
    buffer_free(&column->numbers);
}

/* ---- Cells ----------------------------------------------------------------------------------- */

static span names_in_hand(const class_column *column)
{
    return (span){column->names.data, column->names.size};
}

bool class_column_examine(class_column *column, span cell, const char **wrong)
{
    const field_spec *spec = column->spec;
    if (spec->as == AS_CLASS) {
        column->names.size = 0;
        if (!buffer_append(&column->names, cell.data, cell.size) ||
            !buffer_append(&column->names, "", 1))
            return false;
    } else {
        stoker_status status = class_list_read(cell, spec->separator, &column->names);
        if (status == STOKER_ERROR_DATA)
            *wrong =
                "is no list such as [\"cat\", \"dog\"]; for cat|dog, give the field a `separator`";
        if (status != STOKER_OK)
            return status == STOKER_ERROR_DATA;
    }
    for (span rest = names_in_hand(column), name; spec->classes && class_list_next(&rest, &name);)
        if (text_set_find_name(&column->classes, name) < 0)
            *wrong = "is not among the field's `classes`";
    return true;
}

bool class_column_number(class_column *column, span *numbers)
{
    column->numbers.size = 0;
    column->lists++;
    for (span rest = names_in_hand(column), name; class_list_next(&rest, &name);) {
        int64_t number = column->spec->classes ? text_set_find_name(&column->classes, name)
                                               : text_set_add(&column->classes, name);
        if (number < 0 || !varint_append(&column->numbers, number))
            return false;
        int64_t *last_list = text_set_value(&column->classes, number);
        column->has_repeats |= *last_list == column->lists;
        *last_list = column->lists;
    }
    *numbers = (span){column->numbers.data, column->numbers.size};
    return true;
}

/* ---- Doubts ---------------------------------------------------------------------------------- */

/* What stays of a name when case, width, a last full stop and the spelling of accents are set
 * aside. That of a whole number is also free of a fraction of zeros, which pandas adds. */
static span skeleton_of(span name, name_room *room)
{
    parsed_number number;
    if (text_ends_with(name, ".0") && number_read(name, NUMBER_PLAIN, &number))
        name.size--;
    name.size -= text_ends_with(name, ".");
    return name_in_form(name, FORM_FOLDED, room);
}

static bool warn_of_like_classes(const class_column *column, index_builder *builder)
{
    const text_set *classes = &column->classes;
    text_set skeletons = {0};
    int64_t i = 0, like = 0;
    for (name_room room; i < text_set_count(classes); i++)
        if ((like = text_set_add(&skeletons, skeleton_of(text_set_at(classes, i), &room))) != i)
            break;
    text_set_free(&skeletons);
    if (like < 0 || i == text_set_count(classes))
        return like >= 0;
    return index_warn(builder,
                      "field '%s' has both '%.*s' and '%.*s' as classes; if they are meant to "
                      "differ, list its `classes`",
                      column->spec->config->key, SHOWN(text_set_at(classes, like)),
                      SHOWN(text_set_at(classes, i)));
}

/* Whether it is "cat|dog", where "cat" and "dog" are classes too. */
static bool joins_classes(const text_set *classes, span name, char mark)
{
    if (!text_has(name, mark))
        return false;
    for (const uint8_t *end; (end = memchr(name.data, mark, name.size));) {
        span part = {name.data, (size_t)(end - name.data)};
        if (text_set_find(classes, text_trimmed(part)) < 0)
            return false;
        name = text_from(name, part.size + 1);
    }
    return text_set_find(classes, text_trimmed(name)) >= 0;
}

#define COMBINATION_WARNING                                                                        \
    "field '%s' takes '%.*s' for one class, and so makes a class of each combination; for an "     \
    "entry for each name, use `as: classes`"

static bool warn_of_combinations(const class_column *column, index_builder *builder)
{
    const char *field = column->spec->config->key;
    for (int64_t i = 0; i < text_set_count(&column->classes); i++) {
        span name = text_set_at(&column->classes, i);
        if (text_starts_with(name, "[") && text_ends_with(name, "]") &&
            (text_has(name, ',') || text_has(name, ' ')))
            return index_warn(builder, COMBINATION_WARNING, field, SHOWN(name));
        if (text_starts_with(name, "{\"") && text_ends_with(name, "}"))
            return index_warn(builder,
                              "field '%s' takes the whole object '%.*s' for one class; choose one "
                              "of its keys with a dot, as in `from: %s.name`",
                              field, SHOWN(name), column_name(column->spec));
        for (const char *mark = "|;, "; *mark; mark++)
            if (joins_classes(&column->classes, name, *mark))
                return index_warn(builder, COMBINATION_WARNING " and `separator: \"%c\"`", field,
                                  SHOWN(name), *mark);
    }
    return true;
}

static bool warn_of_repeats(const class_column *column, index_builder *builder)
{
    return !column->has_repeats || column->spec->lists_classes ||
           index_warn(builder,
                      "field '%s' has a list that names a class twice; if its lists already have "
                      "an entry for each class, as in [0, 1, 0], use `as: array`",
                      column->spec->config->key);
}

bool class_column_warn(const class_column *column, index_builder *builder)
{
    return warn_of_like_classes(column, builder) &&
           (column->spec->as == AS_CLASS ? warn_of_combinations : warn_of_repeats)(column, builder);
}

/* ---- The index ------------------------------------------------------------------------------- */

static int compare_classes(const void *a, const void *b, void *names)
{
    return strcmp((const char *)names + ((const found_class *)a)->name,
                  (const char *)names + ((const found_class *)b)->name);
}

/* Sorts entries that hold each class's number and name, and then inverts the numbers. */
static void sort_classes(found_class *entries, text_set *classes, buffer *names)
{
    int64_t count = text_set_count(classes);
    qsort_r(entries, (size_t)count, sizeof *entries, compare_classes, names->data);
    for (int64_t label = 0; label < count; label++)
        *text_set_value(classes, entries[label].label) = label;
    for (int64_t met = 0; met < count; met++)
        entries[met].label = *text_set_value(classes, met);
}

bool class_column_write(class_column *column, buffer *section, buffer *names)
{
    text_set *classes = &column->classes;
    size_t count = (size_t)text_set_count(classes);
    found_class *entries = buffer_extend(section, count * sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 0; i < count; i++) {
        span name = text_set_at(classes, (int64_t)i);
        entries[i] = (found_class){(int64_t)i, names->size};
        if (!buffer_append(names, name.data, name.size) || !buffer_append(names, "", 1))
            return false;
    }
    if (count > 0)
        sort_classes(entries, classes, names);
    return true;
}
