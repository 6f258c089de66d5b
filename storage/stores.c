#include <string.h>

#include "storage/store.h"

/* The first whose prefix fits is taken, so the local store, whose prefix is empty, comes last. */
static const object_store *const stores[] = {
    &local_store,
};

const object_store *store_of(const char *path)
{
    const object_store *const *store = stores;
    while (strncmp(path, (*store)->prefix, strlen((*store)->prefix)) != 0)
        store++;
    return *store;
}
