/* What a leaf's values mean, by its logical type or else by the older converted type. */
#include <stdio.h>

#include "base/system/clock.h"
#include "datasets/parquet/schema_elements.h"

/* As the LogicalType union numbers them. It leaves 9 free for intervals. */
enum { NONE, STRING, ENUM = 4, DECIMAL, DATE, TIME, TIMESTAMP, INTERVAL, INTEGER, ALWAYS_NULL };
enum { JSON = 12, BSON, UUID, FLOAT16, UNHEARD_OF };

#define DAY (86400 * SECOND)

typedef struct meaning {
    int logical;
    int64_t detail; /* a decimal's scale, a time's tick, or an integer's bits, negative if signed */
} meaning;

static const meaning converted_types[] = {
    [0] = {STRING},
    [4] = {ENUM},
    [5] = {DECIMAL},
    [6] = {DATE, DAY},
    [7] = {TIME, MILLISECOND},
    [8] = {TIME, MICROSECOND},
    [9] = {TIMESTAMP, MILLISECOND},
    [10] = {TIMESTAMP, MICROSECOND},
    [11] = {INTEGER, 8},
    [12] = {INTEGER, 16},
    [13] = {INTEGER, 32},
    [14] = {INTEGER, 64},
    [15] = {INTEGER, -8},
    [16] = {INTEGER, -16},
    [17] = {INTEGER, -32},
    [18] = {INTEGER, -64},
    [19] = {JSON},
    [20] = {BSON},
    [21] = {INTERVAL},
};

static meaning converted_meaning(const thrift_struct *element)
{
    uint64_t converted = (uint64_t)thrift_number(element, ELEMENT_CONVERTED_TYPE, -1);
    meaning m = converted < COUNT_OF(converted_types) ? converted_types[converted] : (meaning){0};
    if (m.logical == DECIMAL)
        m.detail = thrift_number(element, ELEMENT_SCALE, 0);
    return m;
}

static meaning meaning_of(const thrift_struct *element)
{
    enum { SCALE = 1, UNIT = 2, BITS = 1, IS_SIGNED = 2 };
    static const int64_t ticks[THRIFT_FIELDS] = {0, MILLISECOND, MICROSECOND, 1};
    thrift_struct logical, details, unit;
    if (!thrift_child(element, ELEMENT_LOGICAL_TYPE, &logical))
        return converted_meaning(element);
    int choice = thrift_choice(&logical);
    thrift_child(&logical, choice, &details);
    switch (choice) {
    case DECIMAL:
        return (meaning){choice, thrift_number(&details, SCALE, 0)};
    case DATE:
        return (meaning){choice, DAY};
    case TIME:
    case TIMESTAMP:
        thrift_child(&details, UNIT, &unit);
        return (meaning){choice, ticks[thrift_choice(&unit)]};
    case INTEGER: {
        int64_t bits = (uint8_t)thrift_number(&details, BITS, 0);
        return (meaning){choice, thrift_number(&details, IS_SIGNED, 1) ? -bits : bits};
    }
    default:
        return (meaning){choice == NONE || choice > FLOAT16 ? UNHEARD_OF : choice};
    }
}

static stoker_dtype integer_dtype(int64_t bits, int64_t physical)
{
    for (int i = 0; i < 4; i++)
        if ((bits == 8 << i || bits == -(8 << i)) &&
            physical == (i < 3 ? PHYSICAL_INT32 : PHYSICAL_INT64))
            return (bits < 0 ? STOKER_INT8 : STOKER_UINT8) + i;
    return 0;
}

/* 0 if that type cannot be stored so. */
static stoker_dtype number_dtype(meaning m, stored_type type)
{
    bool is_integer = type.physical == PHYSICAL_INT32 || type.physical == PHYSICAL_INT64;
    switch (m.logical) {
    case NONE:
        return given_dtype(type, 0);
    case INTEGER:
        return integer_dtype(m.detail, type.physical);
    case FLOAT16:
        return type.physical == PHYSICAL_FIXED_BYTES ? given_dtype(type, 0) : 0;
    case DECIMAL:
        return (is_integer || type.physical >= PHYSICAL_BYTES) && m.detail >= 0 &&
                       m.detail <= MAX_DECIMAL_SCALE
                   ? STOKER_FLOAT64
                   : 0;
    case DATE:
    case TIME:
    case TIMESTAMP:
        return is_integer && m.detail > 0 ? given_dtype(type, 0) : 0;
    default:
        return 0;
    }
}

static node_type type_of_bytes(int logical)
{
    if (logical == STRING || logical == ENUM || logical == JSON)
        return NODE_TEXT;
    if (logical == NONE || logical == BSON || logical == UUID || logical == UNHEARD_OF)
        return NODE_BYTES;
    return NODE_NUMBER;
}

static parquet_leaf unsupported(schema_node *node, const char *name)
{
    node->type = NODE_UNSUPPORTED;
    snprintf(node->type_name, sizeof node->type_name, "%s", name);
    return (parquet_leaf){0};
}

parquet_leaf leaf_from_element(const thrift_struct *element, schema_node *node)
{
    stored_type type = {thrift_number(element, ELEMENT_TYPE, 0), 0, NOT_DECIMAL};
    if (type.physical == PHYSICAL_FIXED_BYTES)
        type.length = thrift_number(element, ELEMENT_LENGTH, 0);
    if (type.physical >= PHYSICAL_TYPES)
        return unsupported(node, "unknown physical type");
    if (type.physical == PHYSICAL_FIXED_BYTES && (type.length < 1 || type.length > MAX_PAGE_BYTES))
        return unsupported(node, "bytes of an impossible length");
    meaning m = meaning_of(element);
    if (m.logical == INTERVAL)
        return unsupported(node, "interval");
    node->type = type.physical >= PHYSICAL_BYTES ? type_of_bytes(m.logical) : NODE_NUMBER;
    if (m.logical == ALWAYS_NULL)
        node->type = NODE_NULL;
    if (node->type != NODE_NUMBER)
        return (parquet_leaf){type, node->type != NODE_NULL && m.logical != UNHEARD_OF};

    node->dtype = number_dtype(m, type);
    if (node->dtype == 0)
        return unsupported(node, "unknown logical type");
    if (m.logical == DECIMAL)
        type.scale = m.detail;
    if (type.physical == PHYSICAL_INT96)
        m = (meaning){TIMESTAMP, 1};
    node->is_instant = m.logical == DATE || m.logical == TIMESTAMP;
    node->tick = node->is_instant || m.logical == TIME ? m.detail : 0;
    /* Writers have compared INT96 and decimals in bytes in several wrong ways. */
    bool is_decimal_in_bytes = m.logical == DECIMAL && type.physical >= PHYSICAL_BYTES;
    return (parquet_leaf){type, type.physical != PHYSICAL_INT96 && !is_decimal_in_bytes};
}
