/* A session is one loader's dealings with remote stores: its settings, its counts, and in each
 * process its connections, its thread and the bytes that it has fetched ahead. Nothing is started
 * until a URL is used, and a forked child starts its own.
 *
 * Calls on objects use the session that their thread has entered, which thread_start hands down. A
 * thread that has entered none gets one that keeps no cache and does not retry. */
#ifndef STOKER_STORAGE_REMOTE_SESSION_H
#define STOKER_STORAGE_REMOTE_SESSION_H

#include "base/buffer.h"
#include "base/tally.h"
#include "storage/remote/pins.h"

enum { DISK_CACHE_AUTO = -1, DISK_CACHE_OFF = -2 };

typedef struct remote_settings {
    const char *cache_dir; /* copied; NULL keeps nothing on disk */
    int64_t disk_cache;    /* bytes, or one of the two above */
    int64_t retry_for;
} remote_settings;

typedef struct remote_session remote_session;

stoker_status remote_session_new(remote_session **out, remote_settings settings, stoker_error *err);
void remote_session_free(remote_session *s); /* NULL is fine; no other thread may be using it */

/* Ends its thread and its connections, as before a fork, until they are next needed. Open objects
 * stay good. No other thread may be using it. NULL is the thread's session. */
void remote_session_rest(remote_session *s);

/* Rests it, and appends what the path's service has learnt of its endpoint and its user. False when
 * memory runs out. */
bool remote_session_describe(remote_session *s, const char *path, buffer *out);

/* Is asked every 20 ms of a wait, on the thread that entered. `trouble` is NULL unless requests are
 * being retried, and then is their last error. False ends the wait with STOKER_INTERRUPTED, and
 * those of the threads that this one has started too. */
typedef bool (*wait_watcher)(void *user, const char *trouble);

typedef struct remote_scope {
    remote_session *session;
    wait_watcher keeps_waiting; /* or NULL */
    void *user;
} remote_scope;

/* Returns the scope that the thread had, to be entered again afterwards. */
remote_scope remote_enter(remote_scope scope);

/* ---- For the thread's session ---- */

remote_session *remote_current(void); /* NULL if it has entered none */

pins *remote_pins(void);

/* Ends all waits, now and until the next remote_enter: for one who gives up on its helpers. */
void remote_interrupt(void);
bool remote_was_interrupted(void); /* since the last remote_enter */

/* Drops the hints whose requests have not been sent, as after a seek. */
void remote_forget_hints(void);

/* Whether bytes that this process fetches reach the others, through the disk cache. If not, a hint
 * helps only the process that gives it. TALLY_CACHE_REFUSALS grows if that ends in mid-run. */
bool remote_shares_fetches(void);

/* Whether what was just fetched will most likely be on the disk for a good while yet, so that a
 * reader need keep no copy. The answer may change. */
bool remote_keeps_fetches(void);

/* ---- Counts ---- */

/* Both add this process's counts to `sum`. The first also sets them back to zero. */
void remote_session_take_counts(remote_session *s, tally *sum);
void remote_session_add_counts(const remote_session *s, tally *sum);

#endif
