/* Monotonic time in nanoseconds, and sleeping on descriptors. */
#ifndef STOKER_BASE_SYSTEM_CLOCK_H
#define STOKER_BASE_SYSTEM_CLOCK_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND ((int64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline int64_t timespec_to_ns(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec ns_to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_to_ns(now);
}

/* Sleeps until a descriptor is ready, a signal arrives or `timeout` passes; callers loop. With no
 * descriptors it is a plain sleep. Returns how many are ready, and leaves no stale `revents`. */
static inline int poll_for(struct pollfd *fds, size_t count, int64_t timeout)
{
    struct timespec limit = ns_to_timespec(timeout > 0 ? timeout : 0);
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    int ready = ppoll(fds, count, &limit, NULL);
    return ready < 0 ? 0 : ready;
}

/* The clock runs on while a job is suspended (Ctrl-Z). So a timeout adds up short waits, and counts
 * each for no more than was asked. */
static inline int64_t clock_waited(int64_t since, int64_t now, int64_t asked)
{
    return now - since < asked ? now - since : asked;
}

#endif
