/* Hive's partitions: the folders such as "lang=en" directly above a table's file. Each stands for a
 * column that has one value in the whole file, unless the file has such a column itself. */
#ifndef STOKER_DATASETS_RECORDS_PARTITIONS_H
#define STOKER_DATASETS_RECORDS_PARTITIONS_H

#include <limits.h>

#include "datasets/records/record.h"

enum { MAX_PARTITIONS = 32 };

typedef struct partition {
    span name;
    column_value value; /* a text, or nothing */
} partition;

/* It must not be moved. */
typedef struct partitions {
    int count;
    partition items[MAX_PARTITIONS]; /* the outermost first */
    char text[PATH_MAX];
} partitions;

void partitions_of_path(const char *path, partitions *out);

/* By the rules for a column's name; or NULL. */
const partition *partition_find(const partitions *p, span name);

/* For one part of a path. */
bool is_partition_name(span folder);

/* Whether a folder's name may say which split lies in it. "source=test" does not. */
bool folder_may_name_split(span folder);

#endif
