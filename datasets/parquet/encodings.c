#include "datasets/parquet/encodings.h"

#include "base/error.h"
#include "datasets/parquet/bits.h"
#include "datasets/parquet/conversions.h"

/* `out` arrives with its count and its width. */
typedef struct decoding {
    span in;
    stored_type type;
    value_scratch *s;
    value_run *out;
    stoker_error *err;
} decoding;

static stoker_status damaged_unless(bool is_sound, const decoding *d)
{
    if (is_sound)
        return STOKER_OK;
    return FAIL(d->err, STOKER_ERROR_DATA, "its %zu values are cut short or malformed",
                d->out->count);
}

stoker_status scratch_resize(buffer *b, size_t count, size_t width, stoker_error *err)
{
    if (count * width > MAX_PAGE_BYTES)
        return FAIL(err, STOKER_ERROR_DATA, "its values take more than the limit of %s",
                    format_bytes(MAX_PAGE_BYTES).text);
    if (!buffer_reserve(b, count * width))
        return FAIL_MEMORY(err);
    b->size = count * width;
    return STOKER_OK;
}

/* Makes room for all the values in `b`, and has the result lie there. */
static stoker_status decode_into(decoding *d, buffer *b)
{
    TRY(scratch_resize(b, d->out->count, d->out->width, d->err));
    d->out->bytes = (span){b->data, b->size};
    return STOKER_OK;
}

static stoker_status make_extents(decoding *d, extent **out)
{
    TRY(scratch_resize(&d->s->extents, d->out->count, sizeof(extent), d->err));
    d->out->extents = *out = (extent *)d->s->extents.data;
    return STOKER_OK;
}

static stoker_status plain_texts(decoding *d)
{
    extent *extents;
    size_t count = d->out->count, at = 0, end = d->in.size;
    TRY(damaged_unless(count <= end / 4, d));
    TRY(make_extents(d, &extents));
    for (size_t i = 0; i < count; i++) {
        TRY(damaged_unless(at + 4 <= end, d));
        extents[i] = (extent){(uint32_t)at + 4, load_u32(d->in.data + at)};
        at += 4 + (size_t)extents[i].size;
    }
    d->out->bytes = (span){d->in.data, at};
    return damaged_unless(at <= end, d);
}

static stoker_status plain(decoding *d)
{
    size_t count = d->out->count;
    if (d->type.physical == PHYSICAL_BYTES)
        return plain_texts(d);
    if (d->type.physical != PHYSICAL_BOOLEAN) {
        d->out->bytes = (span){d->in.data, count * d->out->width};
        return damaged_unless(d->out->bytes.size <= d->in.size, d);
    }
    TRY(damaged_unless(count <= d->in.size * 8, d));
    TRY(decode_into(d, &d->s->values));
    for (size_t i = 0; i < count; i++)
        d->s->values.data[i] = d->in.data[i / 8] >> i % 8 & 1;
    return STOKER_OK;
}

static stoker_status indices(decoding *d)
{
    uint8_t bits;
    d->out->width = sizeof(uint32_t);
    TRY(decode_into(d, &d->s->values));
    return damaged_unless(
        span_read(&d->in, &bits, 1) &&
            runs_read_words(&d->in, bits, d->out->count, (uint32_t *)d->s->values.data),
        d);
}

static stoker_status bool_runs(decoding *d)
{
    TRY(decode_into(d, &d->s->values));
    return damaged_unless(span_skip(&d->in, sizeof(uint32_t)) &&
                              runs_read_bytes(&d->in, 1, d->out->count, d->s->values.data),
                          d);
}

static stoker_status deltas(decoding *d)
{
    TRY(decode_into(d, &d->s->values));
    return damaged_unless(deltas_read(&d->in, d->out->width, d->out->count, d->s->values.data), d);
}

static stoker_status read_lengths(decoding *d, buffer *out)
{
    TRY(scratch_resize(out, d->out->count, sizeof(uint32_t), d->err));
    return damaged_unless(deltas_read(&d->in, sizeof(uint32_t), d->out->count, out->data), d);
}

/* All the lengths, and then all the bytes. */
static stoker_status delta_lengths(decoding *d)
{
    extent *extents;
    TRY(read_lengths(d, &d->s->values));
    TRY(make_extents(d, &extents));
    size_t at = 0;
    for (size_t i = 0; i < d->out->count; i++) {
        extents[i] = (extent){(uint32_t)at, ((const uint32_t *)d->s->values.data)[i]};
        at += extents[i].size;
    }
    d->out->bytes = (span){d->in.data, at};
    return damaged_unless(at <= d->in.size, d);
}

/* How much each value shares with the one before, and then the rest of each. */
static stoker_status delta_texts(decoding *d)
{
    TRY(read_lengths(d, &d->s->lengths));
    TRY(delta_lengths(d));
    const uint32_t *shared = (const uint32_t *)d->s->lengths.data;
    extent *extents = (extent *)d->s->extents.data;
    size_t total = 0, width = d->out->width;
    for (size_t i = 0, size = 0; i < d->out->count; i++, total += size) {
        TRY(damaged_unless(shared[i] <= size, d));
        size = (size_t)shared[i] + extents[i].size;
        TRY(damaged_unless(width == 0 || size == width, d));
    }
    TRY(scratch_resize(&d->s->values, total, 1, d->err));
    uint8_t *bytes = d->s->values.data;
    extent last = {0};
    for (size_t i = 0; i < d->out->count; i++) {
        extent whole = {last.start + last.size, shared[i] + extents[i].size};
        memcpy(bytes + whole.start, bytes + last.start, shared[i]);
        memcpy(bytes + whole.start + shared[i], d->in.data + extents[i].start, extents[i].size);
        extents[i] = last = whole;
    }
    d->out->bytes = (span){bytes, total};
    return STOKER_OK;
}

/* The first byte of every value, then the second, and so on. */
static stoker_status stream_split(decoding *d)
{
    size_t count = d->out->count, width = d->out->width;
    TRY(damaged_unless(d->in.size == count * width, d));
    TRY(decode_into(d, &d->s->values));
    const uint8_t *in = d->in.data;
    uint8_t *out = d->s->values.data;
    for (size_t i = 0; i < count; i++)
        for (size_t b = 0; b < width; b++)
            *out++ = in[b * count + i];
    return STOKER_OK;
}

#define OF(type) (1U << PHYSICAL_##type)
#define ANY_TYPE (~0U)

static const struct {
    const char *name;
    stoker_status (*decode)(decoding *d);
    unsigned types;
} encodings[] = {
    [ENCODING_PLAIN] = {"PLAIN", plain, ANY_TYPE},
    [ENCODING_OLD_DICTIONARY] = {"PLAIN_DICTIONARY", indices, ANY_TYPE},
    [ENCODING_RLE] = {"RLE", bool_runs, OF(BOOLEAN)},
    [ENCODING_BIT_PACKED] = {"BIT_PACKED"}, /* only for levels */
    [ENCODING_DELTAS] = {"DELTA_BINARY_PACKED", deltas, OF(INT32) | OF(INT64)},
    [ENCODING_DELTA_LENGTHS] = {"DELTA_LENGTH_BYTE_ARRAY", delta_lengths, OF(BYTES)},
    [ENCODING_DELTA_TEXTS] = {"DELTA_BYTE_ARRAY", delta_texts, OF(BYTES) | OF(FIXED_BYTES)},
    [ENCODING_DICTIONARY] = {"RLE_DICTIONARY", indices, ANY_TYPE},
    [ENCODING_STREAM_SPLIT] = {"BYTE_STREAM_SPLIT", stream_split, ~(OF(BOOLEAN) | OF(BYTES))},
};

stoker_status encoding_require(int64_t encoding, stoker_error *err)
{
    if ((uint64_t)encoding < COUNT_OF(encodings) && encodings[encoding].name)
        return STOKER_OK;
    if (encoding == ENCODING_ALP)
        return FAIL(err, STOKER_ERROR_DATA, "it has the encoding ALP, which is not supported");
    return FAIL(err, STOKER_ERROR_DATA, "it has the unknown encoding %lld", (long long)encoding);
}

static stoker_status convert(decoding *d)
{
    value_run stored = *d->out;
    d->out->width = sizeof(int64_t);
    TRY(decode_into(d, &d->s->converted));
    void *out = d->s->converted.data;
    for (size_t i = 0; i < stored.count; i++) {
        if (d->type.physical != PHYSICAL_INT96)
            ((double *)out)[i] = decimal_value(value_at(&stored, i), d->type);
        else if (!int96_value(value_at(&stored, i).data, (int64_t *)out + i))
            return FAIL(d->err, STOKER_ERROR_DATA,
                        "it has an INT96 time outside the years 1678 to 2261, which int64 "
                        "nanoseconds cannot hold");
    }
    return STOKER_OK;
}

stoker_status values_decode(span in, int64_t encoding, stored_type type, size_t count,
                            value_scratch *s, value_run *out, stoker_error *err)
{
    *out = (value_run){count, stored_width(type), {in.data, 0}};
    decoding d = {in, type, s, out, err};
    TRY(encoding_require(encoding, err));
    if (count == 0) /* writers leave out the heads of encodings then */
        return STOKER_OK;
    if (!(encodings[encoding].types >> type.physical & 1))
        return FAIL(err, STOKER_ERROR_DATA, "its encoding %s does not suit the column's type",
                    encodings[encoding].name);
    TRY(encodings[encoding].decode(&d));
    bool is_converted = type.scale != NOT_DECIMAL || type.physical == PHYSICAL_INT96;
    return is_converted && !encoding_uses_dictionary(encoding) ? convert(&d) : STOKER_OK;
}

void value_scratch_free(value_scratch *s)
{
    buffer_free(&s->values);
    buffer_free(&s->extents);
    buffer_free(&s->lengths);
    buffer_free(&s->converted);
}
