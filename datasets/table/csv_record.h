/* Cutting lines of CSV into cells, as RFC 4180 does. */
#ifndef STOKER_DATASETS_TABLE_CSV_RECORD_H
#define STOKER_DATASETS_TABLE_CSV_RECORD_H

#include "base/text/text.h"

typedef struct csv_dialect {
    char separator; /* 0 if there is only one column */
    bool quotes;    /* else a quote is a character like any other */
    bool padded;    /* spaces around cells mean nothing */
} csv_dialect;

/* A zeroed one is empty. */
typedef struct csv_record {
    buffer text;
    buffer ends;
    bool in_quotes;   /* so it needs another line */
    bool has_quotes;  /* around some cell */
    bool stray_quote; /* text follows a closing quote */
} csv_record;

void csv_clear(csv_record *record);
/* Adds a line, and its ending too if that falls within quotes. False when memory runs out. */
bool csv_feed(csv_record *record, csv_dialect dialect, span line, span ending);
void csv_free(csv_record *record);

size_t csv_count(const csv_record *record);
/* Without the blank cells at its end; so 0 for a blank row. */
size_t csv_filled_count(const csv_record *record);
span csv_cell(const csv_record *record, size_t column);

#endif
