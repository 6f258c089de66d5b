/* Listing a zip file, as far as .npz needs: stored and deflated members, and zip64. */
#ifndef STOKER_DATASETS_ARRAYS_ZIP_H
#define STOKER_DATASETS_ARRAYS_ZIP_H

#include "storage/mapped_file.h"

typedef struct zip_reader {
    const mapped_file *file;
    span archive;
    buffer copy;    /* of the end, and then of the entry in hand */
    span directory; /* what is left of it */
} zip_reader;

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 }; /* methods */

typedef struct zip_member {
    span name; /* lasts until the next member */
    span stored;
    uint64_t size; /* once decompressed */
    uint32_t crc;
    unsigned method;
    bool encrypted;
} zip_member;

bool zip_has_magic(span file);

/* `archive` is read as by mapped_file_copy. Close it after a failure too. */
stoker_status zip_open(const mapped_file *file, span archive, zip_reader *out, stoker_error *err);
void zip_close(zip_reader *zip);

/* STOKER_END after the last member. */
stoker_status zip_next(zip_reader *zip, zip_member *out, stoker_error *err);

/* Fails unless it is stored, or a bare deflate stream. */
stoker_status zip_check_method(const zip_member *member, stoker_error *err);

/* For what a deflated member gave. */
stoker_status zip_check_content(const zip_member *member, uint64_t size, uint32_t crc,
                                stoker_error *err);

#endif
