/* The members of a tar archive: ustar, GNU and pax. Callers add the archive's name to errors. */
#ifndef STOKER_DATASETS_TAR_TAR_READER_H
#define STOKER_DATASETS_TAR_TAR_READER_H

#include "storage/streams/byte_stream.h"

enum { TAR_BLOCK = 512, TAR_MAX_NAME = 4096 };

typedef enum tar_type {
    TAR_FILE,
    TAR_HARD_LINK,
    TAR_SPECIAL /* a symbolic link or a sparse file */
} tar_type;

typedef struct tar_member {
    tar_type type;
    int64_t start;  /* of its first header, from where a reader can begin */
    int64_t offset; /* of its data */
    int64_t size;
    char name[TAR_MAX_NAME];
    char link[TAR_MAX_NAME]; /* the earlier member that a hard link stands for */
} tar_member;

/* Zero it, open `bytes`, and set `next_header` to where it begins. Free it in any case. */
typedef struct tar_reader {
    byte_stream bytes;
    tar_member member;
    int64_t next_header;
    buffer extension; /* a pax header or a long name */
} tar_reader;

/* Moves to the next member, past folders and devices. STOKER_END comes only after an end marker
 * and all the padding; archives that were joined with `cat` read as one. */
stoker_status tar_next(tar_reader *r, stoker_error *err);

/* Reads all of the member's data, at most once. */
stoker_status tar_read_member(tar_reader *r, void *data, stoker_error *err);

void tar_reader_free(tar_reader *r);

#endif
