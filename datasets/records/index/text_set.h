/* A set of texts, numbered from 0 in the order of their arrival. A zeroed one is empty. */
#ifndef STOKER_DATASETS_RECORDS_INDEX_TEXT_SET_H
#define STOKER_DATASETS_RECORDS_INDEX_TEXT_SET_H

#include "base/text/text.h"

typedef struct text_set {
    buffer texts;
    buffer entries;
    buffer table;
} text_set;

/* A text's number, or -1 if it is absent. */
int64_t text_set_find(const text_set *set, span text);

/* The same, but it also finds a name whose accents are spelt the other way. */
int64_t text_set_find_name(const text_set *set, span name);

/* Adds it unless it is there, and returns its number; -1 when memory runs out. */
int64_t text_set_add(text_set *set, span text);

int64_t text_set_count(const text_set *set);
/* Valid until the next addition. */
span text_set_at(const text_set *set, int64_t number);

/* A number that the caller keeps with each text; 0 at first. */
int64_t *text_set_value(const text_set *set, int64_t number);

void text_set_clear(text_set *set); /* keeps the memory */
void text_set_free(text_set *set);

#endif
