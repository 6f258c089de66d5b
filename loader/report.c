/* A stretch of a loader's life in figures. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "loader/feed/budget.h"
#include "loader/loader.h"
#include "loader/verdict.h"
#include "transforms/image/cache/memory.h"

void stoker_begin_report(stoker_loader *loader)
{
    reporter *r = &loader->reporter;
    r->before = *stoker_get_stats(loader);
    r->reducible_before = r->reducible;
    r->start = clock_now();
    memset(&r->waits, 0, sizeof r->waits);
}

static double share(double part, double whole)
{
    return whole > 0 ? fmin(part / whole, 1) : 0;
}

/* Its share of the anonymous pages, so that what it has only inherited counts little. */
static int64_t own_memory_of(int pid)
{
    static const char key[] = "Pss_Anon:";
    char path[64];
    buffer text = {0};
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", pid);
    const char *line =
        file_read_all(path, MIB, &text, NULL) == STOKER_OK ? strstr((char *)text.data, key) : NULL;
    int64_t bytes = line ? strtoll(line + strlen(key), NULL, 10) * KIB : 0;
    buffer_free(&text);
    return bytes;
}

static int64_t memory_of(stoker_loader *l, const stoker_stats *now)
{
    int64_t bytes = now->slot_bytes + now->seek_cache_bytes + now->pixel_cache_bytes;
    for (int id = 0; id < l->info.workers; id++)
        bytes += own_memory_of(stoker_worker_pid(l, id));
    return bytes;
}

#define SINCE(member) fmax((double)(now->member - r->before.member), 0)

const stoker_report *stoker_get_report(stoker_loader *loader)
{
    reporter *r = &loader->reporter;
    const stoker_stats *now = stoker_get_stats(loader);
    const settings *s = &loader->setup.settings;
    int workers = loader->info.workers;
    double seconds = (double)max_i64(clock_now() - r->start, 1) / SECOND;
    double cpu_seconds = workers > 0 ? SINCE(worker_cpu_seconds) : SINCE(work_seconds);
    r->report =
        (stoker_report){.seconds = seconds,
                        .samples_per_s = SINCE(samples) / seconds,
                        .batches_per_s = SINCE(batches) / seconds,
                        .tokens_per_s = (SINCE(sequence_cells) - SINCE(padding_cells)) / seconds,
                        .read_seconds = SINCE(read_seconds),
                        .decode_seconds = SINCE(decode_seconds),
                        .transform_seconds = SINCE(transform_seconds),
                        .idle_seconds = fmax(workers * seconds - SINCE(work_seconds), 0),
                        .pin_seconds = SINCE(pin_seconds),
                        .copy_seconds = SINCE(copy_seconds),
                        .wait_seconds = SINCE(wait_seconds),
                        .wait_p50_seconds = histogram_quantile(&r->waits, 0.5) / SECOND,
                        .wait_p99_seconds = histogram_quantile(&r->waits, 0.99) / SECOND,
                        .worker_cpu_s_per_sample = cpu_seconds / fmax(SINCE(samples), 1),
                        .memory_bytes = memory_of(loader, now),
                        .seek_cache_share = share(SINCE(seek_cache_hits), SINCE(images)),
                        .pixel_cache_share = share(SINCE(pixel_cache_hits), SINCE(images)),
                        .padding_share = share(SINCE(padding_cells), SINCE(sequence_cells)),
                        .verdict = r->verdict,
                        .requests_per_s = SINCE(requests) / seconds,
                        .fetched_bytes_per_s = SINCE(fetched_bytes) / seconds,
                        .disk_cache_share = share(SINCE(disk_cache_hits), SINCE(remote_reads)),
                        .network_seconds = SINCE(network_seconds)};
    limits machine = limits_read("");
    const image_caches *caches = loader->setup.caches;
    circumstances c = {.workers = workers,
                       .lanes = loader->info.lanes,
                       .cpus = budget_cpus(&loader->feed->ranks, &machine),
                       .staging = loader->info.pin == STOKER_PIN_STAGING,
                       .decodes_images = SINCE(images) > 0,
                       .has_pixel_cache = s->pixel_cache > 0,
                       .has_seek_cache = s->seek_cache == SETTING_AUTO || s->seek_cache > 0,
                       .found_pixels_full =
                           caches && image_caches_outcome(caches)->found_pixels_full,
                       .reads_ahead = s->read_ahead,
                       .retry_share = share(SINCE(retries), SINCE(requests)),
                       .cpu_seconds = cpu_seconds,
                       .reducible_seconds = (double)(r->reducible - r->reducible_before) / SECOND};
    verdict_write(&r->report, &c, r->verdict, sizeof r->verdict);
    return &r->report;
}
