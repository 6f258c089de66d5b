/* A store in shared memory, with one budget for all the loaders that use it. */
#ifndef STOKER_TRANSFORMS_IMAGE_CACHE_SHARED_STORE_H
#define STOKER_TRANSFORMS_IMAGE_CACHE_SHARED_STORE_H

#include "ipc/segment.h"
#include "transforms/image/cache/store.h"
#include "transforms/image/cache/table_file.h"

/* One loader's part in it, which all of that loader's processes have. */
typedef struct store_account {
    int64_t number;
    int64_t allowance; /* the most that it adds */
} store_account;

typedef struct shared_store {
    store store;
    segment *memory; /* NULL if the cache is off */
    struct store_books *books;
    store_account account;
} shared_store;

/* Makes the memory for a store whose budget can rise to `capacity`. */
stoker_status shared_store_create(segment **out, const char *label, int64_t capacity,
                                  stoker_error *err);

/* Takes `memory`, and a new account. The budget becomes `budget`, unless it is larger already. */
void shared_store_enter(shared_store *s, segment *memory, int64_t budget, int64_t allowance);

/* Call it after entering, and before the first entry. Only the first loader's seed counts. */
void shared_store_propose_seed(shared_store *s, uint64_t seed);

/* Like entering, for a further process of a loader that has its account. */
void shared_store_follow(shared_store *s, segment *memory, store_account account);

int64_t shared_store_budget(const shared_store *s);
int64_t shared_store_added(const shared_store *s); /* by this loader */
table_file_state *shared_store_disk_state(const shared_store *s);

/* With `drops_pages` it is emptied for all, even for a fork that still maps it. */
void shared_store_close(shared_store *s, bool drops_pages);

#endif
