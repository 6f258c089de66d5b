#include "ipc/fork_gate.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/system/clock.h"

#define NAP (100 * MICROSECOND)
/* A bound is needed, since a fork by the host may have copied a count that nobody will lower. */
#define PATIENCE (500 * MILLISECOND)

static atomic_int inside;
static atomic_int forking_pid; /* a pid, so that a child knows a copied value for stale */

/* Each side writes its own counter before it reads the other's, so one of them sees the other. */
void fork_gate_enter(void)
{
    for (inside++; forking_pid != 0 && forking_pid == getpid(); inside++) {
        inside--;
        poll_for(NULL, 0, NAP);
    }
}

void fork_gate_leave(void)
{
    inside--;
}

pid_t fork_through_gate(void)
{
    forking_pid = getpid();
    for (int64_t deadline = clock_now() + PATIENCE; inside > 0 && clock_now() < deadline;)
        poll_for(NULL, 0, NAP);
    pid_t child = fork();
    forking_pid = 0;
    return child;
}
