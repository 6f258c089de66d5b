/* The least that a store can be: files in memory, under "mem://". It cannot map, has no links, no
 * times and no folders of its own, and gives only a few bytes at a time. */
#ifndef STOKER_TEST_MEMORY_STORE_H
#define STOKER_TEST_MEMORY_STORE_H

#include "base/buffer.h"
#include "storage/store.h"

typedef struct memory_file {
    char path[64];
    buffer bytes;
    uint64_t version;
    bool is_out_of_reach; /* it is listed, but a look at it fails */
} memory_file;

extern const object_store memory_store;

/* Gives the file with that path, after adding an empty one if need be. */
memory_file *memory_file_at(const char *path);

#endif
