/* The engine runs opaque jobs on workers, each into a slot, and hands them back in order. It knows
 * nothing of samples.
 *
 * One thread at a time drives it, though one may submit while another takes. engine_interrupt, and
 * the calls on a job that was taken, are safe on any thread, and those on a job also after
 * engine_close. */
#ifndef STOKER_ENGINE_ENGINE_H
#define STOKER_ENGINE_ENGINE_H

#include "pinmem/pinner.h"
#include "pinmem/placement.h"
#include "workers/crew.h"
#include "workers/task.h"

typedef struct engine engine;
typedef struct job job;

typedef struct engine_options {
    crew_options crew;       /* with no workers, jobs run in engine_take */
    const worker_body *body; /* for that case only */
    pin_options pin;
    int numa;
    size_t slot_size; /* to start with */
    int64_t memory_limit;
    int min_depth, max_depth; /* jobs under way; the cheaper they prove, the more */
    int64_t timeout;          /* for one engine_take, or 0 */
    bool any_order;           /* a job that is over need not wait for older ones */
    size_t attachment_size;   /* room in each job for its owner's use */
    /* Called inside engine_take for each worker that was replaced. */
    void (*restarted)(void *user, stoker_error *why);
    void *user;
    const stoker_hooks *hooks; /* or NULL; engine_take asks their `interrupted` */
} engine_options;

/* Takes the launcher in any case; it is NULL with no workers. It may give PIN_KERNEL_FAILED, and
 * has then started no worker. */
stoker_status engine_open(engine **out, const engine_options *options, launcher *l,
                          stoker_error *err);

/* Ends workers and dispatch. What taken jobs need stays until the last is released. */
void engine_close(engine *e);

/* False in a forked child, where no other call may be made. */
bool engine_is_ours(const engine *e);

enum { ANY_WORKER = -1 };

typedef struct job_request {
    span payload;  /* copied */
    int64_t items; /* at least 1 */
    int64_t grain; /* the fewest items that a worker may be given; `items` keeps the job whole */
    int worker;
    size_t bytes; /* of the slot that it fills, unless its task says otherwise */
} job_request;

/* Whether there is room for another job. */
bool engine_wants_job(const engine *e);
stoker_status engine_submit(engine *e, const job_request *request, stoker_error *err);

/* From now on, jobs get slots of at least this size. The first says whether that can work. */
stoker_status engine_check_slots(const engine *e, size_t slot_size, stoker_error *err);
void engine_resize(engine *e, size_t slot_size, int min_depth, int max_depth);

/* As pinner_set_finishing. No job may be under way. */
void engine_set_finishing(engine *e, const finishing *wanted);

/* Drops all jobs that were not taken. */
void engine_cancel(engine *e);

/* Takes the oldest job once it is over, well or not. Otherwise gives STOKER_AGAIN (unless `wait`),
 * STOKER_INTERRUPTED or an error, and takes nothing. To wait, there must be a job. */
stoker_status engine_take(engine *e, bool wait, job **out, stoker_error *err);

int engine_fd(const engine *e);
void engine_interrupt(engine *e);                        /* safe in a signal handler */
bool engine_consume_interrupt(engine *e);                /* was there one since last asked? */
void engine_set_stream(engine *e, stoker_stream stream); /* as stoker_set_stream */

typedef struct job_result {
    const stoker_error *error; /* of its first item that failed; or NULL */
    span payload;
    span reply;    /* those of its tasks, one after another in any order */
    span fds;      /* of int: descriptors that came with the reply, closed at the release */
    uint8_t *host; /* the slot */
    uint8_t *data; /* where its bytes were delivered: the slot, a staging buffer or the device */
    uint8_t *finished; /* on the device: what `finishing` made of them; or NULL */
    size_t bytes;
    void *attachment;
} job_result;

job_result job_get_result(job *j);
pin_moments job_pin_moments(job *j);

/* Keep the job's memory from reuse until work on `stream` is over: what is queued now, or all that
 * is queued until the release. The second also makes the stream wait for the data. */
stoker_status job_fence(job *j, stoker_stream stream, stoker_error *err);
stoker_status job_share_with_stream(job *j, stoker_stream stream, stoker_error *err);

/* As job_share_with_stream, but the caller waits for the data in the stream's stead. */
stoker_status job_share_with_reader(job *j, pin_reader reader, stoker_error *err);

/* As pinner_unpin, for all slots of the job's engine. */
stoker_status job_unpin_slots(job *j, stoker_error *err);

bool job_is_ours(const job *j); /* as engine_is_ours */

/* The slot is never filled again, and its pages last for as long as any process maps them. */
void job_retire_slot(job *j);

/* Unless `may_wait`, it never waits for the GPU's driver. */
void job_release(job *j, bool may_wait);

typedef struct engine_stats {
    int64_t slots, slot_bytes, restarts, wait_time;
    pin_times pinning;
    tally counted;            /* what the tasks published on their posts */
    int64_t under_way, taken; /* jobs */
} engine_stats;

engine_stats engine_get_stats(engine *e);
int64_t engine_wait_time(const engine *e); /* as there, but cheap enough for every job */
const pin_report *engine_pin_report(const engine *e);
const placement *engine_placement(const engine *e);
pid_t engine_worker_pid(engine *e, int id);

#endif
