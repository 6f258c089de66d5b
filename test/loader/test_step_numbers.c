/* Step numbers, lengths and seeks after resuming with other ranks or another batch size. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/documents.h"

enum { STATE_SIZE = 1024, MOST_BATCHES = 1024, EPOCH_STEPS = 9 };

static const char *const groupings[] = {"", "pack.length=16 pack.method=split", "pack.length=16",
                                        "bucket.budget=40 bucket.window=20"};

typedef struct seen_batch {
    int64_t epoch, step;
    uint64_t digest;
} seen_batch;

static seen_batch take(stoker_loader *loader)
{
    stoker_batch *batch = next_batch(loader);
    seen_batch seen = {stoker_batch_epoch(batch), stoker_batch_step(batch), batch_digest(batch)};
    stoker_batch_release(batch);
    return seen;
}

static stoker_loader *resume_as(stoker_loader *before, stoker_loader *after)
{
    char state[STATE_SIZE];
    assert_ok(stoker_state_save(before, state, sizeof state, NULL, &err));
    stoker_close(before);
    assert_ok(stoker_state_load(after, state, strlen(state), &err));
    return after;
}

static stoker_loader *open_random_job(documents *d, rng *r, const char *options)
{
    int ranks = 1 + (int)rng_below(r, 4);
    int rows = strstr(options, "bucket") ? 8 : 1 + (int)rng_below(r, 3);
    return open_documents(
        d, text("%s world_size=%d batch_size=%d workers=0 shuffle=true", options, ranks, rows));
}

/* Two epochs' ends. Steps count up by one, to the length that the loader gives. */
static int take_epochs(stoker_loader *loader, seen_batch *seen)
{
    int count = 0;
    for (int epochs = 0; epochs < 2; epochs++) {
        int64_t length = stoker_length(loader);
        for (int64_t step = stoker_get_stats(loader)->step; step < length; step++) {
            require(count < MOST_BATCHES);
            seen[count] = take(loader);
            require(seen[count++].step == step);
        }
        require(skip_batch(loader) == STOKER_END);
    }
    return count;
}

START_TEST(a_seek_finds_the_batch_that_had_that_number)
{
    static seen_batch seen[MOST_BATCHES];
    rng r = {_i};
    documents d = {.count = 150, .longest = 30, .fingerprint = 1};
    char *options =
        strdup(text("%s %s", groupings[_i % 4],
                    (const char *[]){"epoch_steps=9", "tail=keep", "tail=drop"}[_i / 4 % 3]));
    stoker_loader *loader = open_random_job(&d, &r, options);
    for (int resumes = 0; resumes < 2; resumes++) {
        for (uint64_t steps = 1 + rng_below(&r, 14); steps > 0; steps--)
            take(loader);
        int64_t step = stoker_get_stats(loader)->step;
        loader = resume_as(loader, open_random_job(&d, &r, options));
        if (strstr(options, "epoch_steps"))
            require(stoker_get_stats(loader)->step == step && stoker_length(loader) == EPOCH_STEPS);
    }
    int count = take_epochs(loader, seen);
    for (int i = 0; i < 12; i++) {
        seen_batch wanted = seen[i == 0 ? 0 : rng_below(&r, count)];
        assert_ok(stoker_seek(loader, wanted.epoch, wanted.step, &err));
        require(take(loader).digest == wanted.digest);
    }
    stoker_close(loader);
    free(options);
}
END_TEST

static int64_t first_index(stoker_loader *loader)
{
    stoker_batch *batch = next_batch(loader);
    int64_t index = stoker_batch_indices(batch)[0];
    stoker_batch_release(batch);
    return index;
}

static stoker_loader *open_on_ranks(toy *t, int ranks)
{
    return open_toy(t, text("epoch_steps=100 batch_size=2 workers=0 world_size=%d", ranks));
}

START_TEST(an_epoch_keeps_its_steps_on_fewer_ranks)
{
    toy t = {100000};
    stoker_loader *loader = open_on_ranks(&t, 4);
    assert_ok(stoker_seek(loader, 1, 60, &err));
    loader = resume_as(loader, open_on_ranks(&t, 2));
    for (int64_t step = 60; step < 100; step++)
        require(first_index(loader) == 800 + 480 + (step - 60) * 4);
    require(skip_batch(loader) == STOKER_END);
    assert_ok(stoker_seek(loader, 3, 0, &err));
    ck_assert_int_eq(first_index(loader), 800 + 480 + 160 + 400);
    assert_ok(stoker_seek(loader, 1, 0, &err));
    ck_assert_int_eq(first_index(loader), 800);
    assert_ok(stoker_seek(loader, 0, 1, &err));
    ck_assert_int_eq(first_index(loader), 4);
    stoker_close(loader);
}
END_TEST

static stoker_status load_without_step(stoker_loader *loader, const char *saved)
{
    json_t *state = json_loads(saved, 0, NULL);
    json_object_del(json_object_get(state, "place"), "step");
    json_object_del(state, "checksum");
    char *content = json_dumps(state, JSON_COMPACT | JSON_SORT_KEYS);
    json_object_set_new(
        state, "checksum",
        json_sprintf("%016llx", (unsigned long long)XXH3_64bits(content, strlen(content))));
    free(content);
    content = json_dumps(state, 0);
    stoker_status status = stoker_state_load(loader, content, strlen(content), &err);
    free(content);
    json_decref(state);
    return status;
}

START_TEST(a_state_without_a_step_goes_on_in_order)
{
    toy t = {100000};
    char state[STATE_SIZE];
    stoker_loader *loader = open_on_ranks(&t, 4);
    assert_ok(stoker_seek(loader, 0, 60, &err));
    assert_ok(stoker_state_save(loader, state, sizeof state, NULL, &err));
    assert_ok(load_without_step(loader, state));
    ck_assert_int_eq(take(loader).step, 60);
    ck_assert_str_eq(toy_log, "");
    stoker_close(loader);

    loader = open_on_ranks(&t, 2);
    assert_ok(load_without_step(loader, state));
    ck_assert(strstr(toy_log, "holds no step number"));
    ck_assert_int_eq(stoker_get_stats(loader)->step, 100);
    ck_assert_int_eq(first_index(loader), 480);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_seek_finds_the_batch_that_had_that_number, 0, cases_of(240));
    tcase_add_test(tests, an_epoch_keeps_its_steps_on_fewer_ranks);
    tcase_add_test(tests, a_state_without_a_step_goes_on_in_order);
}
