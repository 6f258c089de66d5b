#include "datasets/arrays/safetensors.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/json_text.h"

enum { LENGTH_SIZE = 8, MAX_HEADER = 100 << 20 };

bool safetensors_has_magic(span file)
{
    return file.size > LENGTH_SIZE && file.data[LENGTH_SIZE] == '{' &&
           load_little_endian(file.data, LENGTH_SIZE) <= UINT32_MAX;
}

static stoker_status find_dtype(const char *name, stoker_dtype *out, stoker_error *err)
{
    static const char *const names[] = {
        [STOKER_BOOL] = "BOOL",
        [STOKER_INT8] = "I8",
        [STOKER_INT16] = "I16",
        [STOKER_INT32] = "I32",
        [STOKER_INT64] = "I64",
        [STOKER_UINT8] = "U8",
        [STOKER_UINT16] = "U16",
        [STOKER_UINT32] = "U32",
        [STOKER_UINT64] = "U64",
        [STOKER_FLOAT16] = "F16",
        [STOKER_BFLOAT16] = "BF16",
        [STOKER_FLOAT32] = "F32",
        [STOKER_FLOAT64] = "F64",
        [STOKER_COMPLEX64] = "C64",
        [STOKER_FLOAT8_E4M3FN] = "F8_E4M3",
        [STOKER_FLOAT8_E5M2] = "F8_E5M2",
    };
    for (size_t dtype = 0; dtype < COUNT_OF(names); dtype++) {
        if (names[dtype] && strcmp(name, names[dtype]) == 0) {
            *out = (stoker_dtype)dtype;
            return STOKER_OK;
        }
    }
    return FAIL(err, STOKER_ERROR_DATA, "has the dtype %s, which stoker lacks", name);
}

static stoker_status read_shape(const json_t *shape, array_view *out, stoker_error *err)
{
    if (json_array_size(shape) > STOKER_MAX_DIMS)
        return FAIL(err, STOKER_ERROR_DATA, "has more than the limit of %d axes", STOKER_MAX_DIMS);
    out->ndim = (int)json_array_size(shape);
    for (int i = 0; i < out->ndim; i++) {
        const json_t *length = json_array_get(shape, (size_t)i);
        if (!json_is_integer(length))
            return FAIL(err, STOKER_ERROR_DATA, "its shape is not a list of whole numbers");
        out->shape[i] = json_integer_value(length);
    }
    return STOKER_OK;
}

static stoker_status read_tensor(json_t *entry, span data, array_view *out, stoker_error *err)
{
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    json_int_t begin = json_integer_value(json_array_get(offsets, 0));
    json_int_t end = json_integer_value(json_array_get(offsets, 1));
    if (!dtype || !json_is_array(shape) || !json_is_integer(json_array_get(offsets, 0)) ||
        begin < 0 || end < begin)
        return FAIL(err, STOKER_ERROR_DATA, "lacks a proper dtype, shape or data_offsets");
    *out = (array_view){.swapped = HOST_IS_BIG_ENDIAN};
    TRY(find_dtype(dtype, &out->dtype, err));
    TRY(read_shape(shape, out, err));
    if (!span_skip(&data, (size_t)begin))
        return FAIL(err, STOKER_ERROR_DATA, "truncated: it starts past the end of the file");
    TRY(array_view_measure(out, err));
    if (out->bytes != (size_t)(end - begin))
        return FAIL(err, STOKER_ERROR_DATA, "its shape takes %zu bytes, but its offsets span %zu",
                    out->bytes, (size_t)(end - begin));
    return array_view_attach(out, data, err);
}

/* Up to the end of the last tensor. */
static size_t data_size(json_t *header)
{
    int64_t size = 0;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        const json_t *offsets = json_object_get(json_object_iter_value(at), "data_offsets");
        size = max_i64(size, json_integer_value(json_array_get(offsets, 1)));
    }
    return (size_t)size;
}

static stoker_status offer_tensors(json_t *header, size_t header_size, array_input *in,
                                   const array_sink *sink, stoker_error *err)
{
    span data;
    size_t surplus;
    TRY(array_input_body(in, header_size, data_size(header), &data, &surplus, err));
    array_sink_note_surplus(sink, in, surplus);
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "__metadata__") == 0 || !sink->wants(sink->user, name))
            continue;
        array_view view;
        stoker_status status = read_tensor(json_object_iter_value(at), data, &view, err);
        TRY(array_sink_offer(sink, name, status, &view, err));
    }
    return STOKER_OK;
}

stoker_status safetensors_scan(array_input *in, const array_sink *sink, stoker_error *err)
{
    span head;
    TRY(array_input_head(in, LENGTH_SIZE, &head, err));
    uint64_t length = load_little_endian(head.data, LENGTH_SIZE);
    if (length > MAX_HEADER)
        return FAIL(err, STOKER_ERROR_DATA, "the safetensors header is larger than the limit of %s",
                    format_bytes(MAX_HEADER).text);
    TRY(array_input_head(in, LENGTH_SIZE + length, &head, err));
    span_skip(&head, LENGTH_SIZE);
    if (head.size < length)
        return FAIL(err, STOKER_ERROR_DATA, "truncated within the safetensors header");
    json_error_t problem;
    json_t *header;
    if (!json_text_parse(head, JSON_REJECT_DUPLICATES, &header, &problem))
        return FAIL_MEMORY(err);
    if (!header)
        return FAIL(err, STOKER_ERROR_DATA, "the safetensors header is damaged: %s", problem.text);
    stoker_status status = offer_tensors(header, LENGTH_SIZE + length, in, sink, err);
    json_decref(header);
    return status;
}
