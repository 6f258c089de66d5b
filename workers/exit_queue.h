/* Lets workers that have finished exit a few at a time.
 *
 * With many files mapped, an exit keeps the kernel busy for long. All at once, they would take the
 * processors from the host, and from the workers that still have their hooks to run. */
#ifndef STOKER_WORKERS_EXIT_QUEUE_H
#define STOKER_WORKERS_EXIT_QUEUE_H

#include <sys/types.h>

#include "workers/server.h"

typedef struct exit_queue {
    int server_fd, worker_fd; /* all workers share the second */
    bool has_finished[MAX_WORKERS];
    int finished; /* and not yet reaped */
    int let_go;   /* of those */
} exit_queue;

bool exit_queue_open(exit_queue *q);

/* In a worker that has nothing left to do. Returns at its turn, or after a few seconds. */
void exit_queue_wait(const exit_queue *q, int id);

/* In the server, when `server_fd` is readable or a worker was reaped, whose pid is then 0. */
void exit_queue_serve(exit_queue *q, const pid_t *pids);

#endif
