/* The files that the texts of a record name. */
#ifndef STOKER_DATASETS_RECORDS_NAMED_FILES_H
#define STOKER_DATASETS_RECORDS_NAMED_FILES_H

#include "datasets/records/format.h"
#include "storage/sample_file.h"

typedef struct file_path {
    char text[2 * PATH_MAX];
    size_t name; /* where the record's part starts */
} file_path;

bool names_file(const field_spec *spec, const column_value *v);

/* Whether its files are left to the decoder, which reads what it needs of them. */
bool field_is_read_in_part(const field_spec *spec);

/* `path` gets where it lies, and must outlast the open file. */
stoker_status open_named_file(const record_files *files, const record *r, int field,
                              file_path *path, sample_file *file, stoker_error *err);

/* Starts fetching the files that a record names. Safe on any thread. */
void record_read_ahead(const record_files *files, const record *r);
bool record_names_urls(const record_files *files, const record *r); /* whether any is remote */

#endif
