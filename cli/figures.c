#include "cli/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double of_the_time(const figures *f, double seconds)
{
    return fmin(seconds / f->report.seconds, 1);
}

static double of_the_workers_time(const figures *f, double seconds)
{
    const stoker_report *r = &f->report;
    double work = r->read_seconds + r->decode_seconds + r->transform_seconds;
    return seconds / fmax(work, fmax(f->workers, 1) * r->seconds);
}

static double mebibytes(int64_t bytes)
{
    return (double)bytes / (1 << 20);
}

void keep_sources(figures *f, stoker_loader *loader)
{
    int count;
    const stoker_source_stats *sources = stoker_get_source_stats(loader, &count);
    size_t size = count * sizeof *sources;
    for (int k = 0; k < count; k++)
        size += strlen(sources[k].name) + 1;
    if (count == 0 || !(f->sources = malloc(size)))
        return;
    char *names = (char *)(f->sources + count);
    for (; f->source_count < count; f->source_count++) {
        stoker_source_stats *kept = &f->sources[f->source_count];
        *kept = sources[f->source_count];
        const char *name = kept->name;
        kept->name = names;
        names = stpcpy(names, name) + 1;
    }
}

/* A source's name holds no control character. */
static void print_sources_as_json(const figures *f)
{
    printf("\"sources\": {");
    for (const stoker_source_stats *s = f->sources; s < f->sources + f->source_count; s++) {
        printf("%s\"", s > f->sources ? ", " : "");
        for (const char *c = s->name; *c; c++)
            printf("%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        printf("\": {\"samples\": %" PRId64 ", \"tokens\": %" PRId64 ", \"passes\": %.7g}",
               s->samples, s->tokens, s->passes);
    }
    printf("}, ");
}

void print_figures_as_json(const figures *f)
{
    const stoker_report *r = &f->report;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"samples_per_s", r->samples_per_s},
        {"batches_per_s", r->batches_per_s},
        {"bytes_per_s", f->bytes_per_s},
        {"tokens_per_s", r->tokens_per_s},
        {"cpu_s_per_sample", f->cpu_s_per_sample},
        {"open_ms", f->open_ms},
        {"first_batch_ms", f->first_batch_ms},
        {"close_ms", f->close_ms},
        {"seconds", r->seconds},
        {"workers", f->workers},
        {"prefetch", f->prefetch},
        {"read_share", of_the_workers_time(f, r->read_seconds)},
        {"decode_share", of_the_workers_time(f, r->decode_seconds)},
        {"transform_share", of_the_workers_time(f, r->transform_seconds)},
        {"idle_share", of_the_workers_time(f, r->idle_seconds)},
        {"pin_share", of_the_time(f, r->pin_seconds)},
        {"copy_share", of_the_time(f, r->copy_seconds)},
        {"wait_share", of_the_time(f, r->wait_seconds)},
        {"wait_p50_ms", r->wait_p50_seconds * 1e3},
        {"wait_p99_ms", r->wait_p99_seconds * 1e3},
        {"seek_cache_share", r->seek_cache_share},
        {"pixel_cache_share", r->pixel_cache_share},
        {"padding_share", r->padding_share},
        {"memory_bytes", (double)r->memory_bytes},
        {"slots", (double)f->stats.slots},
        {"slot_bytes", (double)f->stats.slot_bytes},
        {"seek_cache_bytes", (double)f->stats.seek_cache_bytes},
        {"pixel_cache_bytes", (double)f->stats.pixel_cache_bytes},
        {"requests", (double)f->stats.requests},
        {"retries", (double)f->stats.retries},
        {"fetched_bytes", (double)f->stats.fetched_bytes},
        {"requests_per_s", r->requests_per_s},
        {"fetched_bytes_per_s", r->fetched_bytes_per_s},
        {"disk_cache_share", r->disk_cache_share},
        {"network_share", of_the_workers_time(f, r->network_seconds)},
        {"restarts", (double)f->stats.restarts},
        {"replaced_samples", (double)f->stats.replaced_samples},
    };
    putchar('{');
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        double value = numbers[i].value;
        printf("\"%s\": %.*g, ", numbers[i].name, value == floor(value) ? 17 : 7, value);
    }
    if (f->source_count > 0)
        print_sources_as_json(f);
    /* These texts are the library's own, and hold no quote or backslash. */
    printf("\"cache_scope\": \"%s\", ", f->cache_scope);
    printf("\"pin\": \"%s\", \"verdict\": \"%s\"}\n", f->pin, f->verdict);
}

static void print_time(const figures *f)
{
    const stoker_report *r = &f->report;
    printf("work          read %.1f%%, decode %.1f%%, transform %.1f%%, idle %.1f%%\n",
           100 * of_the_workers_time(f, r->read_seconds),
           100 * of_the_workers_time(f, r->decode_seconds),
           100 * of_the_workers_time(f, r->transform_seconds),
           100 * of_the_workers_time(f, r->idle_seconds));
    printf("to the GPU    pin %.1f%%, copy %.1f%%\n", 100 * of_the_time(f, r->pin_seconds),
           100 * of_the_time(f, r->copy_seconds));
    printf("trainer       waited %.1f%%; for a batch, p50 %.3f ms and p99 %.3f ms\n",
           100 * of_the_time(f, r->wait_seconds), r->wait_p50_seconds * 1e3,
           r->wait_p99_seconds * 1e3);
    printf("cpu           %.2f us a sample\n", f->cpu_s_per_sample * 1e6);
}

static void print_network(const figures *f)
{
    const stoker_report *r = &f->report;
    printf("network       %.0f requests/s, %.1f MB/s; hits are %.1f%% of the reads, and the rest "
           "wait %.1f%% of the time\n",
           r->requests_per_s, r->fetched_bytes_per_s / 1e6, 100 * r->disk_cache_share,
           100 * of_the_workers_time(f, r->network_seconds));
    printf("fetched       %.1f MB since opening, in %" PRId64 " requests with %" PRId64
           " retries\n",
           (double)f->stats.fetched_bytes / 1e6, f->stats.requests, f->stats.retries);
}

static void print_caches(const figures *f)
{
    printf("caches        seek tables serve %.0f%% (%.1f MiB), pixels %.0f%% (%.1f MiB)\n",
           100 * f->report.seek_cache_share, mebibytes(f->stats.seek_cache_bytes),
           100 * f->report.pixel_cache_share, mebibytes(f->stats.pixel_cache_bytes));
    printf("cache scope   %s (%s)\n", f->cache_scope, f->cache_reason);
}

void print_figures(const figures *f)
{
    const stoker_report *r = &f->report;
    printf("workers       %d, up to %d batches ahead\n", f->workers, f->prefetch);
    printf("pin           %s (%s)\n", f->pin, f->pin_reason);
    printf("throughput    %.0f samples/s, %.1f batches/s, %.0f MB/s over %.1f s\n",
           r->samples_per_s, r->batches_per_s, f->bytes_per_s / 1e6, r->seconds);
    if (f->stats.sequence_cells > 0)
        printf("sequences     %.0f tokens/s; padding is %.2f%% of the cells\n", r->tokens_per_s,
               100 * r->padding_share);
    for (int k = 0; k < f->source_count; k++)
        printf("source        %s: %" PRId64 " samples, %" PRId64 " tokens, %.3f passes\n",
               f->sources[k].name, f->sources[k].samples, f->sources[k].tokens,
               f->sources[k].passes);
    print_time(f);
    if (f->stats.requests > 0 || f->stats.remote_reads > 0)
        print_network(f);
    printf("memory        %.1f MiB, of which %.1f MiB in %" PRId64 " slots\n",
           mebibytes(r->memory_bytes), mebibytes(f->stats.slot_bytes), f->stats.slots);
    if (f->stats.images > 0 && strcmp(f->cache_scope, "off") != 0)
        print_caches(f);
    printf("latency       open %.1f ms, first batch %.1f ms, close %.1f ms\n", f->open_ms,
           f->first_batch_ms, f->close_ms);
    if (f->stats.restarts || f->stats.replaced_samples)
        printf("faults        %" PRId64 " workers restarted, %" PRId64 " samples replaced\n",
               f->stats.restarts, f->stats.replaced_samples);
    printf("\n%s\n", f->verdict);
}
