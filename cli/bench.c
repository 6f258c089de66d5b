/* stoker bench: throughput after a warm-up, and where the time goes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli/figures.h"

#define WARM_UP_SHARE 0.25
#define LONGEST_WARM_UP 2.0

typedef struct bench_options {
    double seconds, step_ms;
    int64_t warmup_epochs, epochs;
    const char *trace;
    bool json;
} bench_options;

static double own_cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void use_batch(stoker_batch *batch, double step_ms, int64_t *bytes)
{
    for (int i = 0; stoker_batch_at(batch, i); i++)
        *bytes += (int64_t)stoker_batch_at(batch, i)->bytes;
    sleep_ms(step_ms);
    stoker_batch_release(batch);
}

/* The epoch that is under way counts as one. */
static stoker_status consume_epochs(stoker_loader *loader, const bench_options *o, int64_t *bytes,
                                    stoker_error *err)
{
    for (int64_t ended = 0; ended < o->epochs;) {
        stoker_batch *batch;
        stoker_status status = stoker_next(loader, &batch, err);
        if (status == STOKER_OK)
            use_batch(batch, o->step_ms, bytes);
        else if (status == STOKER_END)
            ended++;
        else
            return status;
    }
    return STOKER_OK;
}

/* Takes at least one batch, and goes on for at least `seconds`. */
static stoker_status consume(stoker_loader *loader, double seconds, double step_ms, int64_t *bytes,
                             stoker_error *err)
{
    *bytes = 0;
    double end = seconds_now() + seconds;
    do {
        stoker_batch *batch;
        stoker_status status = next_across_epochs(loader, &batch, err);
        if (status != STOKER_OK)
            return status;
        use_batch(batch, step_ms, bytes);
    } while (seconds_now() < end);
    return STOKER_OK;
}

static stoker_status warm_up(stoker_loader *loader, const bench_options *o, double started,
                             figures *f, stoker_error *err)
{
    int64_t bytes;
    f->open_ms = (seconds_now() - started) * 1e3;
    stoker_status status = consume(loader, 0, 0, &bytes, err);
    f->first_batch_ms = (seconds_now() - started) * 1e3;
    while (status == STOKER_OK && stoker_get_stats(loader)->epoch < o->warmup_epochs)
        status = consume(loader, 0, 0, &bytes, err);
    double seconds = fmin(o->seconds * WARM_UP_SHARE, LONGEST_WARM_UP);
    return status == STOKER_OK && o->epochs == 0 ? consume(loader, seconds, o->step_ms, &bytes, err)
                                                 : status;
}

/* All that is printed is copied, since the loader is closed first. */
static void keep_figures(stoker_loader *loader, figures *f)
{
    const stoker_info *info = stoker_get_info(loader);
    f->report = *stoker_get_report(loader);
    f->stats = *stoker_get_stats(loader);
    keep_sources(f, loader);
    f->workers = info->workers;
    f->prefetch = info->prefetch;
    snprintf(f->pin, sizeof f->pin, "%s", info->pin_name);
    snprintf(f->pin_reason, sizeof f->pin_reason, "%s", info->pin_reason);
    snprintf(f->cache_scope, sizeof f->cache_scope, "%s", info->cache_scope);
    snprintf(f->cache_reason, sizeof f->cache_reason, "%s", info->cache_reason);
    snprintf(f->verdict, sizeof f->verdict, "%s", f->report.verdict);
}

static stoker_status measure(stoker_loader *loader, const bench_options *o, figures *f,
                             stoker_error *err)
{
    int64_t bytes = 0;
    stoker_begin_report(loader);
    double cpu_before = own_cpu_seconds();
    stoker_status status = o->epochs > 0 ? consume_epochs(loader, o, &bytes, err)
                                         : consume(loader, o->seconds, o->step_ms, &bytes, err);
    double own_cpu = own_cpu_seconds() - cpu_before;
    keep_figures(loader, f);
    f->bytes_per_s = (double)bytes / f->report.seconds;
    f->cpu_s_per_sample = own_cpu / fmax(f->report.samples_per_s * f->report.seconds, 1) +
                          (f->workers > 0 ? f->report.worker_cpu_s_per_sample : 0);
    return status;
}

int run_bench(int argc, char **argv)
{
    bench_options o = {.seconds = 5};
    const flag flags[] = {{"--seconds", .number = &o.seconds},
                          {"--epochs", .count = &o.epochs},
                          {"--step-ms", .number = &o.step_ms},
                          {"--warmup-epochs", .count = &o.warmup_epochs},
                          {"--trace", .text = &o.trace},
                          {"--json", .present = &o.json},
                          {0}};
    stoker_config *config;
    stoker_loader *loader;
    stoker_error err;
    figures f = {0};
    int status = read_arguments(argc, argv, flags, &config);
    if (status == 0 && o.trace && stoker_config_set(config, "trace", o.trace, &err) != STOKER_OK) {
        stoker_config_free(config);
        status = report_error(&err);
    }
    double started = seconds_now();
    if (status != 0 || (status = open_loader(config, &loader)) != 0)
        return status;
    if (warm_up(loader, &o, started, &f, &err) != STOKER_OK ||
        measure(loader, &o, &f, &err) != STOKER_OK)
        status = report_error(&err);
    else if (!o.json)
        print_schema(loader);
    double closing = seconds_now();
    stoker_close(loader);
    f.close_ms = (seconds_now() - closing) * 1e3;
    if (status == 0)
        (o.json ? print_figures_as_json : print_figures)(&f);
    free(f.sources);
    return status;
}
