#include "base/system/thread.h"

#include <signal.h>
#include <stdlib.h>

#include "base/error.h"

_Thread_local void *thread_heritage;

typedef struct beginning {
    void *(*run)(void *);
    void *user, *heritage;
} beginning;

static void *begin(void *user)
{
    beginning b = *(beginning *)user;
    free(user);
    thread_heritage = b.heritage;
    return b.run(b.user);
}

stoker_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *user,
                           stoker_error *err)
{
    beginning *b = malloc(sizeof *b);
    if (!b)
        return FAIL_MEMORY(err);
    *b = (beginning){run, user, thread_heritage};
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(thread, NULL, begin, b);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) {
        free(b);
        errno = failure;
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot start the %s thread", name);
    }
    pthread_setname_np(*thread, name);
    return STOKER_OK;
}

typedef struct chore {
    void (*release)(void *);
    void *user;
} chore;

static void *do_chore(void *user)
{
    chore c = *(chore *)user;
    free(user);
    c.release(c.user);
    return NULL;
}

void thread_free_later(void (*release)(void *), void *user)
{
    pthread_t thread;
    chore *c = malloc(sizeof *c);
    if (c)
        *c = (chore){release, user};
    if (c && thread_start(&thread, "stoker-free", do_chore, c, NULL) == STOKER_OK) {
        pthread_detach(thread);
        return;
    }
    free(c);
    release(user);
}
