/* The shared memory behind the caches. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/thread.h"
#include "ipc/segment.h"
#include "transforms/image/cache/caches.h"

typedef struct shared_store {
    store store;
    segment *memory; /* NULL if the cache is off */
} shared_store;

typedef struct shared_caches {
    image_caches caches;
    shared_store seek_tables, pixels;
    pid_t opener;
} shared_caches;

/* The first page is left as it is, so that a small cache stays small. */
static void make_pages_huge(const store *self, size_t offset, size_t bytes)
{
    const segment *memory = ((const shared_store *)self)->memory;
    size_t page = round_up(offset, HUGE_PAGE);
    while (page < offset + bytes && segment_make_huge(memory, page))
        page += HUGE_PAGE;
}

static const store *begin_store(shared_store *s, size_t bytes)
{
    /* A worker's core dump would commit every page. */
    madvise(s->memory->data, s->memory->size, MADV_DONTDUMP);
    s->store = (store){s->memory->data, bytes, make_pages_huge};
    return &s->store;
}

static stoker_status open_store(shared_store *s, const char *key, int64_t bytes, const store **out,
                                stoker_error *err)
{
    if (bytes == 0)
        return STOKER_OK;
    stoker_status status = segment_create(&s->memory, key, (size_t)bytes, err);
    if (status != STOKER_OK) {
        error_prefix(err, "%s", key);
        return status;
    }
    *out = begin_store(s, (size_t)bytes);
    return STOKER_OK;
}

stoker_status image_caches_open(image_caches **out, int64_t seek_bytes, int64_t pixel_bytes,
                                stoker_error *err)
{
    *out = NULL;
    if (seek_bytes == 0 && pixel_bytes == 0)
        return STOKER_OK;
    shared_caches *all = calloc(1, sizeof *all);
    if (!all)
        return FAIL_MEMORY(err);
    image_caches *caches = &all->caches;
    caches->seed = derive_seed((uint64_t)clock_now(), (uintptr_t)all);
    all->opener = getpid();
    stoker_status status =
        open_store(&all->seek_tables, "seek_cache", seek_bytes, &caches->seek_tables, err);
    if (status == STOKER_OK)
        status = open_store(&all->pixels, "pixel_cache", pixel_bytes, &caches->pixels, err);
    if (status == STOKER_OK)
        *out = caches;
    else
        image_caches_close(caches);
    return status;
}

static int file_of(const shared_store *s)
{
    return s->memory ? s->memory->fd : -1;
}

cache_files image_caches_files(const image_caches *caches)
{
    const shared_caches *all = (const shared_caches *)caches;
    return (cache_files){file_of(&all->seek_tables), file_of(&all->pixels)};
}

void image_caches_close_files(image_caches *caches)
{
    shared_caches *all = (shared_caches *)caches;
    if (all && all->seek_tables.memory)
        fd_close(&all->seek_tables.memory->fd);
    if (all && all->pixels.memory)
        fd_close(&all->pixels.memory->fd);
}

static stoker_status join_store(shared_store *s, int *fd, const store **out, stoker_error *err)
{
    int taken = *fd;
    *fd = -1;
    if (taken < 0)
        return STOKER_OK;
    TRY(segment_adopt(&s->memory, taken, err));
    fd_close(&s->memory->fd);
    *out = begin_store(s, s->memory->size);
    return STOKER_OK;
}

stoker_status image_caches_join(image_caches **out, cache_files files, uint64_t seed,
                                stoker_error *err)
{
    shared_caches *all = calloc(1, sizeof *all);
    image_caches *caches = (image_caches *)all;
    stoker_status status =
        all ? join_store(&all->seek_tables, &files.seek_tables, &caches->seek_tables, err)
            : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = join_store(&all->pixels, &files.pixels, &caches->pixels, err);
    fd_close(&files.seek_tables);
    fd_close(&files.pixels);
    if (status == STOKER_OK)
        caches->seed = seed;
    else
        image_caches_close(caches);
    *out = status == STOKER_OK ? caches : NULL;
    return status;
}

static void release_memory(void *memory)
{
    segment_release(memory);
}

static void close_store(shared_store *s, bool is_opener)
{
    if (!s->memory)
        return;
    s->memory->owns_pages = is_opener;
    if (is_opener && store_used(&s->store) > QUICK_TO_RELEASE)
        thread_free_later(release_memory, s->memory);
    else
        release_memory(s->memory);
}

void image_caches_close(image_caches *caches)
{
    shared_caches *all = (shared_caches *)caches;
    if (!all)
        return;
    close_store(&all->seek_tables, all->opener == getpid());
    close_store(&all->pixels, all->opener == getpid());
    free(all);
}
