/* A cell that names several classes. */
#ifndef STOKER_DATASETS_RECORDS_FIELDS_CLASS_LIST_H
#define STOKER_DATASETS_RECORDS_FIELDS_CLASS_LIST_H

#include "base/text/text.h"

/* Puts the cell's names into `names`, each with a terminator. With a `separator` they stand between
 * those. Without one (NULL) the cell is a list of texts or integers, as JSON or Python writes it,
 * and anything else is STOKER_ERROR_DATA. The other failure is STOKER_ERROR_MEMORY. */
stoker_status class_list_read(span cell, const char *separator, buffer *names);

/* Takes the next name from what that wrote. False after the last. */
bool class_list_next(span *names, span *name);

#endif
