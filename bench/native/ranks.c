/* Runs the ranks of a job on this machine, in step as a collective would keep them, and prints what
 * they took in all. Usage: ranks COUNT EPOCHS CONFIG [KEY=VALUE...] */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stoker.h"

typedef struct job {
    pthread_barrier_t step;
    _Atomic long long samples, misses, cache_bytes;
} job;

static stoker_error err;

static void check(stoker_status status)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static stoker_loader *open_rank(int rank, char **argv)
{
    char number[16];
    snprintf(number, sizeof number, "%d", rank);
    stoker_config *config;
    stoker_loader *loader;
    check(stoker_config_load(&config, argv[3], &err));
    for (char **setting = argv + 4; *setting; setting++) {
        const char *key = strsep(setting, "=");
        check(stoker_config_set(config, key, *setting, &err));
    }
    check(stoker_config_set(config, "world_size", argv[1], &err));
    check(stoker_config_set(config, "rank", number, &err));
    check(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    return loader;
}

static void run_rank(job *j, int rank, char **argv)
{
    stoker_loader *loader = open_rank(rank, argv);
    for (long epochs = strtol(argv[2], NULL, 10); epochs > 0;) {
        stoker_batch *batch;
        stoker_status status = stoker_next(loader, &batch, &err);
        check(status);
        if (status == STOKER_OK)
            stoker_batch_release(batch);
        epochs -= status == STOKER_END;
        pthread_barrier_wait(&j->step);
    }
    const stoker_stats *stats = stoker_get_stats(loader);
    j->samples = stoker_get_info(loader)->samples;
    j->misses += stats->images - stats->pixel_cache_hits;
    j->cache_bytes += stats->pixel_cache_bytes + stats->seek_cache_bytes;
    stoker_close(loader);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    int count = argc > 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    job *j = mmap(NULL, sizeof *j, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (count < 1 || j == MAP_FAILED)
        return 2;
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&j->step, &shared, (unsigned)count);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that a server that outlives its rank is counted too */
    for (int rank = 0; rank < count; rank++) {
        pid_t pid = fork();
        if (pid < 0)
            return 1;
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            run_rank(j, rank, argv);
            return 0;
        }
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return 1;
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    printf("{\"samples\": %lld, \"misses\": %lld, \"cache_bytes\": %lld, \"cpu_seconds\": %.3f}\n",
           j->samples, j->misses, j->cache_bytes,
           seconds_of(used.ru_utime) + seconds_of(used.ru_stime));
    return 0;
}
