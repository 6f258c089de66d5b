/* The self-describing formats. */
#ifndef STOKER_DATASETS_COLUMNS_COLUMN_FORMATS_H
#define STOKER_DATASETS_COLUMNS_COLUMN_FORMATS_H

#include "datasets/columns/column_format.h"

/* Each is NAME_format. Indexes keep their positions, so add to the end. */
#define COLUMN_FORMATS(X) X(arrow) X(parquet)

#define COLUMN_FORMAT_NUMBER(name) FORMAT_NUMBER_##name,
enum { COLUMN_FORMATS(COLUMN_FORMAT_NUMBER) COLUMN_FORMAT_COUNT, NO_COLUMN_FORMAT = -1 };

extern const column_format *const column_formats[COLUMN_FORMAT_COUNT];

/* These give a position in that list, or NO_COLUMN_FORMAT. The second goes by the file's first
 * bytes where its name does not tell. */
int column_format_by_name(const char *path);
stoker_status column_format_find(const data_file *file, int *number, stoker_error *err);

#endif
