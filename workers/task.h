/* A ticket as the code that does the work sees it, in a worker or in the caller's own thread. */
#ifndef STOKER_WORKERS_TASK_H
#define STOKER_WORKERS_TASK_H

#include "base/buffer.h"
#include "base/interruption.h"
#include "ipc/segment.h"
#include "workers/protocol.h"

typedef struct task {
    span payload;         /* aligned for any integer */
    int64_t first, count; /* the items of the job that are this task's */
    uint8_t *data;        /* the slot */
    size_t size;
    segment *memory; /* that `data` lies in */
    bool careful;    /* a worker died on it: go in the smallest steps, so that the cause shows */
    buffer *reply;   /* arrives empty; what is put here reaches the job's owner */
    buffer *fds;     /* of int; likewise, and a descriptor put here is given away */
    /* Set by a task that goes on using the slot, and has retained `memory`: none will refill it. */
    bool slot_kept;

    const fatal_work *skips;
    size_t skip_count;
    worker_activity *activity;
    const atomic_bool *stop;
    asker *asker; /* in the caller's own thread; else NULL */
    const atomic_uint_fast64_t *current_generation;
    uint64_t generation;
    size_t size_limit;
    size_t used;    /* set by task_reserve */
    segment *grown; /* likewise; whoever runs the task releases it */
} task;

/* What a worker does. `init` and `exit` are optional. */
typedef struct worker_body {
    void *user;
    stoker_status (*init)(void *user, const stoker_worker_info *info, stoker_error *err);
    /* Returns STOKER_INTERRUPTED when task_begin says to stop. `err` is never NULL. */
    stoker_status (*run)(void *user, task *t, stoker_error *err);
    void (*exit)(void *user, const stoker_worker_info *info);
    const stoker_hooks *fork_hooks; /* or NULL; the fork server uses before_fork and after_fork */
    int64_t unmapping_time;         /* what the files that it maps may add to each exit */
} worker_body;

/* Relaxed: the supervisor only looks for change, or reads after the worker's death. */
static inline void activity_announce(worker_activity *activity, int64_t mark, int64_t sample)
{
    atomic_store_explicit(&activity->mark, mark, memory_order_relaxed);
    atomic_store_explicit(&activity->sample, sample, memory_order_relaxed);
    uint64_t beat = atomic_load_explicit(&activity->beat, memory_order_relaxed);
    atomic_store_explicit(&activity->beat, beat + 1, memory_order_relaxed);
}

/* The first moves `counted` into the worker's counts. The second adds those to a sum. */
void activity_publish(worker_activity *activity, tally *counted);
void activity_add_counts(const worker_activity *activity, tally *sum);

/* Call before each piece of work. `mark` names it, the same on every try, or is NO_MARK if it
 * should not be blamed for a death. False means that the task is no longer wanted. */
static inline bool task_begin(task *t, int64_t mark, int64_t sample)
{
    activity_announce(t->activity, mark, sample);
    return !atomic_load_explicit(t->stop, memory_order_relaxed) &&
           !(t->asker && asker_is_interrupted(t->asker)) &&
           atomic_load_explicit(t->current_generation, memory_order_relaxed) == t->generation;
}

/* How workers died on this piece of work, if it must be skipped; else NULL. */
const char *task_death_cause(const task *t, int64_t mark);

/* Gets memory ready for its first use. Whoever runs the task calls this for a new slot. */
void task_prepare_memory(task *t, const segment *memory, size_t offset, size_t size);

/* Says how many bytes of the slot the task uses, and if need be moves it, with its content, to a
 * larger segment. Only for a task that has its job to itself. */
stoker_status task_reserve(task *t, size_t bytes, stoker_error *err);

#endif
