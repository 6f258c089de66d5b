/* What the crew's files share. */
#ifndef STOKER_WORKERS_MEMBERS_H
#define STOKER_WORKERS_MEMBERS_H

#include "ipc/event.h"
#include "workers/crew.h"

typedef enum life { VACANT, STARTING, WORKING, DYING } life;

typedef struct member {
    seat seat;
    life life;
    pid_t pid;
    bool flush_failed;

    uint64_t last_beat;
    bool was_busy;
    int64_t stalled; /* time on one piece of work, added up by the status checks */
    bool timed_out;

    int64_t deaths;
    uint64_t finished_at_death, progress_at_death;
    int64_t suspect_mark; /* what the last worker died on, */
    int suspect_deaths;   /* and how many in a row did */
} member;

struct crew {
    crew_options options;
    crew_listener listener;
    launcher *launcher;
    segment *activity_memory;
    activity_table *activity_table;
    event done;
    int64_t last_check;
    uint64_t progress;
    member members[];
};

/* succession.c. A death or a failed start leaves the seat vacant. It is an error only if a
 * replacement would do no better. */
stoker_status succession_fill_vacancy(crew *c, member *m, stoker_error *err);
stoker_status succession_take_news(crew *c, const worker_news *news, stoker_error *err);

#endif
