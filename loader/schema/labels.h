/* The class of every sample, as the dataset gives it before any step. */
#ifndef STOKER_LOADER_SCHEMA_LABELS_H
#define STOKER_LOADER_SCHEMA_LABELS_H

#include "loader/schema/setup.h"

/* Of a sample that could not be read. */
#define UNKNOWN_LABEL INT64_MIN

/* Finds the dataset's field of this name, which must be one integer. For a NULL it chooses one. */
stoker_status labels_find_field(const setup *s, const char *name, int *field, stoker_error *err);

/* Writes one for each sample of an indexed dataset. Unless it knows them, it is read for that. */
stoker_status labels_read(const setup *s, int field, int64_t *labels, stoker_error *err);

#endif
