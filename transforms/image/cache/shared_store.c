#include "transforms/image/cache/shared_store.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/system/thread.h"

/* Accounts are dealt in a ring. Two loaders that come to have the same one only share an allowance.
 */
enum { ACCOUNTS = 480 };

#define MOST_AHEAD (64 * MIB)

/* At the end of the memory. */
typedef struct store_books {
    _Atomic uint64_t seed; /* 0 until one is proposed */
    _Atomic int64_t budget, accounts_opened;
    _Atomic int64_t last_huge; /* the offset of the last page that was made so */
    table_file_state disk;
    _Atomic int64_t added[ACCOUNTS];
} store_books;

static store_books *books_of(const segment *memory)
{
    return (store_books *)(memory->data + memory->size) - 1;
}

stoker_status shared_store_create(segment **out, const char *label, int64_t capacity,
                                  stoker_error *err)
{
    return segment_create(out, label, STORE_OVERHEAD + (size_t)capacity + sizeof(store_books), err);
}

void shared_store_propose_seed(shared_store *s, uint64_t seed)
{
    atomic_compare_exchange_strong(&s->books->seed, &(uint64_t){0}, seed);
    s->store.seed = s->books->seed;
}

int64_t shared_store_budget(const shared_store *s)
{
    return s->books->budget;
}

int64_t shared_store_added(const shared_store *s)
{
    return s->memory ? s->books->added[s->account.number] : 0;
}

table_file_state *shared_store_disk_state(const shared_store *s)
{
    return &s->books->disk;
}

static size_t find_limit(const store *self)
{
    const shared_store *s = (const shared_store *)self;
    int64_t left = min_i64(s->account.allowance - shared_store_added(s), (int64_t)self->size);
    return (size_t)min_i64(shared_store_budget(s), (int64_t)store_used(self) + max_i64(left, 0));
}

/* Pages are made huge well before they are needed. Otherwise others begin to fill one meanwhile,
 * and the kernel has to copy that. The first is left as it is, so that a small cache stays small.
 */
static void make_pages_huge(const shared_store *s, int64_t used)
{
    int64_t end =
        min_i64(used + min_i64(used / 4, MOST_AHEAD), shared_store_budget(s) - HUGE_PAGE + 1);
    for (int64_t last = s->books->last_huge; last + HUGE_PAGE < end; last = s->books->last_huge)
        if (atomic_compare_exchange_strong(&s->books->last_huge, &last, last + HUGE_PAGE))
            segment_make_huge(s->memory, (size_t)(last + HUGE_PAGE));
}

static void prepare_room(const store *self, size_t offset, size_t bytes)
{
    const shared_store *s = (const shared_store *)self;
    s->books->added[s->account.number] += (int64_t)bytes;
    make_pages_huge(s, (int64_t)(offset + bytes));
}

void shared_store_follow(shared_store *s, segment *memory, store_account account)
{
    /* A worker's core dump would commit every page. */
    madvise(memory->data, memory->size, MADV_DONTDUMP);
    store_books *books = books_of(memory);
    size_t capacity = memory->size - sizeof *books;
    *s = (shared_store){
        {memory->data, capacity, prepare_room, find_limit, books->seed}, memory, books, account};
}

void shared_store_enter(shared_store *s, segment *memory, int64_t budget, int64_t allowance)
{
    store_books *books = books_of(memory);
    shared_store_follow(s, memory, (store_account){books->accounts_opened++ % ACCOUNTS, allowance});
    books->added[s->account.number] = 0;
    raise_atomically(&books->budget, min_i64(budget, (int64_t)s->store.size));
}

static void release_memory(void *memory)
{
    segment_release(memory);
}

void shared_store_close(shared_store *s, bool drops_pages)
{
    if (!s->memory)
        return;
    fd_close(&s->memory->fd);
    s->memory->owns_pages = drops_pages;
    if (drops_pages && store_used(&s->store) > QUICK_TO_RELEASE)
        thread_free_later(release_memory, s->memory);
    else
        release_memory(s->memory);
    s->memory = NULL;
}
