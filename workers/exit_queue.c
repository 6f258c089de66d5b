#include "workers/exit_queue.h"

#include <sched.h>
#include <sys/socket.h>

#include "base/system/io.h"

enum { LONGEST_WAIT_SECONDS = 2 };

bool exit_queue_open(exit_queue *q)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    *q = (exit_queue){fd_above_stdio(ends[0]), fd_above_stdio(ends[1])};
    struct timeval limit = {LONGEST_WAIT_SECONDS};
    return q->server_fd >= 0 &&
           setsockopt(q->worker_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0;
}

void exit_queue_wait(const exit_queue *q, int id)
{
    char turn;
    if (send(q->worker_fd, &id, sizeof id, MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        recv(q->worker_fd, &turn, sizeof turn, 0);
}

static int count_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_WORKERS;
}

void exit_queue_serve(exit_queue *q, const pid_t *pids)
{
    for (int id; recv(q->server_fd, &id, sizeof id, MSG_DONTWAIT) == sizeof id;) {
        if (id >= 0 && id < MAX_WORKERS && !q->has_finished[id]) {
            q->has_finished[id] = true;
            q->finished++;
        }
    }
    for (int id = 0; id < MAX_WORKERS; id++) {
        if (q->has_finished[id] && !pids[id]) {
            q->has_finished[id] = false;
            q->finished--;
            q->let_go -= q->let_go > 0;
        }
    }
    for (int most = count_processors(); q->let_go < q->finished && q->let_go < most; q->let_go++)
        send(q->server_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}
