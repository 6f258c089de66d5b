/* Thrift's compact protocol, in which Parquet writes its footers and page headers. A struct is read
 * one level at a time, into an array by field number, so nothing is allocated. */
#ifndef STOKER_DATASETS_PARQUET_THRIFT_H
#define STOKER_DATASETS_PARQUET_THRIFT_H

#include "base/buffer.h"

enum { THRIFT_FIELDS = 20 }; /* those with higher numbers are skipped */

typedef struct thrift_struct {
    uint8_t types[THRIFT_FIELDS]; /* 0 for a field that is absent */
    int64_t numbers[THRIFT_FIELDS];
    span bytes[THRIFT_FIELDS];
} thrift_struct;

typedef struct thrift_list {
    span items; /* those that have not been taken */
    int64_t count;
    int type;
} thrift_list;

/* Moves past one struct. False if it is cut short or malformed at any depth. */
bool thrift_read(span *in, thrift_struct *out);

/* To all of these, a field of another type than they ask for is absent. A bool is 0 or 1. */
int64_t thrift_number(const thrift_struct *s, int field, int64_t absent);
span thrift_bytes(const thrift_struct *s, int field);        /* `data` is NULL if it is absent */
thrift_list thrift_items(const thrift_struct *s, int field); /* empty if it is absent */
bool thrift_child(const thrift_struct *s, int field, thrift_struct *out); /* or empties `out` */

/* For a union: the number of its one field, or 0. */
int thrift_choice(const thrift_struct *s);

/* Take a list's next item. False after the last, or if the items are of another type. */
bool thrift_next(thrift_list *list, thrift_struct *out);
bool thrift_next_number(thrift_list *list, int64_t *out);
bool thrift_skip(thrift_list *list, span *item);

/* Seven bits a byte, with no sign. Parquet's encodings use these too. */
static inline bool unsigned_varint_read(span *in, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && in->size > 0; shift += 7) {
        uint8_t byte = *in->data++;
        in->size--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

#endif
