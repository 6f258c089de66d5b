#include "base/system/fork_count.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_uint count;
static bool watching;

static void note_fork(void)
{
    count++;
}

/* Both before and after, since another thread may read the count while the fork is under way. */
static void watch(void)
{
    watching = pthread_atfork(note_fork, note_fork, NULL) == 0;
}

unsigned fork_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
    return watching ? count : ++count;
}
