/* What the engine's files share. */
#ifndef STOKER_ENGINE_INTERNAL_H
#define STOKER_ENGINE_INTERNAL_H

#include <pthread.h>

#include "engine/engine.h"
#include "engine/helm.h"
#include "engine/pace.h"
#include "engine/pool.h"
#include "ipc/event.h"

enum { POLL_WORK, POLL_PINNER, POLL_CREW }; /* the entries of `poll_set` */

struct job {
    engine *engine;
    job *next;
    buffer payload, reply, fds;
    int64_t items, grain;
    int worker;
    size_t bytes;
    slot *slot;      /* from its first ticket on */
    int64_t dealt;   /* items given out */
    int tickets_out; /* not yet finished */
    bool filled;     /* no worker will touch it again */
    bool cancelled;  /* in no list: its last ticket recycles it */
    bool retires_slot;
    int64_t error_item; /* the first of the ticket that `error` came from, or -1 */
    stoker_error error;
    alignas(max_align_t) uint8_t attachment[];
};

struct engine {
    engine_options options;
    pid_t pid;
    pin_report pin_report;
    placement placement;
    event news;         /* set when engine_take has something to return */
    event interruption; /* these two go together */
    atomic_bool interrupted;

    /* The driving thread's own. */
    int under_way; /* jobs submitted and not taken; changed only with the lock */
    int depth;
    bool has_stream;
    stoker_stream stream;
    int64_t wait_time;
    asker asker;

    /* With workers. */
    crew *crew;
    pthread_t dispatcher;
    bool has_dispatcher;
    event work;              /* wakes the dispatcher */
    struct pollfd *poll_set; /* belongs to whoever has the helm */

    /* Without. */
    stoker_worker_info own_info;
    tally own_counts;
    bool body_started;

    pthread_mutex_t lock; /* for all below, the crew, and the jobs that were not taken */
    pool pool;
    pace pace;
    helm helm;
    job *first, *last; /* under way, oldest first */
    job *undealt;      /* the first of them with items to give out */
    int64_t undealt_items;
    job *spare_jobs;
    ticket *spare_tickets;
    int64_t taken;
    bool news_set, work_set; /* the event is set, or about to be */
    bool starved;            /* the dispatcher found no free slot */
    bool closed, workers_gone;
    job *released_late;     /* since `closed` */
    buffer restart_reports; /* of stoker_error, for the driving thread */
    int64_t restarts;
    stoker_error failure; /* final, unless its status is STOKER_OK */
};

/* All of these need the lock. */

/* jobs.c */
job *job_new(engine *e, const job_request *request);
void job_recycle(engine *e, job *j);
void job_fail(job *j, int64_t item, const stoker_error *error);
/* Takes in what one task left behind. */
void job_absorb(engine *e, job *j, int64_t first_item, const outcome *o);
/* After its last task: passes it on to the pin thread. */
void job_mark_filled(engine *e, job *j);
/* The job that can be taken now, or NULL. */
job *engine_ready_job(const engine *e);
bool engine_has_news(const engine *e);
void engine_free_spares(engine *e);

/* deal.c */
void deal_tickets(engine *e);
/* Whether that would be worth doing now. */
bool deal_is_due(const engine *e, bool urgent);

/* dispatcher.c. The first two are what comes before and after a poll of `poll_set`. */
void dispatcher_prepare(engine *e);
void dispatcher_attend(engine *e);
/* Sees to it that what is due gets dealt. If true, the caller must set `work` for that. */
bool dispatcher_needs_waking(engine *e, bool urgent);
void dispatcher_retire_segment(void *user, uint64_t segment_id);

/* in_process.c: fills the oldest job if it has a slot, and unlocks meanwhile. */
stoker_status in_process_fill(engine *e, stoker_error *err);

/* And these must be called without it. */
stoker_status dispatcher_start(engine *e, launcher **l, stoker_error *err);
void dispatcher_stop(engine *e);
void in_process_stop(engine *e);

#endif
