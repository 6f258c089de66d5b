/* The double's GPU: one thread that runs the jobs of all streams, each when its turn has come. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "test/cuda/fake.h"

cuda_stream streams;
static job *spare_jobs;
static int64_t gates_opened;

bool is_reached(mark point)
{
    return !point.stream || point.stream->done >= point.count;
}

void wait_for(mark point)
{
    while (!is_reached(point))
        pthread_cond_wait(&progress, &lock);
}

static bool may_start(const job *work)
{
    return is_reached(work->after) && work->gate <= gates_opened &&
           !(work->to_device && machine.copies_held);
}

/* A job takes its time first and has its effect last, which is the worst case for its caller. */
static void complete_first(cuda_stream s)
{
    job *work = s->first;
    if (work->size && work->from)
        memcpy(work->to, work->from, work->size);
    else if (work->size)
        memset(work->to, 0, work->size);
    if (work->finish.rows)
        finish_pixels(&work->finish);
    s->first = work->next;
    s->done++;
    s->busy_until = 0;
    work->next = spare_jobs;
    spare_jobs = work;
    pthread_cond_broadcast(&progress);
}

/* Returns how long there is nothing more to do. */
static int64_t advance_streams(void)
{
    int64_t idle = SECOND;
    for (cuda_stream s = streams; s; s = s->next) {
        if (!s->first || !may_start(s->first))
            continue;
        int64_t now = clock_now();
        if (!s->busy_until)
            s->busy_until = now + s->first->duration;
        idle = min_i64(idle, s->busy_until - now);
        if (now >= s->busy_until)
            complete_first(s);
    }
    return idle;
}

static void *run_streams(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        int64_t idle = advance_streams();
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec until = ns_to_timespec(timespec_to_ns(now) + idle);
        if (idle > 0)
            pthread_cond_timedwait(&progress, &lock, &until);
    }
    return unused;
}

static void start_gpu(void)
{
    pthread_t thread;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, NULL, run_streams, NULL) != 0)
        abort();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_setname_np(thread, "fake-gpu");
    pthread_detach(thread);
}

cuda_stream new_stream(cuda_context context, bool blocking)
{
    if (!streams)
        start_gpu();
    cuda_stream s = allocate_zeroed(sizeof *s);
    *s = (struct CUstream_st){.next = streams, .context = context, .blocking = blocking};
    return streams = s;
}

static void append(cuda_stream s, job work)
{
    job *added = spare_jobs ? spare_jobs : allocate_zeroed(sizeof *added);
    spare_jobs = added->next;
    *added = work;
    *(s->first ? &s->last->next : &s->first) = added;
    s->last = added;
    s->queued++;
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static bool waits_implicitly(cuda_stream s, cuda_stream other)
{
    cuda_stream legacy = s->context->legacy;
    return s->context == other->context &&
           ((s == legacy && other->blocking) || (s->blocking && other == legacy));
}

mark enqueue(cuda_stream s, job work)
{
    if (s->capturing)
        return (mark){0};
    for (cuda_stream other = streams; other; other = other->next)
        if (other->first && waits_implicitly(s, other))
            append(s, (job){.after = {other, other->queued}});
    append(s, work);
    pthread_cond_broadcast(&progress);
    return (mark){s, s->queued};
}

static bool lies_in(const void *address, const void *data, size_t size)
{
    return (uintptr_t)address - (uintptr_t)data < size;
}

bool is_in_use(const void *data, size_t size)
{
    for (cuda_stream s = streams; s; s = s->next)
        for (const job *work = s->first; work; work = work->next)
            if (lies_in(work->to, data, size) || lies_in(work->from, data, size) ||
                lies_in(work->finish.levels, data, size) ||
                lies_in(work->finish.values, data, size))
                return true;
    return false;
}

void hold(void *stream)
{
    cuda_stream s = stream;
    pthread_mutex_lock(&lock);
    if (use_stream(&s) == CUDA_SUCCESS)
        enqueue(s, (job){.gate = gates_opened + 1});
    pthread_mutex_unlock(&lock);
}

void let_go(void)
{
    pthread_mutex_lock(&lock);
    gates_opened++;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
}
