/* Fails the Nth call of each kind in each process, for every N, once or from then on. */
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "test/faults/intercept.h"
#include "test/support/fake_cuda.h"
#include "test/support/toy.h"

enum { EPOCHS = 2, MOST_STEPS = 4, HELD = 5, MOST_ERRORS = 12 };

static struct {
    atomic_int calls, failures;
} * counts;

static call failing_call;
static role failing_role;
static int nth;
static bool lasting;

static bool fail_nth(call c, role r)
{
    if (c != failing_call || r != failing_role)
        return false;
    int number = ++counts->calls;
    bool fail = number == nth || (lasting && number > nth);
    counts->failures += fail;
    return fail;
}

static const struct {
    toy toy;
    const char *options;
} scenes[] = {
    {{12}, "workers=2 batch_size=3 prefetch=2 weights=[1,1,1,1,1,1,1,1,1,1,1,1]"},
    {{12, .text_scale = 30000}, "workers=2 batch_size=3 prefetch=2 shuffle=true"},
    {{12, .text_scale = 30000, .lanes = 2, .tells = true}, "workers=2 batch_size=3"},
    {{12, .text_scale = 30000}, "workers=0 batch_size=3"},
    {{12, .text_scale = 30000}, "workers=1 batch_size=3 prefetch=2 pin=register"},
};

static uint64_t digests[EPOCHS][MOST_STEPS];

static int count_error(stoker_status status)
{
    require(status >= 0 || (err.status == status && err.message[0]));
    return status < 0;
}

static void check_batch(const stoker_batch *batch, const toy *t, bool trust_steps)
{
    uint64_t *digest = &digests[stoker_batch_epoch(batch)][stoker_batch_step(batch) % MOST_STEPS];
    check_toy_batch(batch, t);
    if (nth == 0)
        *digest = batch_digest(batch);
    require(!trust_steps || *digest == batch_digest(batch));
}

/* Keeps some batches, so that the pool grows, and returns how many errors it met. */
static int iterate(stoker_loader *loader, const toy *t, stoker_batch **held)
{
    int errors = 0, batches = 0;
    for (int epoch = 0; epoch < EPOCHS && errors < MOST_ERRORS;) {
        stoker_batch *batch;
        stoker_status status = stoker_next(loader, &batch, &err);
        errors += count_error(status);
        epoch += status == STOKER_END;
        if (status != STOKER_OK)
            continue;
        check_batch(batch, t, errors == 0 || t->lanes == 0);
        if (batches++ < HELD)
            held[batches - 1] = batch;
        else
            stoker_batch_release(batch);
    }
    require(errors > 0 || batches == EPOCHS * MOST_STEPS);
    return errors;
}

static int play(toy *t, const char *options)
{
    stoker_loader *loader;
    stoker_batch *held[HELD] = {0};
    char state[2048];
    if (count_error(try_open(&loader, t, options)))
        return 1;
    int errors = iterate(loader, t, held);
    if (!count_error(stoker_state_save(loader, state, sizeof state, NULL, &err)))
        errors += count_error(stoker_state_load(loader, state, strlen(state), &err));
    stoker_close(loader);
    for (int i = 0; i < HELD; i++)
        stoker_batch_release(held[i]);
    return errors;
}

START_TEST(every_failure_gives_a_clean_error_or_a_recovery)
{
    int scene = _i % (int)COUNT_OF(scenes), rest = _i / (int)COUNT_OF(scenes);
    failing_call = rest % CALL_KINDS;
    lasting = rest / CALL_KINDS;
    toy t = scenes[scene].toy;
    char options[256];
    snprintf(options, sizeof options, "status_interval=5ms %s", scenes[scene].options);
    if (strstr(options, "pin="))
        use_fake_cuda();
    counts = shared_memory(sizeof *counts);
    resources before = count_resources();
    ck_assert_int_eq(play(&t, options), 0);
    int struck = 0;
    for (failing_role = 0; failing_role < ROLES; failing_role++) {
        for (nth = 1, counts->failures = 1; counts->failures > 0; nth++) {
            counts->calls = counts->failures = 0;
            before_call = fail_nth;
            int errors = play(&t, options);
            before_call = NULL;
            require(counts->failures > 0 || errors == 0);
            struck += counts->failures > 0;
            assert_resources(before);
        }
    }
    ck_assert(struck > 0 || strstr(options, "workers=0"));
}
END_TEST

static bool count_costly_calls(call c, role r)
{
    (void)r;
    counts->calls += c != CALL_SENDMSG && c != CALL_RECVMSG;
    return false;
}

static void count_descriptors(call c, role r, pid_t child, bool carried_fds)
{
    (void)c, (void)r, (void)child;
    counts->calls += carried_fds;
}

/* A queue may yet meet its longest moment, so being warm means one long stretch with no call. */
START_TEST(once_warm_a_batch_costs_no_allocation_mapping_or_descriptor)
{
    toy t = scenes[_i].toy;
    t.length = 1000000; /* opening a lane again is the dataset's allocation, not the runtime's */
    t.text_scale /= 3;
    if (strstr(scenes[_i].options, "pin="))
        use_fake_cuda();
    counts = shared_memory(sizeof *counts);
    before_call = count_costly_calls;
    after_call = count_descriptors;
    stoker_loader *loader =
        open_toy(&t, text("%s weights=null epoch_steps=100", scenes[_i].options));
    ck_assert_int_gt(counts->calls, 0);
    for (int stretch = 0; counts->calls > 0; stretch++) {
        ck_assert_int_lt(stretch, 20);
        counts->calls = 0;
        for (int i = 0; i < 900; i++)
            stoker_batch_release(next_batch(loader));
    }
    stoker_close(loader);
    before_call = NULL;
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_failure_gives_a_clean_error_or_a_recovery, 0,
                        COUNT_OF(scenes) * CALL_KINDS * (wants_fewer_cases() ? 1 : 2));
    tcase_add_loop_test(tests, once_warm_a_batch_costs_no_allocation_mapping_or_descriptor, 0,
                        COUNT_OF(scenes));
}
