#include "datasets/tfrecord/example.h"

#include "base/error.h"
#include "datasets/arrays/array_view.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

typedef struct wire_field {
    uint64_t number;
    int type;
    span bytes; /* of its value, without any length */
} wire_field;

static stoker_status fail_malformed(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the record is no tf.Example");
}

static bool varint_take(span *in, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && in->size > 0; shift += 7) {
        uint8_t byte = *(const uint8_t *)span_skip(in, 1);
        *number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return true;
    }
    return false;
}

static bool take_field(span *message, wire_field *out)
{
    uint64_t tag, size;
    if (!varint_take(message, &tag) || tag >> 3 == 0)
        return false;
    *out = (wire_field){tag >> 3, tag & 7};
    span rest = *message;
    if (out->type == WIRE_64_BITS || out->type == WIRE_32_BITS)
        size = out->type == WIRE_64_BITS ? 8 : 4;
    else if (out->type == WIRE_VARINT && varint_take(&rest, &size))
        size = message->size - rest.size;
    else if (out->type != WIRE_BYTES || !varint_take(message, &size))
        return false;
    out->bytes = (span){message->data, size};
    return size == 0 || span_skip(message, size);
}

static bool is_part(const wire_field *f, uint64_t number)
{
    return f->number == number && f->type == WIRE_BYTES;
}

static bool read_list_type(span message, feature *out)
{
    for (wire_field f; message.size > 0;) {
        if (!take_field(&message, &f))
            return false;
        if (f.type == WIRE_BYTES && f.number <= FEATURE_INTS) {
            out->type = (feature_type)f.number;
            out->list = f.bytes;
        }
    }
    return true;
}

static bool read_entry(span message, feature *out)
{
    enum { KEY = 1, VALUE = 2 };
    *out = (feature){.name = {message.data, 0}};
    for (wire_field f; message.size > 0;) {
        if (!take_field(&message, &f) || (is_part(&f, VALUE) && !read_list_type(f.bytes, out)))
            return false;
        if (is_part(&f, KEY))
            out->name = f.bytes;
    }
    return true;
}

static stoker_status list_entries(span message, buffer *features, stoker_error *err)
{
    feature entry;
    for (wire_field f; message.size > 0;) {
        if (!take_field(&message, &f) || (is_part(&f, 1) && !read_entry(f.bytes, &entry)))
            return fail_malformed(err);
        if (is_part(&f, 1) && !buffer_append(features, &entry, sizeof entry))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

stoker_status example_list_features(span message, buffer *features, stoker_error *err)
{
    features->size = 0;
    for (wire_field f; message.size > 0;) {
        if (!take_field(&message, &f))
            return fail_malformed(err);
        if (is_part(&f, 1))
            TRY(list_entries(f.bytes, features, err));
    }
    return STOKER_OK;
}

/* Numbers come packed, or one to a field; their bytes are the same either way. */
static stoker_status add_numbers(feature_type type, span bytes, buffer *values, stoker_error *err)
{
    while (bytes.size > 0) {
        uint64_t integer = 0;
        const uint8_t *real = type == FEATURE_FLOATS ? span_skip(&bytes, sizeof(float)) : NULL;
        if (type == FEATURE_FLOATS ? !real : !varint_take(&bytes, &integer))
            return fail_malformed(err);
        uint32_t bits = real ? (uint32_t)load_little_endian(real, sizeof bits) : 0;
        if (!buffer_append(values, real ? (void *)&bits : &integer, feature_value_size(type)))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

stoker_status feature_list_values(const feature *f, buffer *values, stoker_error *err)
{
    int unpacked = f->type == FEATURE_FLOATS ? WIRE_32_BITS
                   : f->type == FEATURE_INTS ? WIRE_VARINT
                                             : WIRE_BYTES;
    span message = f->list;
    values->size = 0;
    for (wire_field item; message.size > 0;) {
        if (!take_field(&message, &item) ||
            (item.number == 1 && item.type != WIRE_BYTES && item.type != unpacked))
            return fail_malformed(err);
        if (item.number != 1)
            continue;
        if (f->type != FEATURE_BYTES)
            TRY(add_numbers(f->type, item.bytes, values, err));
        else if (!buffer_append(values, &item.bytes, sizeof item.bytes))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}
