/* Changing the batch size of a running loader. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/documents.h"

enum { STATE_SIZE = 2048, LENGTH = 9000 };

static const int64_t ramp[] = {2, 8, 3, 600, 1, 2000, 8};

static const struct {
    toy toy;
    const char *options;
} jobs[] = {
    {{LENGTH}, "workers=0"},
    {{LENGTH}, "workers=2"},
    {{LENGTH, .text_scale = 9}, "workers=2 tail=pad"},
    {{LENGTH, .fills_many = true}, "workers=1 epoch_steps=100"},
    {{LENGTH}, "workers=2 job_lanes=8"},
    {{LENGTH, .lanes = 1, .tells = true}, "workers=2"},
};

START_TEST(a_ramp_gives_the_same_samples_and_spares_held_batches)
{
    static int64_t expected[LENGTH];
    toy t = jobs[_i].toy;
    stoker_loader *plain = open_toy(&t, text("shuffle=true batch_size=90 %s", jobs[_i].options));
    stoker_loader *loader = open_toy(&t, text("shuffle=true batch_size=2 %s", jobs[_i].options));
    stoker_batch *held[2 * COUNT_OF(ramp)];
    read_epoch(plain, expected, LENGTH);
    int64_t done = 0;
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        int64_t size = ramp[i / 2];
        assert_ok(stoker_set_batch_size(loader, size, &err));
        held[i] = next_batch(loader);
        require(stoker_batch_rows(held[i]) == size && stoker_batch_step(held[i]) == (int64_t)i);
        require(stoker_get_info(loader)->batch_size == size);
        require(stoker_schema(loader, 0)->shape[0] == size);
    }
    for (size_t i = 0; i < COUNT_OF(held); done += ramp[i++ / 2]) {
        check_toy_batch(held[i], &t);
        require(memcmp(stoker_batch_indices(held[i]), expected + done, ramp[i / 2] * 8) == 0);
        stoker_batch_release(held[i]);
    }
    ck_assert_int_eq(stoker_get_stats(loader)->restarts, 0);
    stoker_close(plain);
    stoker_close(loader);
}
END_TEST

static stoker_loader *open_kind(int kind)
{
    static documents d = {300, 60};
    static toy t = {200};
    static const char *const options[] = {"", "tail=drop", "epoch_steps=5", "pack.length=64",
                                          "pack={length:~64,method:~split} epoch_steps=5"};
    const char *all =
        text("workers=1 shuffle=true batch_size=2 rank=1 world_size=2 %s", options[kind]);
    return kind < 3 ? open_toy(&t, all) : open_documents(&d, all);
}

START_TEST(a_state_resumes_a_ramp_exactly)
{
    char state[STATE_SIZE];
    stoker_loader *loader = open_kind(_i);
    for (int64_t size = 3; size < 15; size += 2) {
        digest_next(loader, 3);
        assert_ok(stoker_set_batch_size(loader, size, &err));
        digest_next(loader, size % 3);
        assert_ok(stoker_state_save(loader, state, STATE_SIZE, NULL, &err));
        stoker_loader *resumed = open_kind(_i);
        assert_ok(stoker_state_load(resumed, state, strlen(state), &err));
        ck_assert_int_eq(stoker_get_info(resumed)->batch_size, size);
        ck_assert_int_eq(stoker_get_stats(resumed)->step, stoker_get_stats(loader)->step);
        ck_assert_int_eq(stoker_length(resumed), stoker_length(loader));
        ck_assert_uint_eq(digest_next(resumed, 4), digest_next(loader, 4));
        stoker_close(resumed);
    }
    stoker_close(loader);
}
END_TEST

START_TEST(a_size_that_cannot_work_changes_nothing)
{
    static const struct {
        const char *options;
        int64_t size;
        stoker_status status;
        const char *reason;
    } cases[] = {{"", 0, STOKER_ERROR_ARGUMENT, "to 0: expected from 1"},
                 {"tail=drop", 500, STOKER_ERROR_CONFIG, "`drop` leaves no batch"},
                 {"tail=drop pack.length=64", 500, STOKER_ERROR_CONFIG, "`drop` leaves no batch"},
                 {"memory_limit=1MiB", 1000000, STOKER_ERROR_MEMORY, "memory_limit"},
                 {"bucket={budget:~99,by:~tokens}", 9, STOKER_ERROR_ARGUMENT, "under `bucket`"}};
    documents d = {100, 60};
    stoker_loader *loader =
        open_documents(&d, text("workers=1 batch_size=4 %s", cases[_i].options));
    stoker_loader *twin = open_documents(&d, text("workers=0 batch_size=4 %s", cases[_i].options));
    ck_assert_uint_eq(digest_next(loader, 2), digest_next(twin, 2));
    assert_fails(stoker_set_batch_size(loader, cases[_i].size, &err), cases[_i].status,
                 cases[_i].reason);
    ck_assert_uint_eq(digest_next(loader, 40), digest_next(twin, 40));
    stoker_close(loader);
    stoker_close(twin);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_ramp_gives_the_same_samples_and_spares_held_batches, 0,
                        COUNT_OF(jobs));
    tcase_add_loop_test(tests, a_state_resumes_a_ramp_exactly, 0, 5);
    tcase_add_loop_test(tests, a_size_that_cannot_work_changes_nothing, 0, 5);
}
