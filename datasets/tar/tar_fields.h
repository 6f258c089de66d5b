/* WebDataset's conventions: which sample and field a member's name stands for, and how a sample's
 * members become its values. Shared by indexed and streamed shards. */
#ifndef STOKER_DATASETS_TAR_TAR_FIELDS_H
#define STOKER_DATASETS_TAR_TAR_FIELDS_H

#include "datasets/records/fields/field_set.h"
#include "storage/gzip.h"

enum { MAX_EXTENSIONS = 16 };

/* A field's extensions, the preferred one first. The field that holds the key has none. */
typedef struct extension_list {
    span items[MAX_EXTENSIONS];
    int count;
} extension_list;

typedef struct tar_fields {
    field_set set;
    extension_list extensions[MAX_FIELDS];
    int key_ends_at_last_dot;
} tar_fields;

/* Reads `fields`, and settles what each is read as. */
stoker_status tar_fields_read(const value *map, tar_fields *fields, stoker_error *err);

static inline uint64_t tar_fields_hash(const tar_fields *fields)
{
    return field_set_hash(&fields->set, (uint64_t)fields->key_ends_at_last_dot);
}

typedef struct member_name {
    span key;
    span extension; /* without a last ".gz" */
    bool gzipped;
} member_name;

/* False for litter, and for any other name that belongs to no sample. */
bool tar_split_name(const tar_fields *fields, const char *name, member_name *out);

/* The extension's place in the field's list, or -1. */
int tar_field_choice(const tar_fields *fields, int field, span extension);

typedef enum slot_state {
    SLOT_EMPTY,
    SLOT_PLAIN,
    SLOT_GZIPPED,
    SLOT_SPECIAL, /* a link or a sparse file */
    SLOT_TOO_LARGE,
    SLOT_STATES
} slot_state;

/* The member that gives one field of one sample. */
typedef struct tar_slot {
    int64_t offset; /* in the shard, or wherever a stream has put it */
    int64_t size;
    uint8_t state;
    uint8_t choice;
} tar_slot;

typedef struct tar_sample {
    const char *shard;
    span key;
    span stray; /* the extension of a member that no field wanted, to explain a missing one */
    const tar_slot *slots;
    bool streamed;
    const char *path; /* with `fd`, the shard in which the slots lie; optional */
    int fd;
} tar_sample;

/* Reads members for one thread. Set the first two, and zero the rest. */
typedef struct member_reader {
    stoker_status (*read_at)(void *user, int64_t offset, void *data, size_t size,
                             stoker_error *err);
    void *user;
    buffer stored, unpacked;
    gzip_reader *gzip;
} member_reader;

void member_reader_free(member_reader *reader);

/* Fails, with the names of shard and sample, unless each field has a member that can be read. */
stoker_status tar_sample_check(const tar_fields *fields, const tar_sample *from, stoker_error *err);

stoker_status tar_sample_fill(const tar_fields *fields, const tar_sample *from,
                              member_reader *reader, stoker_sample *sample, stoker_error *err);

/* Shows the sample's arrays to the fields that need a probe. Fails only for a shortage. */
stoker_status tar_sample_probe(tar_fields *fields, const tar_sample *from, member_reader *reader,
                               stoker_error *err);

#endif
