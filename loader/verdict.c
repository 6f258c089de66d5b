#include "loader/verdict.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "workers/server.h"

/* Shares of the time. */
#define NO_WAIT 0.02
#define SATURATED 0.7
#define NOTICEABLE 0.2

/* Below this, a batch costs the workers little more than the messages about it do. */
#define CHEAP_BATCH_SECONDS 100e-6

typedef struct sentence {
    char *text;
    size_t capacity;
} sentence;

static bool say(sentence s, const char *format, ...) STOKER_PRINTF(2, 3);
static bool say(sentence s, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(s.text, s.capacity, format, args);
    va_end(args);
    return true;
}

static int percent(double part, double whole)
{
    return whole > 0 ? (int)fmin(100, round(100 * part / whole)) : 0;
}

static double work_of(const stoker_report *r)
{
    return r->read_seconds + r->decode_seconds + r->transform_seconds;
}

static bool blame_the_trainer(const stoker_report *r, sentence s)
{
    if (r->batches_per_s == 0)
        return say(s, "No batch has been handed over yet.");
    return r->wait_seconds < NO_WAIT * r->seconds &&
           say(s, "The trainer is the limit: it hardly waits for batches, so no option will help.");
}

static bool blame_the_gpu_path(const stoker_report *r, const circumstances *c, sentence s)
{
    if (r->pin_seconds > SATURATED * r->seconds)
        return say(s, "The pin thread is the limit (busy %d%% of the time): %s.",
                   percent(r->pin_seconds, r->seconds),
                   c->staging ? "try `pin: register`, or a smaller dtype under `output`"
                              : "choose a smaller dtype under `output`, or raise `batch_size`");
    return r->copy_seconds > SATURATED * r->seconds &&
           say(s,
               "The copy to the GPU is the limit (under way %d%% of the time): choose a smaller "
               "dtype under `output`, or set `finish: device` for images.",
               percent(r->copy_seconds, r->seconds));
}

static bool blame_the_network(const stoker_report *r, const circumstances *c, sentence s)
{
    double all = c->workers > 0 ? work_of(r) + r->idle_seconds : work_of(r);
    const char *cure =
        !c->reads_ahead ? "set `read_ahead: true`"
        : c->retry_share > NOTICEABLE / 2
            ? "many requests fail or stall, so try `stoker doctor URL`"
            : "run nearer to the store, or let `disk_cache` hold the data for later epochs";
    return r->network_seconds > NOTICEABLE * all &&
           say(s,
               "The network is the limit (reads wait %d%% of the time, at %.0f MB/s and %.0f "
               "requests/s): %s.",
               percent(r->network_seconds, all), r->fetched_bytes_per_s / 1e6, r->requests_per_s,
               cure);
}

static bool blame_dealing(const stoker_report *r, const circumstances *c, sentence s)
{
    double work = work_of(r);
    if (c->workers == 0)
        return work > CHEAP_BATCH_SECONDS * r->batches_per_s * r->seconds &&
               say(s, "The trainer fills its own batches, and that is the limit: set `workers: "
                      "auto`.");
    if (c->lanes > 0 && c->lanes < c->workers)
        return say(s,
                   "The stream's lanes are the limit, with %d for %d workers: raise `lanes`, which "
                   "needs as many shards.",
                   c->lanes, c->workers);
    return work < CHEAP_BATCH_SECONDS * r->batches_per_s * r->seconds &&
           say(s, "Batches are so cheap that handing them over is the limit: raise `batch_size`.");
}

/* Whether workers in the middle of their work were off the processors, and not for each other. */
static bool were_held_up(const stoker_report *r, const circumstances *c)
{
    return c->workers > 0 && c->cpu_seconds < SATURATED * work_of(r) &&
           c->cpu_seconds <= SATURATED * c->cpus * r->seconds;
}

static bool waited_for_reads(const stoker_report *r, const circumstances *c)
{
    double work = work_of(r), asleep = work - c->cpu_seconds;
    return were_held_up(r, c) && r->read_seconds > fmax(SATURATED * asleep, work / 2);
}

/* That also holds up the dispatcher, and so leaves workers idle. */
static bool blame_other_work(const stoker_report *r, const circumstances *c, sentence s)
{
    return were_held_up(r, c) && !waited_for_reads(r, c) && c->workers <= c->cpus &&
           say(s,
               "Other work takes the workers' processors (they ran %d%% of their time): give the "
               "job more CPUs, and `workers` to match.",
               percent(c->cpu_seconds, work_of(r)));
}

static bool blame_idling(const stoker_report *r, const circumstances *c, sentence s)
{
    double work = work_of(r);
    return c->workers > 0 && work < SATURATED * (work + r->idle_seconds) &&
           say(s,
               "Work comes unevenly, since the trainer waits though the workers idle %d%% of the "
               "time: raise `prefetch`.",
               percent(r->idle_seconds, work + r->idle_seconds));
}

static bool blame_the_workers_number(const stoker_report *r, const circumstances *c, sentence s)
{
    double work = work_of(r);
    if (waited_for_reads(r, c))
        return say(s,
                   "Waiting for reads is the limit (%d%% of the workers' time): raise `workers` to "
                   "about %d, so that more of them overlap.",
                   percent(work - c->cpu_seconds, work),
                   (int)fmin(fmin(MAX_WORKERS, 8.0 * c->workers),
                             ceil(c->cpus * work / fmax(c->cpu_seconds, 1e-9))));
    return c->workers > 0 && c->workers < c->cpus &&
           say(s, "The number of workers is the limit: raise `workers` from %d to %d.", c->workers,
               c->cpus);
}

static bool blame_large_photographs(const stoker_report *r, const circumstances *c, sentence s)
{
    return c->reducible_seconds > 0.5 * work_of(r) &&
           say(s,
               "JPEGs much larger than the output are the limit (%d%% of the work): set "
               "`reduced_decoding: true`, which changes the pixels a little.",
               percent(c->reducible_seconds, work_of(r)));
}

static const char *cure_for_decoding(const stoker_report *r, const circumstances *c)
{
    if (!c->decodes_images)
        return "give the job more CPUs, and `workers` to match";
    if (!c->has_seek_cache && !c->has_pixel_cache)
        return "set `seek_cache: auto`, or `pixel_cache` to the memory that you can spare";
    if (!c->has_pixel_cache)
        return "set `pixel_cache` to the memory that you can spare, to skip it in later epochs";
    if (c->found_pixels_full && r->pixel_cache_share == 0)
        return "other loaders have filled `pixel_cache`, so raise it, or give this job a "
               "`cache_dir` of its own";
    return r->pixel_cache_share == 0 ? "`pixel_cache` will help from the second epoch"
                                     : "raise `pixel_cache` until all images fit";
}

static void blame_the_costliest_part(const stoker_report *r, const circumstances *c, sentence s)
{
    double work = work_of(r);
    if (r->decode_seconds >= fmax(r->read_seconds, r->transform_seconds))
        say(s, "Decoding is the limit (%d%% of the work): %s.", percent(r->decode_seconds, work),
            cure_for_decoding(r, c));
    else if (r->transform_seconds >= r->read_seconds)
        say(s,
            "The transforms are the limit (%d%% of the work): choose a smaller size or dtype under "
            "`transforms`, or give the job more CPUs.",
            percent(r->transform_seconds, work));
    else
        say(s,
            "Reading samples into the batch is the limit (%d%% of the work): choose a smaller "
            "dtype under `dataset`, or give the job more CPUs.",
            percent(r->read_seconds, work));
}

void verdict_write(const stoker_report *r, const circumstances *c, char *text, size_t capacity)
{
    sentence s = {text, capacity};
    if (!blame_the_trainer(r, s) && !blame_the_gpu_path(r, c, s) && !blame_the_network(r, c, s) &&
        !blame_dealing(r, c, s) && !blame_large_photographs(r, c, s) &&
        !blame_other_work(r, c, s) && !blame_idling(r, c, s) && !blame_the_workers_number(r, c, s))
        blame_the_costliest_part(r, c, s);
}
