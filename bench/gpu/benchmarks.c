/* How fast batches reach the device, and how long a training step waits for them. */
#include "bench/gpu/kit.h"

enum { ROUNDS = 3, WARM_UP_BATCHES = 40, BARE_BUFFERS = 4 };

#define STEP_SECONDS 0.010
#define TARGET_SHARE_OF_BARE 0.90
#define TARGET_WAITING 0.01

typedef struct bare_loop {
    uint8_t *pinned;
    cuda_address on_gpu;
} bare_loop;

static double gigabytes_per_second(int64_t batches, double start)
{
    CUDA(cuStreamSynchronize, stream);
    return (double)batches * (double)batch_bytes() / 1e9 / (seconds_now() - start);
}

static double time_bare_copies(bare_loop bare)
{
    int64_t batches = 0;
    double start = seconds_now();
    while (seconds_now() - start < scale.seconds / ROUNDS) {
        for (int i = 0; i < 4 * BARE_BUFFERS; i++, batches++) {
            size_t offset = i % BARE_BUFFERS * batch_bytes();
            CUDA(cuMemcpyHtoDAsync_v2, bare.on_gpu + offset, bare.pinned + offset, batch_bytes(),
                 stream);
        }
        CUDA(cuStreamSynchronize, stream);
    }
    return gigabytes_per_second(batches, start);
}

static void take_batch(stoker_loader *loader)
{
    MUST(stoker_batch_release_on(next_batch(loader), stream, &err));
}

/* Also uses up what was fetched ahead while something else was being timed. */
static void warm_up(stoker_loader *loader)
{
    for (int n = 0; n < WARM_UP_BATCHES + stoker_get_info(loader)->prefetch; n++)
        take_batch(loader);
    CUDA(cuStreamSynchronize, stream);
}

static double time_loader(stoker_loader *loader)
{
    int64_t batches = 0;
    warm_up(loader);
    double start = seconds_now();
    for (; seconds_now() - start < scale.seconds / ROUNDS; batches++)
        take_batch(loader);
    return gigabytes_per_second(batches, start);
}

static const struct {
    const char *name;
    row_source source;
    const char *pin, *prefetch;
} ways[] = {[RATE_DEFAULT] = {"to the device", COPIED_ROWS, "auto", "auto"},
            [RATE_IDLE_WORKERS] = {"to the device, idle workers", STAMPED_ROWS, "auto", "auto"},
            [RATE_SHALLOW] = {"to the device, prefetch: 3", COPIED_ROWS, "auto", "3"},
            [RATE_DEEP] = {"to the device, prefetch: 16", COPIED_ROWS, "auto", "16"},
            [RATE_STAGING] = {"to the device, pin: staging", COPIED_ROWS, "staging", "auto"},
            [RATE_PAGEABLE] = {"to the device, pin: off", COPIED_ROWS, "off", "auto"}};

/* The loader and a bare loop take turns, so that a change in the machine's load touches both. */
void measure_rate(int variant)
{
    size_t size = BARE_BUFFERS * batch_bytes();
    bare_loop bare = {allocate_pinned(size), allocate_on_gpu(size)};
    double bare_rate = 0, rate = 0;
    stoker_loader *loader =
        open_rows(ways[variant].source, "cuda:0", ways[variant].pin, ways[variant].prefetch);
    stoker_set_stream(loader, stream);
    for (int round = 0; round < ROUNDS; round++) {
        rate += time_loader(loader) / ROUNDS;
        bare_rate += time_bare_copies(bare) / ROUNDS;
    }
    const stoker_info *info = stoker_get_info(loader);
    bool has_target = variant == RATE_DEFAULT;
    const char *verdict = rate >= TARGET_SHARE_OF_BARE * bare_rate ? "met" : "missed";
    report(has_target ? verdict : "-", ways[variant].name,
           "%.2f GB/s, %.0f%% of a bare pinned loop's %.2f%s; %d workers, prefetch %d, pin %s",
           rate, 100 * rate / bare_rate, bare_rate, has_target ? " (target 90%)" : "",
           info->workers, info->prefetch, info->pin_name);
    stoker_close(loader);
}

/* Each step ends as one that reads its loss does, so a late batch leaves the GPU idle. */
static double time_step(stoker_loader *loader)
{
    int steps = (int)(scale.seconds / STEP_SECONDS);
    double start = seconds_now();
    for (int n = 0; n < steps; n++) {
        stoker_batch *batch = loader ? next_batch(loader) : NULL;
        spin(stream, STEP_SECONDS);
        if (batch)
            MUST(stoker_batch_release_on(batch, stream, &err));
        CUDA(cuStreamSynchronize, stream);
    }
    return (seconds_now() - start) / steps;
}

void measure_waiting(int variant)
{
    (void)variant;
    spin(stream, STEP_SECONDS);
    CUDA(cuStreamSynchronize, stream);
    double alone = time_step(NULL);
    stoker_loader *loader = open_rows(COPIED_ROWS, "cuda:0", "auto", "auto");
    stoker_set_stream(loader, stream);
    warm_up(loader);
    double fed = time_step(loader);
    double waiting = (fed - alone) / fed;
    report(waiting < TARGET_WAITING ? "met" : "missed", "a 10 ms step",
           "waits %.2f%% of its time (target 1%%): %.3f ms, and %.3f ms with no loader",
           100 * waiting, 1e3 * fed, 1e3 * alone);
    stoker_close(loader);
}
