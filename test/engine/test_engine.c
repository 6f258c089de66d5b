/* What the engine offers its private user, the PyTorch replacement, and the iterator never uses. */
#include <sys/eventfd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "engine/engine.h"
#include "test/support/toy.h"
#include "workers/server_launcher.h"

enum { SLOT = 4096, DESCRIPTORS = 300 };
enum { PLAIN = 'p', WAITS = 'w', ATTACHES = 'a', GROWS_TWICE = 'g', KEEPS = 'k', LOOKS = 'l' };

static atomic_int *released;

static stoker_status attach_descriptors(task *t, stoker_error *error)
{
    for (int i = 1; i <= DESCRIPTORS; i++) {
        int fd = eventfd(i, 0);
        require(buffer_append(t->fds, &fd, sizeof fd));
    }
    return task_reserve(t, 2 * SLOT, error);
}

/* The payload is one letter, which also goes into the slot. */
static stoker_status run(void *user, task *t, stoker_error *error)
{
    (void)user;
    static const uint8_t *kept;
    uint8_t kind = t->data[0] = t->payload.data[0];
    if (kind == WAITS)
        await(*released);
    if (kind == KEEPS) {
        kept = t->data;
        segment_retain(t->memory);
        t->slot_kept = true;
    }
    if (kind == LOOKS)
        require(buffer_append(t->reply, kept, 1));
    if (kind == GROWS_TWICE) {
        TRY(task_reserve(t, 2 * SLOT, error));
        return task_reserve(t, 8 * SLOT, error);
    }
    return kind == ATTACHES ? attach_descriptors(t, error) : STOKER_OK;
}

static engine *open_engine(bool any_order)
{
    static const worker_body body = {.run = run};
    engine_options options = {
        .crew = {.workers = 2, .status_interval = 50 * MILLISECOND, .shutdown_grace = SECOND},
        .numa = PLACEMENT_OFF,
        .slot_size = SLOT,
        .memory_limit = 64 * MIB,
        .min_depth = 2,
        .max_depth = 2,
        .any_order = any_order};
    launcher *l;
    engine *e;
    released = shared_memory(sizeof *released);
    assert_ok(server_launcher_fork(&l, &body, false, options.crew.status_interval, &err));
    assert_ok(engine_open(&e, &options, l, &err));
    return e;
}

static void submit(engine *e, uint8_t kind, int worker)
{
    assert_ok(engine_submit(e, &(job_request){{&kind, 1}, 1, 1, worker, 1}, &err));
}

static job *take(engine *e, uint8_t kind)
{
    job *j;
    assert_ok(engine_take(e, true, &j, &err));
    ck_assert_ptr_null(job_get_result(j).error);
    ck_assert_int_eq(job_get_result(j).host[0], kind);
    return j;
}

static job *run_one(engine *e, uint8_t kind)
{
    submit(e, kind, 0);
    return take(e, kind);
}

START_TEST(jobs_pass_a_slow_one_when_any_order_will_do)
{
    engine *e = open_engine(true);
    submit(e, WAITS, 0);
    for (int i = 0; i < 5; i++) {
        submit(e, PLAIN, 1);
        job_release(take(e, PLAIN), true);
    }
    *released = 1;
    job_release(take(e, WAITS), true);
    job *none;
    ck_assert_int_eq(engine_take(e, false, &none, &err), STOKER_AGAIN);
    engine_close(e);
}
END_TEST

START_TEST(descriptors_come_with_a_reply_and_a_grown_slot)
{
    engine *e = open_engine(false);
    job *j = run_one(e, ATTACHES);
    span fds = job_get_result(j).fds;
    eventfd_t count = 0, held;
    for (int fd; span_read(&fds, &fd, sizeof fd);)
        require(eventfd_read(fd, &held) == 0 && held == ++count);
    ck_assert_int_eq(count, DESCRIPTORS);
    ck_assert_uint_eq(job_get_result(j).bytes, 2 * SLOT);
    job_release(j, true);
    job_release(run_one(e, GROWS_TWICE), true);
    engine_close(e);
}
END_TEST

START_TEST(a_slot_that_a_worker_keeps_is_not_filled_again)
{
    engine *e = open_engine(false);
    job_release(run_one(e, KEEPS), true);
    for (int i = 0; i < 8; i++)
        job_release(run_one(e, i % 2 ? PLAIN : GROWS_TWICE), true);
    job *j = run_one(e, LOOKS);
    ck_assert_int_eq(job_get_result(j).reply.data[0], KEEPS);
    job_release(j, true);
    engine_close(e);
}
END_TEST

START_TEST(a_job_that_outlives_the_engine_holds_no_descriptor)
{
    int before = count_resources().descriptors;
    engine *e = open_engine(false);
    job *j = run_one(e, PLAIN);
    engine_close(e);
    ck_assert_int_eq(count_resources().descriptors, before);
    ck_assert_int_eq(job_get_result(j).host[0], PLAIN);
    job_release(j, true);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, jobs_pass_a_slow_one_when_any_order_will_do);
    tcase_add_test(tests, descriptors_come_with_a_reply_and_a_grown_slot);
    tcase_add_test(tests, a_slot_that_a_worker_keeps_is_not_filled_again);
    tcase_add_test(tests, a_job_that_outlives_the_engine_holds_no_descriptor);
}
