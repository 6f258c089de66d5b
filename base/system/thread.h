/* Threads that keep out of the host's way. */
#ifndef STOKER_BASE_SYSTEM_THREAD_H
#define STOKER_BASE_SYSTEM_THREAD_H

#include <pthread.h>

#include "stoker.h"

/* A thread starts with the one that its starter had. It is a session of storage/remote/, or NULL.
 */
extern _Thread_local void *thread_heritage;

/* Starts a named thread with all signals blocked, so that the host's handlers never run on it. */
stoker_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *user,
                           stoker_error *err);

/* Freeing up to so many bytes takes a few milliseconds. */
enum { QUICK_TO_RELEASE = 64 << 20 };

/* Calls `release` on a thread of its own, so that closing need not wait for the kernel; or at once
 * if there can be no thread. */
void thread_free_later(void (*release)(void *), void *user);

#endif
