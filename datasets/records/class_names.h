/* The names of a label's values, in any type of dataset. */
#ifndef STOKER_DATASETS_RECORDS_CLASS_NAMES_H
#define STOKER_DATASETS_RECORDS_CLASS_NAMES_H

#include "base/config/value.h"
#include "storage/paths/braces.h"

/* Reads a `classes` option: a list, or a text with braces. Free `out` after a failure too. */
stoker_status class_names_read(const value *v, text_list *out, stoker_error *err);

/* For classes that stoker has sorted: warns if they are numbered, and 10 has come before 2. `where`
 * says where `classes` would go, as in "on the field". */
void class_order_warn(const stoker_field *label, const char *where, const stoker_hooks *hooks);

#endif
