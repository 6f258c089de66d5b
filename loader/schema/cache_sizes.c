#include "loader/schema/cache_sizes.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/limits.h"
#include "loader/config/ranks.h"
#include "loader/schema/setup.h"

#define MOST_AUTOMATIC_DISK (16 * GIB)

/* Under `ulimit -v`, even the untouched pages of a cache take room that slots may need later. */
static bool address_space_is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static int64_t read_free_bytes(void)
{
    limits machine = limits_read("");
    return limits_free_bytes(&machine);
}

/* A large cache that has just been closed, here or in another process, takes seconds to free. */
static int64_t wait_while_memory_comes_free(int64_t free_bytes)
{
    enum { STEP = 250 * MILLISECOND, MOST_STEPS = 240, LEAST_RISE = 16 * MIB };
    for (int step = 0; step < MOST_STEPS; step++) {
        int64_t before = free_bytes;
        poll_for(NULL, 0, STEP);
        if ((free_bytes = read_free_bytes()) < before + LEAST_RISE)
            break;
    }
    return free_bytes;
}

static stoker_status fail_too_large(const settings *s, int64_t free_bytes, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_MEMORY, "this is more than the free memory, which is %s",
                format_bytes(free_bytes).text);
    value_locate(settings_node(s, "pixel_cache"), err);
    return STOKER_ERROR_MEMORY;
}

static stoker_status open_sized(image_caches **out, const settings *s, cache_wishes *w,
                                stoker_error *err)
{
    ranks r;
    TRY(ranks_resolve(&r, s, &(stoker_hooks){0}, err));
    int64_t free_bytes = read_free_bytes(), pixels = max_i64(s->pixel_cache, 0);
    w->pixels = (cache_size){pixels, pixels};
    if (pixels > free_bytes) /* what others have filled of it is not needed again */
        pixels = image_caches_pixel_room(w);
    if (pixels > free_bytes)
        free_bytes = wait_while_memory_comes_free(free_bytes);
    if (pixels > free_bytes)
        return fail_too_large(s, free_bytes, err);
    if (s->seek_cache != SETTING_AUTO) {
        w->disk_bytes = max_i64(s->seek_cache, 0);
        w->seek_tables = (cache_size){w->disk_bytes, w->disk_bytes};
        return image_caches_open(out, w, err);
    }
    /* Each rank adds only its share, so the sum holds even where they cannot reach each other. */
    int64_t budget = (free_bytes - pixels) / 8;
    w->seek_tables = (cache_size){budget, budget / r.local_size};
    w->disk_bytes = min_i64(budget, MOST_AUTOMATIC_DISK);
    /* What nobody asked for must not make opening fail. */
    if (!address_space_is_limited() && image_caches_open(out, w, err) == STOKER_OK)
        return STOKER_OK;
    w->seek_tables = (cache_size){0};
    return image_caches_open(out, w, err);
}

stoker_status image_caches_open_as_set(image_caches **out, const settings *s, uint64_t outlook,
                                       stoker_error *err)
{
    cache_wishes w = {.outlook = outlook};
    if (s->cache_scope == CACHE_SCOPE_LOADER)
        return open_sized(out, s, &w, err);
    char *folder;
    TRY(setup_find_cache_dir(s, &folder, err));
    w.uses_disk = folder != NULL;
    if (!folder) /* then those share who would have had the same one by default */
        TRY(setup_find_cache_dir(&(settings){0}, &folder, err));
    w.cache_dir = folder ? folder : "";
    stoker_status status = open_sized(out, s, &w, err);
    free(folder);
    return status;
}
