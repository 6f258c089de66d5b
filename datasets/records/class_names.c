#include "datasets/records/class_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/config/options.h"
#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "datasets/records/fields/number_text.h"

#define DIGITS "0123456789"

static stoker_status append_names(const value *list, text_list *out, stoker_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        const char *name;
        TRY(option_read(&(option){.type = OPTION_TEXT}, list->items[i], &name, err));
        TRY(text_list_append(out, name, err));
    }
    return STOKER_OK;
}

stoker_status class_names_read(const value *v, text_list *out, stoker_error *err)
{
    if (v->type == VALUE_LIST && v->count > 0)
        return append_names(v, out, err);
    stoker_status status = v->type == VALUE_TEXT ? braces_expand(v->text, out, err) : STOKER_OK;
    if (status == STOKER_OK && out->count < 2)
        status = FAIL(err, STOKER_ERROR_CONFIG,
                      "expected a list of names, or braces in quotes, such as \"{0..11}\"");
    if (status != STOKER_OK)
        value_locate(v, err);
    return status;
}

/* What all the names may begin with, before their numbers: the "class_" of "class_2". */
static span stem_of(const char *name)
{
    parsed_number unused;
    bool is_number = number_read(text_of(name), NUMBER_PLAIN, &unused);
    return (span){(const uint8_t *)name, is_number ? 0 : strcspn(name, DIGITS)};
}

/* Reads the number in a name such as "-1.5", "class_2" or "2_dog". */
static bool number_in(const char *name, span stem, parsed_number *number)
{
    if (strncmp(name, (const char *)stem.data, stem.size) != 0 || !strpbrk(name, DIGITS))
        return false;
    span rest = text_of(name + stem.size), digits = {rest.data, strspn(name + stem.size, DIGITS)};
    return number_read(rest, NUMBER_PLAIN, number) || number_read(digits, NUMBER_PLAIN, number);
}

/* The first label whose number is below the one before it; 0 unless all names are numbered. */
static int64_t first_out_of_order(const stoker_field *label, span stem)
{
    int64_t found = 0;
    parsed_number number = {0}, last = {0};
    for (int64_t i = 0; i < label->class_count; i++, last = number) {
        if (!number_in(label->class_names[i], stem, &number))
            return 0;
        if (i > 0 && found == 0 && number.real < last.real)
            found = i;
    }
    return found;
}

/* Whether braces from `*least` to `*most` give exactly these names. */
static bool is_range(const stoker_field *label, span stem, int64_t *least, int64_t *most)
{
    *least = INT64_MAX;
    *most = 0;
    for (int64_t i = 0; i < label->class_count; i++) {
        const char *digits = label->class_names[i] + stem.size;
        char spelt[24];
        int64_t number = strtoll(digits, NULL, 10);
        snprintf(spelt, sizeof spelt, "%" PRId64, number);
        if (number < 0 || strcmp(spelt, digits) != 0)
            return false;
        *least = min_i64(*least, number);
        *most = max_i64(*most, number);
    }
    return *most - *least == label->class_count - 1;
}

void class_order_warn(const stoker_field *label, const char *where, const stoker_hooks *hooks)
{
    if (label->class_count == 0)
        return;
    span stem = stem_of(label->class_names[0]);
    int64_t at = first_out_of_order(label, stem), least, most;
    if (at == 0)
        return;
    char advice[400] = "list them under `classes`";
    if (is_range(label, stem, &least, &most))
        snprintf(advice, sizeof advice, "set `classes: \"%.*s{%" PRId64 "..%" PRId64 "}\"`",
                 SHOWN(stem), least, most);
    log_message(
        hooks, STOKER_EVENT_WARNING,
        "the classes of field '%s' are sorted as text, so '%s' comes after '%s' and has the "
        "label %" PRId64 "; for the order of their numbers, %s %s",
        label->name, label->class_names[at], label->class_names[at - 1], at, advice, where);
}
