/* Deciding when a worker reads ahead, and what. It starts once fills are seen to sleep in their
 * reads, and goes on for a spell or to the end of that epoch; then it has to be seen again, since
 * the hints cost more than a cheap sample does. A zeroed one is ready. */
#ifndef STOKER_LOADER_FILL_LOOKAHEAD_H
#define STOKER_LOADER_FILL_LOOKAHEAD_H

#include "loader/fill/read_ahead.h"
#include "loader/order/plan.h"
#include "workers/task.h"

typedef struct lookahead {
    read_ahead *readers;
    int64_t epoch;
    bool watching;  /* the last task's reads were long, so see whether the next one sleeps */
    int64_t sleeps; /* the thread's, before that task */
    int slow_tasks; /* in this epoch, since the last spell */
    int64_t spell, spell_end;
    bool caught_up; /* the batches up to the plan's distance have been asked for */
} lookahead;

/* Around each task of a map dataset that has read_ahead. `counted` is that task's alone. */
void lookahead_before(lookahead *l, const stoker_dataset *d, const stoker_worker_info *worker,
                      const task *t);
void lookahead_after(lookahead *l, const tally *counted);
void lookahead_stop(lookahead *l);

#endif
