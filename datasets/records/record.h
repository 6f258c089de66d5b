/* A record: one sample as a format gives it, with a typed value for each field. */
#ifndef STOKER_DATASETS_RECORDS_RECORD_H
#define STOKER_DATASETS_RECORDS_RECORD_H

#include "datasets/records/fields/field_set.h"

typedef enum value_form {
    HOLDS_NOTHING, /* only in a record that has a problem */
    HOLDS_INTEGER,
    HOLDS_REAL,
    HOLDS_TEXT, /* by what its field is read as: itself, classes, an array or a file's name */
    HOLDS_FILE, /* a file's content, such as a JPEG or a .npy */
    HOLDS_FILE_IN_SHARD, /* the same, left at `offset` in the shard */
    HOLDS_CLASSES,       /* their numbers as varints; only record_check gives these */
    HOLDS_VECTOR,        /* its entries, in the field's dtype */
    VALUE_FORMS
} value_form;

typedef struct column_value {
    uint8_t holds;
    uint8_t extension; /* a file's, by its position among the field's */
    bool compressed;
    int64_t size;
    union {
        const uint8_t *data;
        int64_t offset; /* in place of `data` while the value is in a block */
        int64_t integer;
        double real;
    };
} column_value;

typedef struct record {
    const char *shard;
    int64_t line; /* names it in messages; or 0, and then `key` does */
    span key;
    span problem; /* why it is a bad sample; else empty */
    column_value values[MAX_FIELDS];
} record;

static inline bool holds_bytes(const column_value *v)
{
    return v->holds == HOLDS_TEXT || v->holds == HOLDS_FILE || v->holds == HOLDS_CLASSES ||
           v->holds == HOLDS_VECTOR;
}

static inline bool holds_file(const column_value *v)
{
    return v->holds == HOLDS_FILE || v->holds == HOLDS_FILE_IN_SHARD;
}

static inline span bytes_of(const column_value *v)
{
    return (span){v->data, (size_t)v->size};
}

static inline column_value value_of_bytes(value_form form, span bytes)
{
    return (column_value){form, .size = (int64_t)bytes.size, .data = bytes.data};
}

static inline bool holds_number(const column_value *v)
{
    return v->holds == HOLDS_INTEGER || v->holds == HOLDS_REAL;
}

static inline parsed_number number_of_value(const column_value *v)
{
    return v->holds == HOLDS_REAL ? number_of_real(v->real) : number_of_integer(v->integer);
}

static inline column_value value_of_number(parsed_number n)
{
    return n.is_whole && n.spelt_as_integer ? (column_value){HOLDS_INTEGER, .integer = n.integer}
                                            : (column_value){HOLDS_REAL, .real = n.real};
}

#define ENCODING_ADVICE "set `encoding`, such as windows-1252"

/* Puts "train.csv:12" or "train.tar" before an error's message. */
void record_locate(const record *r, stoker_error *err);

/* Fails with the record's problem, if it has one. */
stoker_status record_fail_if_bad(const record *r, stoker_error *err);

#endif
