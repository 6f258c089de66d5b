#include "loader/config/store_access.h"

#include "base/log.h"
#include "base/sizes.h"

#define WARNING_DELAY (3 * SECOND)

stoker_status store_access_open(store_access *a, const settings *s, const char *cache_dir,
                                const stoker_hooks *hooks, stoker_error *err)
{
    *a = (store_access){s->dataset ? NULL : remote_current(), .hooks = *hooks,
                        .retry_for = s->retry_for};
    a->is_borrowed = a->session != NULL;
    remote_settings wanted = {cache_dir, s->disk_cache, s->retry_for};
    return a->is_borrowed ? STOKER_OK : remote_session_new(&a->session, wanted, err);
}

void store_access_close(store_access *a)
{
    if (!a->is_borrowed)
        remote_session_free(a->session);
    a->session = NULL;
}

void store_access_warn_of_branches(const store_access *a)
{
    int cursor = 0;
    for (const pinned_commit *c; (c = pins_next_commit(remote_pins(), &cursor));)
        log_message(&a->hooks, STOKER_EVENT_WARNING,
                    "this rank reads %s at the commit %s, and one that opens after a push reads "
                    "another; write @%s into the URL, so that all ranks read the same data",
                    c->branch, c->commit, c->commit);
}

bool store_access_keeps_waiting(void *access, const char *trouble)
{
    store_access *a = access;
    if (!trouble || !a->troubled_since)
        a->troubled_since = trouble ? clock_now() : 0;
    if (trouble && !a->has_warned && clock_now() - a->troubled_since > WARNING_DELAY) {
        a->has_warned = true;
        log_message(&a->hooks, STOKER_EVENT_WARNING, "%s; trying again for up to %s (`retry_for`)",
                    trouble, format_duration(a->retry_for).text);
    }
    return !(a->hooks.interrupted && a->hooks.interrupted(a->hooks.user));
}
