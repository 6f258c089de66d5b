#include "datasets/tfrecord/feature_cell.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/json_text.h"

/* The record layer takes arrays as .npy files. */
static bool spell_as_npy(feature_type type, span values, buffer *out)
{
    enum { PREAMBLE = 10 };
    bool ok =
        buffer_append(out, "\x93NUMPY\1\0\0", PREAMBLE) &&
        buffer_printf(out, "{'descr':'=%s','fortran_order':False,'shape':(%zu,)}\n",
                      type == FEATURE_FLOATS ? "f4" : "i8", values.size / feature_value_size(type));
    if (ok)
        out->data[PREAMBLE - 2] = (uint8_t)(out->size - PREAMBLE);
    return ok && buffer_append(out, values.data, values.size);
}

static bool spell_value(feature_type type, const uint8_t *item, buffer *out)
{
    return type == FEATURE_FLOATS ? buffer_printf(out, "%.9g", *(const float *)item)
           : type == FEATURE_INTS ? buffer_printf(out, "%" PRId64, *(const int64_t *)item)
                                  : json_text_append(out, *(const span *)item);
}

static bool spell_as_json(feature_type type, span values, buffer *out)
{
    bool ok = buffer_printf(out, "[");
    for (size_t at = 0; ok && at < values.size; at += feature_value_size(type))
        ok = buffer_printf(out, "%s", at ? ", " : "") && spell_value(type, values.data + at, out);
    return ok && buffer_printf(out, "]");
}

static column_value only_value(feature_type type, const uint8_t *item, bool is_file)
{
    return type == FEATURE_FLOATS ? (column_value){HOLDS_REAL, .real = *(const float *)item}
           : type == FEATURE_INTS
               ? (column_value){HOLDS_INTEGER, .integer = *(const int64_t *)item}
               : value_of_bytes(is_file ? HOLDS_FILE : HOLDS_TEXT, *(const span *)item);
}

/* The shortest decimal that stands for it, so that `max: 0.1` lets a stored 0.1 pass. */
static double as_written(float stored)
{
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, stored);
        if (strtof(text, NULL) == stored)
            return strtod(text, NULL);
    }
    return stored;
}

static stoker_status fail_mismatch(const field_input *input, feature_type type, size_t count,
                                   stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_DATA, "feature '%s' holds %zu %s, which %s cannot take; ",
                input->name, count, type == FEATURE_BYTES ? "byte strings" : "numbers",
                field_input_user(input).text);
    if (type == FEATURE_BYTES)
        error_append(err, "read them as JSON text `from: %s" WHOLE_LIST "`", input->name);
    else
        error_append(err, "read it `as: array`");
    error_append(err, ", or its first value `from: %s.0`", input->name);
    return STOKER_ERROR_DATA;
}

stoker_status feature_cell(const field_input *input, feature_type type, span values, buffer *room,
                           column_value *out, stoker_error *err)
{
    size_t count = values.size / feature_value_size(type);
    field_use use = input->spec ? input->spec->as : AS_FLOAT; /* `where` takes one of any type */
    bool are_numbers = type == FEATURE_FLOATS || type == FEATURE_INTS;
    bool is_file =
        use == AS_IMAGE || use == AS_AUDIO || use == AS_VIDEO || use == AS_BYTES || use == AS_ARRAY;
    bool as_npy = use == AS_ARRAY && (are_numbers || type == FEATURE_UNSET);
    bool as_json = use == AS_CLASSES
                       ? !input->spec->separator
                       : use == AS_TEXT && text_ends_with(text_of(input->name), WHOLE_LIST);
    *out = (column_value){HOLDS_NOTHING};
    room->size = 0;
    if (count == 0 && !as_npy && !as_json)
        return STOKER_OK;
    if (!as_npy && !as_json && (count > 1 || (is_file && are_numbers)))
        return fail_mismatch(input, type, count, err);
    if (!as_npy && !as_json && (!are_numbers || use == AS_INT || use == AS_FLOAT)) {
        *out = only_value(type, values.data, is_file);
        if (!input->spec && type == FEATURE_FLOATS)
            out->real = as_written((float)out->real);
        return STOKER_OK;
    }
    bool ok = as_npy    ? spell_as_npy(type, values, room)
              : as_json ? spell_as_json(type, values, room)
                        : spell_value(type, values.data, room);
    *out = value_of_bytes(as_npy ? HOLDS_FILE : HOLDS_TEXT, (span){room->data, room->size});
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}
