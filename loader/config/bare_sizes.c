#include "loader/config/bare_sizes.h"

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text/numbers.h"

#define LEAST_MEANT (64 * KIB)

static void warn_if_bare(const value *v, const stoker_hooks *hooks)
{
    int64_t bytes;
    if (!v || v->type != VALUE_TEXT || !parse_integer(v->text, &bytes) || bytes <= 0 ||
        bytes >= LEAST_MEANT)
        return;
    stoker_error warning;
    stoker_fail(&warning, STOKER_OK,
                "a size with no unit is in bytes, and these hold next to nothing; write %sMiB or "
                "%sGiB, or %sB if you mean it",
                v->text, v->text, v->text);
    value_locate(v, &warning);
    log_message(hooks, STOKER_EVENT_WARNING, "%s", warning.message);
}

static void look_at_dataset(const value *dataset, const stoker_hooks *hooks)
{
    const value *sources = value_get(dataset, "datasets");
    warn_if_bare(value_get(dataset, "shuffle_bytes"), hooks);
    for (size_t i = 0; sources && i < sources->count; i++)
        look_at_dataset(sources->items[i], hooks);
}

void bare_sizes_warn(const value *config, const stoker_hooks *hooks)
{
    static const char *const caches[] = {"seek_cache", "pixel_cache", "disk_cache"};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        warn_if_bare(value_get(config, caches[i]), hooks);
    look_at_dataset(value_get(config, "dataset"), hooks);
}
