/* The hook through which a language runtime ends a wait. */
#include "test/support/toy.h"

static atomic_int *questions;
static int patience;

static bool lose_patience(void *user)
{
    (void)user;
    return ++*questions == patience;
}

static stoker_status dawdle(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    sleep_ms(25);
    return STOKER_OK;
}

/* Or a worker could finish the batch before the caller comes to wait for it. */
static stoker_status await_a_question(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    await(*questions > 0);
    return STOKER_OK;
}

START_TEST(it_ends_a_wait_and_nothing_is_lost)
{
    questions = shared_memory(sizeof *questions);
    toy t = {12};
    const char *options = text("workers=%d batch_size=12", _i);
    uint64_t expected = digest_run(&t, options, 1);
    t.trap = _i ? await_a_question : dawdle;
    t.hooks.interrupted = lose_patience;
    patience = 1;
    stoker_loader *loader = open_toy(&t, options);
    ck_assert_int_eq(skip_batch(loader), STOKER_INTERRUPTED);
    ck_assert_uint_eq(digest_next(loader, 1), expected);
    stoker_close(loader);
}
END_TEST

START_TEST(asking_does_not_hold_off_the_timeout)
{
    questions = shared_memory(sizeof *questions);
    toy t = {10000, .trap = dawdle, .hooks.interrupted = lose_patience};
    stoker_loader *loader = open_toy(&t, "workers=1 batch_size=10000 timeout=100ms");
    ck_assert_int_eq(skip_batch(loader), STOKER_ERROR_TIMEOUT);
    ck_assert_int_gt(*questions, 1);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_ends_a_wait_and_nothing_is_lost, 0, 2);
    tcase_add_test(tests, asking_does_not_hold_off_the_timeout);
}
