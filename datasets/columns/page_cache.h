/* Unpacked pages, in memory that a loader's workers share, so that each is unpacked about once
 * however many of them read from it. A page is any run of bytes that follows from its key alone.
 *
 * The cache is a ring, in which the oldest pages give way. There is no lock: a user shows which
 * page it is reading, and others write around that. One that wants a page in the making waits for
 * it, but makes the page itself if the maker dies or takes too long.
 *
 * The ring starts small, and grows when pages are needed again soon after they gave way. */
#ifndef STOKER_DATASETS_COLUMNS_PAGE_CACHE_H
#define STOKER_DATASETS_COLUMNS_PAGE_CACHE_H

#include "base/buffer.h"
#include "base/sizes.h"

#define PAGE_CACHE_AT_FIRST (32 * MIB)
#define PAGE_CACHE_GROWS_TO (2 * GIB) /* or an eighth of the memory, if that is less */
#define PAGE_CACHE_MOST (8 * GIB)     /* for a working set that is announced */

typedef struct page_cache page_cache;

/* Before the workers are forked. It takes addresses, and memory only as pages arrive. `all_bytes`
 * estimates the size of all the pages that there are. */
stoker_status page_cache_new(page_cache **out, int64_t all_bytes, stoker_error *err);
void page_cache_free(page_cache *cache); /* after this process's users; NULL is fine */

/* Before the workers are forked, and while it has no user: it never grows past so many bytes. */
void page_cache_limit(page_cache *cache, int64_t bytes);

/* Makes room for so many bytes of pages to be in use at once. Any process may call it. */
void page_cache_expect(page_cache *cache, int64_t bytes);

typedef struct page_cache_counts {
    int64_t size;       /* of the ring */
    int64_t made_bytes; /* by all users so far */
} page_cache_counts;

page_cache_counts page_cache_count(const page_cache *cache);

/* ---- Users ---- */

/* Holds one page at a time, for one thread of one process. A reader that needs several pages at
 * once has a user for each. */
typedef struct page_user page_user;

/* `worker` may be NULL. With no `cache` it keeps only its last page. NULL when memory runs out. */
page_user *page_user_new(page_cache *cache, const stoker_worker_info *worker);
void page_user_free(page_user *user); /* NULL is fine */

typedef struct page_key {
    int64_t chunk, part;
} page_key;

/* Calls page_room once, and fills what that gives. It may get other pages through other users. */
typedef stoker_status (*page_maker)(void *context, page_user *user, stoker_error *err);

/* Aligned to 64 bytes, and not zeroed. NULL when memory runs out. */
void *page_room(page_user *user, size_t size);

/* Finds the page or has it made. It lasts until this user's next call, which costs next to nothing
 * if the key is the same. A failure of `make` is passed on, and is not remembered. */
stoker_status page_get(page_user *user, page_key key, page_maker make, void *context, span *out,
                       stoker_error *err);

typedef enum page_state { PAGE_MISSING, PAGE_FOUND, PAGE_IN_THE_MAKING } page_state;

/* For a user that has better things to do than to wait. It ends the last page's life too. */
page_state page_look(page_user *user, page_key key);

#endif
