#include "loader/schema/cache_sizes.h"

#include <sys/resource.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/limits.h"
#include "loader/config/ranks.h"

/* Under `ulimit -v`, even the untouched pages of a cache take room that slots may need later. */
static bool address_space_is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

stoker_status image_caches_open_as_set(image_caches **out, const settings *s, stoker_error *err)
{
    ranks r;
    TRY(ranks_resolve(&r, s, &(stoker_hooks){0}, err));
    limits machine = limits_read("");
    int64_t free_bytes = limits_free_bytes(&machine), pixels = max_i64(s->pixel_cache, 0);
    if (pixels > free_bytes) {
        stoker_fail(err, STOKER_ERROR_MEMORY, "this is more than the free memory, which is %s",
                    format_bytes(free_bytes).text);
        value_locate(settings_node(s, "pixel_cache"), err);
        return STOKER_ERROR_MEMORY;
    }
    if (s->seek_cache != SETTING_AUTO)
        return image_caches_open(out, max_i64(s->seek_cache, 0), pixels, err);
    /* What nobody asked for must not make opening fail. */
    int64_t share = (free_bytes - pixels) / 8 / r.local_size;
    if (!address_space_is_limited() && image_caches_open(out, share, pixels, err) == STOKER_OK)
        return STOKER_OK;
    return image_caches_open(out, 0, pixels, err);
}
