/* The caller's dispatching of cheap jobs. Status checks are an hour apart, so none can make up for
 * a lost wake-up. HELM_SEEDS sets the number of seeds for the stress. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"
#include "engine/internal.h"
#include "test/support/toy.h"
#include "workers/server_launcher.h"
#include "workers/vigil.h"

#define NEVER (3600 * SECOND)
#define PATIENCE (20 * SECOND)

typedef struct order {
    int64_t number;
    int sleep_ms;
} order;

typedef struct rig {
    engine *engine;
    int workers;
    bool names_workers;
    int64_t submitted, taken;
} rig;

static stoker_status run(void *user, task *t, stoker_error *error)
{
    (void)user, (void)error;
    const order *o = (const order *)t->payload.data;
    if (o->sleep_ms > 0)
        sleep_ms(o->sleep_ms);
    *(int64_t *)t->data = o->number;
    return STOKER_OK;
}

static void ignore_restart(void *user, stoker_error *why)
{
    (void)user, (void)why;
}

static rig open_rig(int workers, int depth)
{
    static const worker_body body = {.run = run};
    engine_options options = {.crew = {.workers = workers,
                                       .max_restarts = 1000,
                                       .status_interval = NEVER,
                                       .shutdown_grace = 50 * MILLISECOND},
                              .numa = PLACEMENT_OFF,
                              .slot_size = 256,
                              .memory_limit = MIB,
                              .min_depth = depth,
                              .max_depth = depth,
                              .restarted = ignore_restart};
    rig r = {.workers = workers};
    launcher *l;
    assert_ok(server_launcher_fork(&l, &body, false, SECOND, &err));
    assert_ok(engine_open(&r.engine, &options, l, &err));
    return r;
}

static void top_up(rig *r, int sleep)
{
    for (; engine_wants_job(r->engine); sleep = 0) {
        order o = {r->submitted++, sleep};
        int worker = r->names_workers ? (int)(o.number % r->workers) : ANY_WORKER;
        job_request request = {{(uint8_t *)&o, sizeof o}, 1, 1, worker, sizeof(int64_t)};
        assert_ok(engine_submit(r->engine, &request, &err));
    }
}

static void take(rig *r, bool wait)
{
    job *j;
    stoker_status status;
    top_up(r, 0);
    while ((status = engine_take(r->engine, wait, &j, &err)) == STOKER_AGAIN)
        require(poll_for(&(struct pollfd){engine_fd(r->engine), POLLIN, 0}, 1, PATIENCE) == 1);
    if (status == STOKER_INTERRUPTED)
        return;
    assert_ok(status);
    require(!job_get_result(j).error && *(int64_t *)job_get_result(j).host == r->taken++);
    job_release(j, true);
}

static void cancel(rig *r)
{
    engine_cancel(r->engine);
    r->taken = r->submitted;
}

static bool is_lent(const rig *r)
{
    pthread_mutex_lock(&r->engine->lock);
    bool lent = r->engine->helm.is_lent;
    pthread_mutex_unlock(&r->engine->lock);
    return lent;
}

static void borrow_helm(rig *r)
{
    for (int64_t end = clock_now() + PATIENCE; !is_lent(r); take(r, true))
        require(clock_now() < end);
}

START_TEST(workers_are_replaced_while_the_caller_stays_away)
{
    rig r = open_rig(2, 16);
    await(engine_worker_pid(r.engine, 0) > 0);
    borrow_helm(&r);
    pid_t victim = engine_worker_pid(r.engine, 0);
    kill(victim, SIGKILL);
    await(engine_worker_pid(r.engine, 0) > 0 && engine_worker_pid(r.engine, 0) != victim);
    for (int i = 0; i < 100; i++)
        take(&r, true);
    engine_close(r.engine);
}
END_TEST

static int64_t used_by(const rig *r)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    int64_t sum = timespec_to_ns(used);
    for (int id = 0; id < r->workers; id++) {
        clockid_t clock;
        require(clock_getcpuclockid(engine_worker_pid(r->engine, id), &clock) == 0 &&
                clock_gettime(clock, &used) == 0);
        sum += timespec_to_ns(used);
    }
    return sum;
}

static bool rests(const rig *r)
{
    int64_t before = used_by(r);
    sleep_ms(200);
    return used_by(r) - before < 2 * MILLISECOND;
}

START_TEST(all_come_to_rest_when_the_caller_stays_away)
{
    rig r = open_rig(2, 16);
    await(engine_worker_pid(r.engine, 0) > 0 && engine_worker_pid(r.engine, 1) > 0);
    borrow_helm(&r);
    await(!is_lent(&r));
    for (int tries = 0; !rests(&r); tries++)
        ck_assert_int_lt(tries, 25);
    engine_close(r.engine);
}
END_TEST

static void *interrupt_soon(void *e)
{
    sleep_ms(2);
    engine_interrupt(e);
    return NULL;
}

START_TEST(a_caller_at_the_helm_can_be_interrupted_and_can_close)
{
    rig r = open_rig(1, 1);
    borrow_helm(&r);
    top_up(&r, 1000 * 1000);
    pthread_t thread;
    job *j;
    require(pthread_create(&thread, NULL, interrupt_soon, r.engine) == 0);
    ck_assert_int_eq(engine_take(r.engine, true, &j, &err), STOKER_INTERRUPTED);
    pthread_join(thread, NULL);
    engine_close(r.engine);
}
END_TEST

/* A caller who gives the helm back with tickets due wakes the dispatcher, and then cancels them. */
START_TEST(a_wake_up_that_ends_a_lease_does_not_stand_for_the_next)
{
    rig r = open_rig(1, 1);
    borrow_helm(&r);
    pthread_mutex_lock(&r.engine->lock);
    r.engine->helm.is_lent = false;
    r.engine->work_set = true;
    event_set(&r.engine->work);
    pthread_mutex_unlock(&r.engine->lock);
    sleep_ms(50); /* for it to find nothing to do */
    take(&r, false);
    engine_close(r.engine);
}
END_TEST

static void keep_to_one_processor(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* The pauses and slow jobs last about as long as one or two leases, to meet their ends. */
static void disturb(rig *r, rng *random)
{
    int time = (int)rng_below(random, 24);
    pid_t pid = engine_worker_pid(r->engine, (int)rng_below(random, r->workers));
    switch (rng_below(random, 7)) {
    case 0:
        sleep_ms(time);
        break;
    case 1:
        top_up(r, time);
        break;
    case 2:
        if (pid > 0)
            kill(pid, SIGKILL);
        break;
    case 3:
        cancel(r);
        break;
    case 4:
        engine_interrupt(r->engine);
        break;
    case 5:
        r->names_workers = !r->names_workers;
        break;
    default:
        for (int i = 0; i < 2 * time; i++)
            take(r, false);
    }
}

START_TEST(no_job_is_lost_as_the_helm_changes_hands)
{
    rng random = {derive_seed(19, _i)};
    if (_i % 4 == 3)
        keep_to_one_processor();
    rig r = open_rig(1 + _i % 3 * 2, 1 + (int)rng_below(&random, 40));
    for (int round = 0; round < 40; round++) {
        borrow_helm(&r);
        for (uint64_t left = rng_below(&random, 100); left > 0; left--)
            take(&r, true);
        disturb(&r, &random);
    }
    engine_close(r.engine);
}
END_TEST

static activity_table *table_for_two(void)
{
    return shared_memory(sizeof(activity_table) + 2 * sizeof(worker_activity));
}

START_TEST(a_worker_spins_only_alone_in_a_vigil_after_a_short_wait)
{
    keep_to_one_processor();
    int here = sched_getcpu(), elsewhere = here + 1;
    const struct {
        int host, other;
        bool never_spins;
        int64_t last_wait;
    } cases[] = {{elsewhere, elsewhere},
                 {NO_CPU, elsewhere},
                 {here, elsewhere},
                 {elsewhere, here},
                 {elsewhere, elsewhere, true},
                 {elsewhere, elsewhere, false, VIGIL_SPIN}};
    activity_table *table = table_for_two();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        table->host_cpu = cases[i].host;
        table->workers[1].cpu = cases[i].other;
        table->never_spins = cases[i].never_spins;
        ck_assert_int_eq(vigil_may_spin(&(vigil){table, 0, 2, cases[i].last_wait}), i == 0);
    }
}
END_TEST

START_TEST(a_worker_leaves_the_processor_of_another_and_keeps_its_affinity)
{
    cpu_set_t before, after;
    require(sched_getaffinity(0, sizeof before, &before) == 0);
    activity_table *table = table_for_two();
    table->host_cpu = CPU_SETSIZE;
    int moves = 0;
    for (int i = 0; i < 20; i++) { /* the kernel may move it back at any time */
        int shared = vigil_show(&table->workers[0].cpu);
        vigil_give_way(&(vigil){table, 1, 2});
        moves += table->workers[1].cpu != shared;
    }
    ck_assert_int_eq(moves >= 10, CPU_COUNT(&before) > 1);
    require(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
}
END_TEST

static void ignore_segment(void *user, uint64_t id)
{
    (void)user, (void)id;
}

START_TEST(a_worker_gets_the_slot_that_it_filled_before)
{
    placement nowhere = {.node = -1};
    pool p = {
        .slot_size = 256, .byte_limit = MIB, .placement = &nowhere, .retired = ignore_segment};
    assert_ok(pool_grow(&p, 3, &err));
    slot *slots[] = {pool_take(&p, 0), pool_take(&p, 1)};
    for (int i = 0; i < 2; i++) {
        slots[i]->used = true;
        pool_give_back(&p, slots[i]);
    }
    ck_assert_ptr_eq(pool_take(&p, 0), slots[0]);
    ck_assert_ptr_eq(pool_take(&p, 2), slots[1]); /* sooner than one that is still untouched */
    pool_drop(&p, slots[0]);
    pool_drop(&p, slots[1]);
    pool_drop_unused(&p);
}
END_TEST

/* Or a caller who keeps every batch, and so has many spare slots, would take quadratic time. */
START_TEST(but_a_long_list_is_not_searched_for_it)
{
    enum { SLOTS = 1000 };
    placement nowhere = {.node = -1};
    pool p = {
        .slot_size = 256, .byte_limit = MIB, .placement = &nowhere, .retired = ignore_segment};
    assert_ok(pool_grow(&p, 1, &err));
    slot *own = pool_take(&p, 0);
    own->used = true;
    pool_give_back(&p, own);
    assert_ok(pool_grow(&p, SLOTS, &err));
    slot *taken = pool_take(&p, 0);
    ck_assert(taken && taken != own);
    pool_drop(&p, taken);
    pool_drop_unused(&p);
}
END_TEST

void add_tests(TCase *tests)
{
    const char *seeds = getenv("HELM_SEEDS");
    tcase_add_test(tests, workers_are_replaced_while_the_caller_stays_away);
    tcase_add_test(tests, all_come_to_rest_when_the_caller_stays_away);
    tcase_add_test(tests, a_caller_at_the_helm_can_be_interrupted_and_can_close);
    tcase_add_test(tests, a_wake_up_that_ends_a_lease_does_not_stand_for_the_next);
    tcase_add_loop_test(tests, no_job_is_lost_as_the_helm_changes_hands, 0,
                        seeds ? (int)strtol(seeds, NULL, 10) : 6);
    tcase_add_test(tests, a_worker_spins_only_alone_in_a_vigil_after_a_short_wait);
    tcase_add_test(tests, a_worker_leaves_the_processor_of_another_and_keeps_its_affinity);
    tcase_add_test(tests, a_worker_gets_the_slot_that_it_filled_before);
    tcase_add_test(tests, but_a_long_list_is_not_searched_for_it);
}
