/* Where a loader's time and memory go. */
#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/loader.h"

static double cpu_seconds_of(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (double)timespec_to_ns(used) / SECOND;
}

static void take_in_tally(stoker_stats *stats, const int64_t *counts)
{
    /* A worker may be half way through publishing them. */
    int64_t decode = counts[TALLY_DECODE_TIME], steps = max_i64(counts[TALLY_STEPS_TIME], decode);
    int64_t work = max_i64(counts[TALLY_FILL_TIME], steps);
    stats->work_seconds = (double)work / SECOND;
    stats->read_seconds = (double)(work - steps) / SECOND;
    stats->decode_seconds = (double)decode / SECOND;
    stats->transform_seconds = (double)(steps - decode) / SECOND;
    stats->images = counts[TALLY_IMAGES];
    stats->seek_cache_hits = counts[TALLY_SEEK_HITS];
    stats->pixel_cache_hits = counts[TALLY_PIXEL_HITS];
    stats->seek_cache_bytes = counts[TALLY_SEEK_BYTES];
    stats->pixel_cache_bytes = counts[TALLY_PIXEL_BYTES];
    stats->requests = counts[TALLY_REQUESTS];
    stats->retries = counts[TALLY_RETRIES];
    stats->fetched_bytes = counts[TALLY_FETCHED_BYTES];
    stats->remote_reads = counts[TALLY_REMOTE_READS];
    stats->disk_cache_hits = counts[TALLY_REMOTE_HITS];
    stats->network_seconds = (double)min_i64(counts[TALLY_NETWORK_TIME], work - steps) / SECOND;
}

const stoker_stats *stoker_get_stats(stoker_loader *loader)
{
    stoker_stats *stats = &loader->stats;
    if (!engine_is_ours(loader->engine))
        return stats;
    engine_stats counts = engine_get_stats(loader->engine);
    stats->epoch = loader->feed->epoch;
    stats->step = loader->feed->step;
    stats->restarts = counts.restarts;
    stats->slots = counts.slots;
    stats->slot_bytes = counts.slot_bytes;
    stats->wait_seconds = (double)counts.wait_time / SECOND;
    stats->pin_seconds = (double)counts.pinning.pin / SECOND;
    stats->copy_seconds = (double)counts.pinning.copy / SECOND;
    remote_session_add_counts(loader->setup.access.session, &counts.counted);
    take_in_tally(stats, counts.counted.counts);
    loader->reporter.reducible = counts.counted.counts[TALLY_REDUCIBLE_TIME];
    stats->worker_cpu_seconds = 0;
    for (int id = 0; id < loader->info.workers; id++)
        stats->worker_cpu_seconds += cpu_seconds_of(stoker_worker_pid(loader, id));
    return stats;
}
