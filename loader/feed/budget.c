#include "loader/feed/budget.h"

#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "pinmem/pinner.h"

enum { MAX_AUTO_WORKERS = 32, LEAST_AUTO_DEPTH = 3, MAX_AUTO_DEPTH = 256 };

/* Small batches may run far ahead, as long as they stay in the processor's cache together. */
#define AUTO_DEPTH_BYTES (8 * MIB)
/* With a GPU, batches also queue for the link and wait for the trainer's stream. Each one takes the
 * GPU's memory too, so very large ones go less deep. */
enum { DEVICE_AUTO_DEPTH = 8 };
#define DEVICE_AUTO_DEPTH_BYTES (2048 * MIB)
/* Ragged batches go this far ahead while one of them waits for pages to be unpacked. */
enum { PAGED_AUTO_DEPTH = 16 };
#define PAGED_AUTO_DEPTH_BYTES (16 * MIB)
/* A worker that packs its own lanes stops now and then to read on, for as long as many batches
 * take. No other can stand in for it, so each needs a long queue of its own to stay busy. */
enum { PACKING_LANE_DEPTH = 16 };
#define PACKING_LANES_BYTES (64 * MIB)
/* For ragged fields, until a batch shows what they need. */
#define FIRST_RAGGED_BYTES (64 * KIB)

/* For a worker's own pages: decoders, scratch memory, page tables. */
#define WORKER_BYTES (8 * MIB)

int budget_cpus(const ranks *r, const limits *machine)
{
    int sharers = r->local_size;
    bool has_own_cpus =
        r->may_be_bound && machine->affinity_cpus * sharers <= sysconf(_SC_NPROCESSORS_ONLN);
    int64_t cpus = has_own_cpus ? machine->affinity_cpus : machine->affinity_cpus / sharers;
    if (machine->quota_cpus > 0)
        cpus = min_i64(cpus, machine->cpus / sharers);
    return (int)max_i64(cpus, 1);
}

static int auto_workers(const feed *f, const limits *machine)
{
    return (int)min_i64(budget_cpus(&f->ranks, machine),
                        f->lanes > 0 ? min_i64(f->lanes, MAX_AUTO_WORKERS) : MAX_AUTO_WORKERS);
}

/* Enough for each worker to have one piece of work in hand and one waiting. */
static int64_t busy_depth(const feed *f, int workers)
{
    const layout *l = f->setup->layout;
    if (f->lanes > 0)
        return 2 * min_i64(workers, f->lanes);
    bool whole = setup_keeps_batches_whole(f->setup) || f->setup->grouping.kind == GROUP_BUCKETS;
    return whole ? 2 * workers : divide_up(2 * workers, l->rows);
}

static int64_t least_depth(const budget *b, const feed *f)
{
    if (!f->setup->settings.to_device)
        return LEAST_AUTO_DEPTH;
    int64_t on_device = (int64_t)(b->slot_size + f->setup->layout->finishing.bytes);
    return clamp_i64(DEVICE_AUTO_DEPTH_BYTES / on_device, LEAST_AUTO_DEPTH, DEVICE_AUTO_DEPTH);
}

/* The size of a ragged batch is not known yet, but rows in pages tell roughly what they hold. */
static int64_t paged_depth(const setup *s)
{
    dataset_blocks blocks = dataset_extras_of(s->type, &s->dataset).blocks;
    if (!blocks.are_costly || blocks.grain_bytes == 0 || s->dataset.length <= 0)
        return 0;
    int64_t row_bytes = blocks.bytes / s->dataset.length + 1;
    return min_i64(PAGED_AUTO_DEPTH_BYTES / row_bytes / s->layout->rows, PAGED_AUTO_DEPTH);
}

static void choose_depth(budget *b, const feed *f, int64_t slots_that_fit)
{
    int64_t asked = f->setup->settings.prefetch;
    if (b->workers == 0 || asked > 0) {
        b->min_depth = b->max_depth = b->workers == 0 ? 1 : (int)asked;
        return;
    }
    int64_t slot = (int64_t)b->slot_size;
    int64_t least = max_i64(busy_depth(f, b->workers), least_depth(b, f));
    if (f->lanes > 0 && grouping_packs(&f->setup->grouping))
        least = max_i64(least, min_i64(PACKING_LANE_DEPTH * min_i64(b->workers, f->lanes),
                                       PACKING_LANES_BYTES / slot));
    int64_t most =
        max_i64(least, f->setup->layout->fixed && f->lanes == 0
                           ? min_i64(AUTO_DEPTH_BYTES / slot, MAX_AUTO_DEPTH)
                           : min_i64(paged_depth(f->setup), PAGED_AUTO_DEPTH_BYTES / slot));
    b->max_depth = (int)clamp_i64(slots_that_fit - 1, 1, most);
    b->min_depth = (int)min_i64(least, b->max_depth);
}

static stoker_status refuse(const settings *s, const budget *b, int64_t slots, const char *room,
                            int64_t room_bytes, stoker_error *err)
{
    const char *key = s->memory_limit >= 0 ? "memory_limit" : "batch_size";
    stoker_fail(err, STOKER_ERROR_MEMORY,
                "%d slots of %s need %s, and %s is %s; lower batch_size or prefetch, or allow more "
                "memory",
                (int)slots, format_bytes((int64_t)b->slot_size).text,
                format_bytes(slots * (int64_t)b->slot_size).text, room,
                format_bytes(room_bytes).text);
    value_locate(settings_node(s, key), err);
    return STOKER_ERROR_MEMORY;
}

stoker_status budget_plan(budget *b, const feed *f, const limits *machine, stoker_error *err)
{
    const settings *s = &f->setup->settings;
    const layout *l = f->setup->layout;
    b->workers = s->workers >= 0 ? (int)s->workers : auto_workers(f, machine);
    b->slot_size = l->fixed_bytes + (l->fixed ? 0 : FIRST_RAGGED_BYTES);
    b->has_spare_time = machine->quota_cpus == 0 || machine->quota_cpus >= machine->affinity_cpus ||
                        budget_cpus(&f->ranks, machine) > b->workers;
    bool cgroup_binds = limits_cgroup_binds(machine);
    int64_t free_bytes = limits_free_bytes(machine);
    if (s->pin == PIN_STAGING) /* each slot has a twin */
        free_bytes /= 2;
    int64_t slot = (int64_t)b->slot_size, share = free_bytes / 4 * 3 / f->ranks.local_size;
    b->memory_limit = s->memory_limit >= 0 ? s->memory_limit - f->setup->page_bytes : share;
    choose_depth(b, f, min_i64(b->memory_limit, share) / slot);
    int64_t slots = b->max_depth + (b->workers > 0);
    if (slots * slot + b->workers * WORKER_BYTES > free_bytes) {
        refuse(s, b, slots, cgroup_binds ? "the cgroup's free memory" : "the free memory",
               free_bytes, err);
        error_append(err, ". Each worker needs about %s more", format_bytes(WORKER_BYTES).text);
        if (cgroup_binds)
            error_append(err, ", and the cgroup's limit is %s",
                         format_bytes(machine->cgroup_bytes).text);
        return STOKER_ERROR_MEMORY;
    }
    if (s->memory_limit >= 0 && slots * slot > s->memory_limit)
        return refuse(s, b, slots, "the limit", s->memory_limit, err);
    b->memory_limit = max_i64(b->memory_limit, slots * slot);
    return STOKER_OK;
}
