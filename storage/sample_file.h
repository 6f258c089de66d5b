/* Reading a file that holds one value of one sample, such as a photograph. */
#ifndef STOKER_STORAGE_SAMPLE_FILE_H
#define STOKER_STORAGE_SAMPLE_FILE_H

#include "base/sizes.h"
#include "storage/paths/paths.h"

/* For a file, and for a member of an archive. */
#define MAX_VALUE_BYTES GIB

typedef struct sample_file {
    const char *path;
    int64_t known_size; /* from the index; -1 if it has none */
    int64_t run_start;  /* wall_clock() when the dataset was opened */
    bool is_listed; /* a remote one: it must have `known_size` and this version, if that is known */
    uint64_t version;
    bool is_read_in_part; /* so it may have any size */
    data_file listed;     /* these three are set by sample_file_open */
    open_object object;
    object_info info;
} sample_file;

/* Fails, naming the file, unless it is a regular one that has not changed since `run_start`. One
 * that changed earlier is read as it is now, whatever an older index says; and so is any in a store
 * that tells no times. */
stoker_status sample_file_open(sample_file *file, stoker_error *err);

/* Reads all of it and closes it. `data` is the result of an allocation: NULL is out of memory. */
stoker_status sample_file_read(sample_file *file, void *data, stoker_error *err);

/* The same, for a field that takes the file's bytes as they are. */
stoker_status sample_file_fill(sample_file *file, stoker_sample *sample, int field,
                               stoker_error *err);

/* Whether any later change to the object would show in its stamp. */
bool object_is_settled(const char *path, const object_info *info);

/* True if the loader has what it needs of these bytes of an object, such as their decoded pixels.
 * The field is then filled, though it looks empty. */
bool sample_remembers(stoker_sample *sample, int field, const open_object *object, int64_t offset,
                      int64_t size);

#endif
