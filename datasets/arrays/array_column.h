/* One field of an `arrays` dataset: the rows of one array from each of its files, end to end. */
#ifndef STOKER_DATASETS_ARRAYS_ARRAY_COLUMN_H
#define STOKER_DATASETS_ARRAYS_ARRAY_COLUMN_H

#include "datasets/arrays/array_view.h"
#include "storage/mapped_file.h"

typedef struct array_column {
    char *name;
    mapped_file *files; /* not owned; views[i] lies in files[i] */
    array_view *views;
    int64_t *starts;
    size_t count; /* of views so far */
    int64_t rows;
    size_t row_bytes;
    bool is_mapped; /* some view lies in its file, and was not decompressed */
} array_column;

/* Free it after a failure too. */
stoker_status array_column_init(array_column *c, const char *name, mapped_file *files,
                                size_t file_count, stoker_error *err);
void array_column_free(array_column *c);

/* Adds the next file's array, whose rows must be like the first's. */
stoker_status array_column_append(array_column *c, const array_view *view, stoker_error *err);

stoker_field array_column_field(const array_column *c);

/* Writes the rows one after another. */
stoker_status array_column_read(const array_column *c, const int64_t *indices, int64_t count,
                                file_visit visit, void *out, stoker_error *err);

void array_column_read_ahead(const array_column *c, int64_t index);

/* Starts fetching some rows, of files that cannot be mapped. */
void array_column_expect_run(const array_column *c, int64_t first, int64_t count);

/* Writes "<file> row <n>". */
void array_column_describe(const array_column *c, int64_t index, char *text, size_t capacity);

#endif
