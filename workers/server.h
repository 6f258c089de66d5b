/* The fork server's own side: one single-threaded process that forks, reaps and kills workers. */
#ifndef STOKER_WORKERS_SERVER_H
#define STOKER_WORKERS_SERVER_H

#include "base/system/clock.h"
#include "workers/task.h"

enum { MAX_WORKERS = 1024, SPAWNED_SERVER_FD = 3 };

/* After the grace, workers get this long to die of SIGTERM, and as long again of SIGKILL. */
#define SIGNAL_GRACE (50 * MILLISECOND)

/* When no worker has anything left to run, but the kernel will be slow to clear them away, the
 * server shuts down its writing side, and the host need not wait. It may then last this long. */
#define CLEARING_LIMIT (10 * SECOND)

enum {
    SERVER_SETUP = 1, /* to a spawned server: server_setup, then what its body is made from */
    SERVER_READY,     /* from it: nothing, or the stoker_error that it met */
    SERVER_START,     /* to the server: the worker's id; descriptor: its channel */
    SERVER_KILL,      /* to the server: the worker's id */
    SERVER_STOP,      /* to the server: the grace */
    SERVER_NEWS       /* from the server: worker_news */
};

typedef struct server_setup {
    char version[32]; /* STOKER_VERSION */
    int64_t host_pid;
    uint64_t survived_signals;
    int64_t status_interval;
} server_setup;

/* Both expect all signals to be blocked. The first is for a child just forked from the host. */
_Noreturn void server_run(int channel_fd, const server_setup *setup, const worker_body *body);

/* The whole of a spawned server's main. */
typedef stoker_status (*body_maker)(span recipe, worker_body *body, stoker_error *err);
_Noreturn void server_run_spawned(body_maker make_body);

#endif
