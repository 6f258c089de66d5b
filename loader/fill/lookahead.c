#include "loader/fill/lookahead.h"

#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/sleeps.h"

#define LONG_READ (100 * MICROSECOND)
#define FIRST_SPELL (250 * MILLISECOND)
#define LONGEST_SPELL (64 * SECOND)

enum { SLOW_TASKS_TO_START = 3, INDICES_AT_ONCE = 256 };
/* With reads of 5 ms, the threads of all workers keep up with 12,000 samples a second. */
enum { ALL_THREADS = MAX_READ_AHEAD_THREADS, LEAST_THREADS = 8 };

static void ask_for(lookahead *l, const stoker_dataset *d, const stoker_worker_info *worker,
                    const map_plan *plan, int64_t first)
{
    int64_t indices[INDICES_AT_ONCE], end = plan_index_count(plan);
    if (!l->readers && worker->done_fd >= 0)
        l->readers = read_ahead_start(d, (int)max_i64(ALL_THREADS / worker->count, LEAST_THREADS));
    for (; first < end; first += INDICES_AT_ONCE) {
        int64_t count = min_i64(end - first, INDICES_AT_ONCE);
        plan_find_indices(plan, first, count, indices);
        if (l->readers)
            read_ahead_request(l->readers, indices, count);
        for (int64_t i = 0; worker->done_fd < 0 && i < count; i++) /* no threads in the caller */
            d->read_ahead(d->user, indices[i]);
    }
}

/* Whoever gets a batch's first rows asks for a later batch; or for this one, if its indices come
 * from tables that only the trainer has. */
static void look_ahead(lookahead *l, const stoker_dataset *d, const stoker_worker_info *worker,
                       const task *t)
{
    const map_plan *plan = (const map_plan *)t->payload.data;
    bool listed = plan->lists != LISTS_NOTHING;
    if (!l->caught_up || (listed && t->first == 0))
        ask_for(l, d, worker, plan, t->first);
    for (int64_t steps = l->caught_up ? plan->steps_ahead : 1;
         !listed && (t->first == 0 || !l->caught_up) && steps <= plan->steps_ahead; steps++) {
        map_plan later = *plan;
        later.position += steps * plan->step_size;
        ask_for(l, d, worker, &later, 0);
    }
    l->caught_up = true;
}

static bool in_spell(const lookahead *l)
{
    return l->slow_tasks >= SLOW_TASKS_TO_START;
}

/* Storage that is slow again at once earns longer spells. */
static void begin_spell(lookahead *l)
{
    int64_t now = clock_now();
    bool at_once = now - l->spell_end < l->spell + SECOND;
    l->spell = clamp_i64(at_once ? 4 * l->spell : 0, FIRST_SPELL, LONGEST_SPELL);
    l->spell_end = now + l->spell;
}

void lookahead_before(lookahead *l, const stoker_dataset *d, const stoker_worker_info *worker,
                      const task *t)
{
    int64_t epoch = ((const map_plan *)t->payload.data)->epoch;
    if (epoch != l->epoch || (in_spell(l) && clock_now() > l->spell_end)) {
        l->epoch = epoch;
        l->slow_tasks = 0;
        l->caught_up = false;
    }
    if (in_spell(l))
        look_ahead(l, d, worker, t);
    else if (l->watching)
        l->sleeps = thread_sleep_count();
}

void lookahead_after(lookahead *l, const tally *counted)
{
    if (in_spell(l))
        return;
    int64_t all = counted->counts[TALLY_FILL_TIME],
            reading = all - counted->counts[TALLY_STEPS_TIME];
    bool long_reads = reading > LONG_READ && reading > all / 8;
    l->slow_tasks += long_reads && l->watching && thread_sleep_count() > l->sleeps;
    l->watching = long_reads;
    if (in_spell(l))
        begin_spell(l);
}

void lookahead_stop(lookahead *l)
{
    read_ahead_stop(l->readers);
    *l = (lookahead){0};
}
