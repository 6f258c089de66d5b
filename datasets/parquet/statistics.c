#include "datasets/parquet/statistics.h"

#include "base/dtype.h"
#include "base/half.h"
#include "datasets/parquet/conversions.h"

enum { OLD_MAX = 1, OLD_MIN, NULL_COUNT, DISTINCT_COUNT, MAX_VALUE, MIN_VALUE };

static bool read_bound(span bytes, stored_type type, stoker_dtype given, parsed_number *out)
{
    union {
        uint16_t half;
        float single;
        double real;
    } value;
    if (bytes.size != stored_width(type) || bytes.size > sizeof value)
        return false;
    memcpy(&value, bytes.data, bytes.size);
    if (dtype_is_integer(given) || given == STOKER_BOOL) {
        *out = number_of_integer(dtype_integer_at(given, &value, 0));
        return given != STOKER_UINT64 || out->integer >= 0;
    }
    double real = type.scale != NOT_DECIMAL ? decimal_value(bytes, type)
                  : given == STOKER_FLOAT16 ? float16_to_float(value.half)
                  : given == STOKER_FLOAT32 ? value.single
                                            : value.real;
    *out = number_of_real(real);
    return !isnan(real);
}

static bool texts_are_in_order(span low, span high)
{
    int order = memcmp(low.data, high.data, low.size < high.size ? low.size : high.size);
    return order < 0 || (order == 0 && low.size <= high.size);
}

void statistics_read(const thrift_struct *statistics, const schema_node *node, parquet_leaf leaf,
                     bool order_is_stated, chunk_statistics *out)
{
    /* Within lists, writers disagree on whether an empty one counts. */
    if (node->list_depth == 0)
        out->null_count = max_i64(thrift_number(statistics, NULL_COUNT, -1), -1);
    stoker_dtype given = node->type == NODE_NUMBER ? given_dtype(leaf.type, node->dtype) : 0;
    span low = thrift_bytes(statistics, MIN_VALUE), high = thrift_bytes(statistics, MAX_VALUE);
    if (!order_is_stated || !low.data || !high.data) {
        /* The old fields were compared with a sign, whatever the type. */
        if (leaf.type.physical >= PHYSICAL_BYTES || given == STOKER_UINT32 ||
            given == STOKER_UINT64)
            return;
        low = thrift_bytes(statistics, OLD_MIN);
        high = thrift_bytes(statistics, OLD_MAX);
    }
    if (!leaf.has_known_order || !low.data || !high.data)
        return;
    if (node->type == NODE_NUMBER) {
        out->has_bounds = read_bound(low, leaf.type, given, &out->low) &&
                          read_bound(high, leaf.type, given, &out->high) &&
                          out->low.real <= out->high.real;
    } else {
        out->has_bounds = texts_are_in_order(low, high);
        out->low_text = low;
        out->high_text = high;
    }
}
