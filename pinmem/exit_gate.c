#include "pinmem/exit_gate.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system/clock.h"

/* A call may be waiting for a kernel that never ends, and the process must end all the same. */
#define PATIENCE (2 * SECOND)

static _Atomic pid_t owner;
static atomic_bool closed;
static atomic_int inside;

static void close_gate(void)
{
    if (owner != getpid()) /* a forked child has the count, but not the threads */
        return;
    closed = true;
    for (int64_t deadline = clock_now() + PATIENCE; inside > 0 && clock_now() < deadline;)
        poll_for(NULL, 0, MILLISECOND);
}

void exit_gate_arm(void)
{
    pid_t nobody = 0;
    if (atomic_compare_exchange_strong(&owner, &nobody, getpid()) && atexit(close_gate) != 0)
        owner = 0;
}

bool exit_gate_enter(void)
{
    inside++;
    if (!closed)
        return true;
    inside--;
    return false;
}

void exit_gate_leave(void)
{
    inside--;
}

bool exit_gate_is_closed(void)
{
    return closed;
}
