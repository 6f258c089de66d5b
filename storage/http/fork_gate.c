#include "storage/http/fork_gate.h"

#include <pthread.h>
#include <stdbool.h>

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool is_inside;

static void before_fork(void)
{
    if (is_inside)
        pthread_rwlock_unlock(&gate);
    pthread_rwlock_wrlock(&gate);
}

static void in_parent(void)
{
    pthread_rwlock_unlock(&gate);
    if (is_inside)
        pthread_rwlock_rdlock(&gate);
}

static void in_child(void)
{
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    is_inside = false;
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void network_gate_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_rwlock_rdlock(&gate);
    is_inside = true;
}

void network_gate_leave(void)
{
    is_inside = false;
    pthread_rwlock_unlock(&gate);
}
