/* A loader's session with remote stores, made from its settings. */
#ifndef STOKER_LOADER_CONFIG_STORE_ACCESS_H
#define STOKER_LOADER_CONFIG_STORE_ACCESS_H

#include "base/interruption.h"
#include "loader/config/settings.h"
#include "storage/remote/session.h"

typedef struct store_access {
    remote_session *session;
    bool is_borrowed;
    stoker_hooks hooks;
    int64_t retry_for, troubled_since;
    bool has_warned;
} store_access;

/* A loader that measures another's samples has no `dataset`, and borrows the thread's session. */
stoker_status store_access_open(store_access *a, const settings *s, const char *cache_dir,
                                const stoker_hooks *hooks, stoker_error *err);
void store_access_close(store_access *a); /* a zeroed one is fine */

/* For a job of several ranks, which cannot agree on what a branch of the hub stands for. */
void store_access_warn_of_branches(const store_access *a);

/* A wait_watcher for the caller's thread: it asks the `interrupted` hook, and warns once of a store
 * that keeps failing. */
bool store_access_keeps_waiting(void *access, const char *trouble);

static inline remote_scope store_access_enter(store_access *a)
{
    return remote_enter((remote_scope){a->session, store_access_keeps_waiting, a});
}

#endif
