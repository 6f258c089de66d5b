#include "loader/fill/read_ahead.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/limits.h"
#include "base/system/thread.h"

enum { QUEUE_LENGTH = 8192 };

/* Quicker calls than this are not worth waking another thread for. */
#define SLOW_CALL (50 * MICROSECOND)

struct read_ahead {
    const stoker_dataset *dataset;
    pthread_t threads[MAX_READ_AHEAD_THREADS];
    int thread_count;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t wake;
    bool stopping;
    int64_t call_time; /* a moving average */
    int64_t added, taken;
    int64_t queue[QUEUE_LENGTH];
};

static void *serve(void *user)
{
    read_ahead *r = user;
    pthread_mutex_lock(&r->lock);
    while (!r->stopping) {
        if (r->taken == r->added) {
            pthread_cond_wait(&r->wake, &r->lock);
            continue;
        }
        int64_t index = r->queue[r->taken++ % QUEUE_LENGTH];
        if (r->taken < r->added && r->call_time >= SLOW_CALL)
            pthread_cond_signal(&r->wake);
        pthread_mutex_unlock(&r->lock);
        int64_t start = clock_now();
        r->dataset->read_ahead(r->dataset->user, index);
        int64_t took = clock_now() - start;
        pthread_mutex_lock(&r->lock);
        r->call_time += (took - r->call_time) / 8;
    }
    pthread_mutex_unlock(&r->lock);
    return NULL;
}

read_ahead *read_ahead_start(const stoker_dataset *dataset, int threads)
{
    read_ahead *r = calloc(1, sizeof *r);
    if (!r)
        return NULL;
    r->dataset = dataset;
    r->call_time = SLOW_CALL;
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->wake, NULL);
    /* Each may hold a descriptor, and must leave some for the samples themselves. */
    while (r->thread_count < min_i64(threads, limits_spare_descriptors()) &&
           thread_start(&r->threads[r->thread_count], "stoker-read", serve, r, NULL) == STOKER_OK)
        r->thread_count++;
    return r;
}

void read_ahead_request(read_ahead *r, const int64_t *indices, int64_t count)
{
    pthread_mutex_lock(&r->lock);
    for (int64_t i = 0; i < count && r->added - r->taken < QUEUE_LENGTH; i++)
        r->queue[r->added++ % QUEUE_LENGTH] = indices[i];
    pthread_cond_signal(&r->wake);
    pthread_mutex_unlock(&r->lock);
}

void read_ahead_stop(read_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->stopping = true;
    pthread_cond_broadcast(&ahead->wake);
    pthread_mutex_unlock(&ahead->lock);
    for (int i = 0; i < ahead->thread_count; i++)
        pthread_join(ahead->threads[i], NULL);
    pthread_cond_destroy(&ahead->wake);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}
