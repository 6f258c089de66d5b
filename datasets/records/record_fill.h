/* Making a sample of a record. */
#ifndef STOKER_DATASETS_RECORDS_RECORD_FILL_H
#define STOKER_DATASETS_RECORDS_RECORD_FILL_H

#include "datasets/records/named_files.h"
#include "storage/sample_source.h"

/* For one thread. Set `files`, and zero the rest. */
typedef struct record_filler {
    const record_files *files;
    const open_object *shard; /* the record's, if it leaves files there */
    buffer stored, unpacked;
    decompressor *decompressor;
    sample_source *sources; /* one for each field, once any has needed it */
    int source_count;
} record_filler;

void record_filler_free(record_filler *f);

/* All of these take a record that has been through record_check. Errors name it. */
stoker_status record_fill(record_filler *f, const record *r, stoker_sample *sample,
                          stoker_error *err);

/* Shows the record's array files to the fields that need a probe. Fails only for a shortage. */
stoker_status record_probe(record_filler *f, const record *r, field_set *fields, stoker_error *err);

/* The same two for one field, of a record that need have no other. Errors do not name it. */
stoker_status record_fill_field(record_filler *f, const record *r, int field, stoker_sample *sample,
                                stoker_error *err);
stoker_status record_probe_field(record_filler *f, const record *r, int field, field_spec *spec,
                                 stoker_error *err);

/* "train.csv:12, cats/7.jpg", or "train.tar: 17" */
void record_describe(const field_set *fields, const record *r, char *text, size_t capacity);

#endif
