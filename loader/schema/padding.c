#include "loader/schema/padding.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/half.h"
#include "base/sizes.h"
#include "base/text/numbers.h"
#include "datasets/arrays/array_view.h"

typedef struct padding_options {
    const char *value;
    int64_t multiple, max_length;
    int side;
} padding_options;

const option padding_table[] = {
    {"value", OPTION_TEXT, offsetof(padding_options, value), "0",
     "what to pad with; for floats also `-inf`, `inf` or `nan`; a mask's default is its `fill`"},
    {"multiple", OPTION_INT, offsetof(padding_options, multiple), "1",
     "pad to a multiple of this length", .min = 1, .max = 1 << 30},
    {"max_length", OPTION_INT, offsetof(padding_options, max_length), "off",
     "cut the end off longer samples", .words = "off", .min = 1, .max = 1e12},
    {"side", OPTION_CHOICE, offsetof(padding_options, side), "right",
     "`left` puts the padding before the values, as generating text needs", .words = "right|left"},
    {0}};

static bool encode_integer(int64_t number, stoker_dtype dtype, uint8_t *element)
{
    size_t size = stoker_dtype_size(dtype);
    if (!dtype_holds(dtype, number))
        return false;
    memcpy(element, (uint8_t *)&number + (HOST_IS_BIG_ENDIAN ? sizeof number - size : 0), size);
    return true;
}

static bool encode_integer_text(const char *text, stoker_dtype dtype, uint8_t *element)
{
    int64_t number;
    return parse_integer(text, &number) && encode_integer(number, dtype, element);
}

static bool encode_real(const char *text, stoker_dtype dtype, uint8_t *element)
{
    char *end;
    double number = strtod_plain(text, &end);
    float single = (float)number;
    uint16_t half = dtype == STOKER_FLOAT16 ? float16_from(single) : bfloat16_from(single);
    if (end == text || *end)
        return false;
    if (dtype == STOKER_FLOAT64 || dtype == STOKER_COMPLEX128)
        memcpy(element, &number, sizeof number);
    else if (dtype == STOKER_FLOAT32 || dtype == STOKER_COMPLEX64)
        memcpy(element, &single, sizeof single);
    else if (dtype == STOKER_FLOAT16 || dtype == STOKER_BFLOAT16)
        memcpy(element, &half, sizeof half);
    else
        return number == 0;
    return true;
}

stoker_status padding_read(const value *v, const stoker_field *field, int64_t fill, padding *out,
                           stoker_error *err)
{
    padding_options o = {0};
    char fill_text[24];
    TRY(options_read(padding_table, v, &o, err));
    snprintf(fill_text, sizeof fill_text, "%lld", (long long)fill);
    o.value = value_get(v, "value") ? o.value : fill_text;
    *out = (padding){
        .multiple = o.multiple, .max_length = max_i64(o.max_length, 0), .on_left = o.side == 1};
    if (out->on_left && (field->kind == STOKER_KIND_TEXT || field->kind == STOKER_KIND_IMAGE))
        return FAIL_AT(value_get(v, "side"), err,
                       "field '%s' is %s, which is padded only on the right; remove this",
                       field->name, field->kind == STOKER_KIND_TEXT ? "text" : "an image");
    bool whole = dtype_is_integer(field->dtype) || field->dtype == STOKER_BOOL;
    if (!(whole ? encode_integer_text : encode_real)(o.value, field->dtype, out->element))
        return FAIL_AT(value_get(v, "value"), err,
                       "field '%s' is %s, which cannot be padded with '%s'; choose another value, "
                       "or another dtype",
                       field->name, stoker_dtype_name(field->dtype), o.value);
    if (out->max_length % out->multiple != 0)
        return FAIL_AT(value_get(v, "max_length"), err,
                       "%lld is no multiple of `multiple`; make it %lld or %lld",
                       (long long)o.max_length,
                       (long long)max_i64(o.max_length / o.multiple, 1) * o.multiple,
                       (long long)max_i64(o.max_length / o.multiple + 1, 2) * o.multiple);
    return STOKER_OK;
}

int64_t padding_cut(const padding *p, int64_t length)
{
    return p->max_length > 0 ? min_i64(length, p->max_length) : length;
}

int64_t padding_extent(const padding *p, int64_t longest)
{
    longest = padding_cut(p, longest);
    return p->multiple > 1 ? max_i64(divide_up(longest, p->multiple), 1) * p->multiple : longest;
}

void padding_write(const padding *p, size_t element_size, uint8_t *to, size_t bytes)
{
    if (memcmp(p->element, p->element + 1, element_size - 1) == 0) {
        memset(to, p->element[0], bytes);
        return;
    }
    if (bytes > 0)
        memcpy(to, p->element, element_size);
    for (size_t done = element_size; done < bytes; done *= 2)
        memcpy(to + done, to, done < bytes - done ? done : bytes - done);
}

void padding_fill(stoker_dtype dtype, int64_t fill, uint8_t *to, size_t bytes)
{
    padding p = {0};
    if (dtype_is_integer(dtype))
        encode_integer(fill, dtype, p.element);
    padding_write(&p, stoker_dtype_size(dtype), to, bytes);
}
