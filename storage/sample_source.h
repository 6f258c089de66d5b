/* The file_source of a file that a sample names. */
#ifndef STOKER_STORAGE_SAMPLE_SOURCE_H
#define STOKER_STORAGE_SAMPLE_SOURCE_H

#include "base/file_source.h"
#include "storage/sample_file.h"

/* A zeroed one is closed. It must not move while it is open. */
typedef struct sample_source {
    file_source base;
    open_object object;
    buffer path;
} sample_source;

/* Takes over a file that sample_file_open has opened, after a failure too. It closes what the
 * source had before, and leaves it with all of the file as its part. */
stoker_status sample_source_adopt(sample_source *s, sample_file *file, stoker_error *err);

void sample_source_free(sample_source *s);

#endif
