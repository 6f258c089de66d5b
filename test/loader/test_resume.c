/* States, ranks and streams: no sample is lost or repeated, however a job is cut up. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/toy.h"

enum { STATE_SIZE = 4096, MAX_RANKS = 5, MAX_LENGTH = 70 };

static const char *const tails[] = {"keep", "drop", "pad"};

static void save(stoker_loader *loader, char state[STATE_SIZE])
{
    assert_ok(stoker_state_save(loader, state, STATE_SIZE, NULL, &err));
}

static stoker_status load(stoker_loader *loader, const char *state)
{
    return stoker_state_load(loader, state, strlen(state), &err);
}

typedef struct job {
    int world, batch_size, tail;
    stoker_loader *ranks[MAX_RANKS];
} job;

static job start_job(toy *t, rng *r, int tail, const char *state)
{
    job j = {1 + (int)rng_below(r, MAX_RANKS), 1 + (int)rng_below(r, 6), tail};
    while (tail == 1 && j.world * j.batch_size > t->length)
        j.world > 1 ? j.world-- : j.batch_size--;
    for (int rank = 0; rank < j.world; rank++) {
        j.ranks[rank] =
            open_toy(t, text("shuffle=true seed=5 batch_size=%d tail=%s rank=%d "
                             "world_size=%d workers=%d",
                             j.batch_size, tails[tail], rank, j.world, (int)rng_below(r, 3)));
        if (state)
            assert_ok(load(j.ranks[rank], state));
    }
    return j;
}

static void end_job(job *j)
{
    for (int rank = 0; rank < j->world; rank++)
        stoker_close(j->ranks[rank]);
}

/* Appends each sample's number and seed, in the global order. False at the epoch's end, which all
 * ranks must reach together. */
static bool take_step(job *j, int64_t (*seen)[2], int *count)
{
    int ends = 0;
    int64_t fewest = INT64_MAX, most = 0;
    for (int rank = 0; rank < j->world; rank++) {
        stoker_batch *batch;
        stoker_status status = stoker_next(j->ranks[rank], &batch, &err);
        if ((ends += status == STOKER_END))
            continue;
        assert_ok(status);
        int64_t rows = stoker_batch_rows(batch), samples = 0;
        for (int64_t row = 0; row < rows; row++)
            if (stoker_batch_valid(batch)[row])
                memcpy(seen[*count + samples++],
                       (int64_t *)stoker_batch_at(batch, 0)->data + 3 * row, sizeof *seen);
        require(rows == (j->tail == 0 ? max_i64(samples, 1) : j->batch_size));
        *count += (int)samples;
        fewest = min_i64(fewest, samples);
        most = max_i64(most, samples);
        stoker_batch_release(batch);
    }
    require(ends == j->world || (ends == 0 && most - fewest <= 1));
    return ends == 0;
}

START_TEST(any_job_resumes_as_any_other_with_every_sample_once)
{
    rng r = {_i};
    toy t = {1 + (int64_t)rng_below(&r, _i % 4 ? MAX_LENGTH : 4)};
    int tail = _i % 3, epoch = (int)rng_below(&r, 3), count = 0, whole_count = 0;
    int64_t seen[MAX_LENGTH][2] = {{0}}, whole[MAX_LENGTH][2] = {{0}};
    job one = {1, 1, 0, {open_toy(&t, "shuffle=true seed=5 workers=0")}};
    assert_ok(stoker_seek(one.ranks[0], epoch, 0, &err));
    while (take_step(&one, whole, &whole_count))
        continue;
    end_job(&one);

    job before = start_job(&t, &r, tail, NULL);
    for (int i = 0; i < epoch; i += !take_step(&before, seen, &(int){0}))
        continue;
    int64_t steps = (int64_t)rng_below(&r, stoker_length(before.ranks[0]) + 1);
    for (int64_t i = 0; i < steps; i++)
        require(take_step(&before, seen, &count));
    char state[STATE_SIZE], other[STATE_SIZE];
    save(before.ranks[0], state);
    save(before.ranks[before.world - 1], other);
    ck_assert_str_eq(state, other);
    end_job(&before);

    job after = start_job(&t, &r, tail, state);
    while (take_step(&after, seen, &count))
        continue;
    end_job(&after);
    int64_t largest_step =
        max_i64(before.world * before.batch_size, after.world * after.batch_size);
    ck_assert(tail == 1 ? t.length - count < largest_step : count == t.length);
    ck_assert_mem_eq(seen, whole, count * sizeof *seen);
}
END_TEST

static const struct {
    toy toy;
    const char *options;
} runs[] = {
    {{23}, "shuffle=true"},
    {{23, .text_scale = 4}, "shuffle=true tail=drop rank=1 world_size=2"},
    {{23}, "shuffle=true epoch_steps=4"},
    {{4}, "weights=[1,2,3,4] epoch_steps=5"},
    {{23, .lanes = 3}, ""},
    {{24, .lanes = 3, .tells = true}, "tail=drop"},
    {{23, .text_scale = 4, .lanes = 2, .tells = true}, "tail=pad"},
    {{23, .lanes = 4, .tells = true}, "epoch_steps=5 rank=1 world_size=2"},
    {{23, .lanes = 4}, "epoch_steps=5"},
};

START_TEST(a_resumed_run_gives_the_bytes_of_an_unbroken_one)
{
    toy t = runs[_i].toy;
    char options[128], state[STATE_SIZE];
    snprintf(options, sizeof options, "batch_size=4 %s", runs[_i].options);
    stoker_loader *first = open_toy(&t, text("%s workers=2", options));
    stoker_loader *second = open_toy(&t, text("%s workers=3", options));
    stoker_loader *unbroken = open_toy(&t, text("%s workers=0", options));
    for (int point = 0; point < 16; point++) {
        save(first, state);
        assert_ok(load(second, state));
        assert_ok(stoker_seek(unbroken, 0, 0, &err));
        digest_next(unbroken, point);
        ck_assert_uint_eq(digest_next(second, 15), digest_next(unbroken, 15));
        digest_next(first, 1);
    }
    stoker_close(first);
    stoker_close(unbroken);
    stoker_close(second);
}
END_TEST

START_TEST(a_state_after_the_last_batch_resumes_with_the_end)
{
    toy t = {10};
    char state[STATE_SIZE];
    stoker_loader *loader = open_toy(&t, "batch_size=4 tail=drop");
    digest_next(loader, 2);
    save(loader, state);
    stoker_close(loader);
    loader = open_toy(&t, "batch_size=1");
    assert_ok(load(loader, state));
    ck_assert_int_eq(skip_batch(loader), STOKER_END);
    ck_assert_int_eq(stoker_get_stats(loader)->epoch, 1);
    stoker_close(loader);
}
END_TEST

START_TEST(a_stream_gives_every_sample_once_and_its_ranks_do_not_overlap)
{
    rng r = {_i};
    toy t = {1 + (int64_t)rng_below(&r, MAX_LENGTH), .lanes = 1 + (int64_t)rng_below(&r, 7)};
    int64_t got[MAX_LENGTH];
    stoker_loader *loader = open_toy(&t, text("batch_size=%d workers=%d", 1 + _i % 5, _i % 4));
    ck_assert_int_eq(stoker_length(loader), -1);
    for (int epoch = 0; epoch < 2; epoch++) {
        bool seen[MAX_LENGTH] = {0};
        ck_assert_int_eq(read_epoch(loader, got, MAX_LENGTH), t.length);
        for (int i = 0; i < t.length; seen[got[i++]] = true)
            require(!seen[got[i]]);
    }
    stoker_close(loader);
    t = (toy){20, .lanes = 6};
    loader = open_toy(&t, text("batch_size=5 epoch_steps=7 world_size=3 rank=%d", _i % 3));
    ck_assert_int_eq(read_epoch(loader, got, MAX_LENGTH), 35);
    for (int i = 0; i < 35; i++)
        require(got[i] % 3 == _i % 3);
    stoker_close(loader);
}
END_TEST

START_TEST(a_lane_that_would_not_open_comes_back)
{
    int64_t got[8];
    toy t = {8, .lanes = 2, .failing_opens = 1};
    stoker_loader *loader = open_toy(&t, _i ? "workers=1 epoch_steps=4" : "workers=1");
    assert_fails(skip_batch(loader), STOKER_ERROR_IO, "lane 0: not now");
    int64_t count = read_epoch(loader, got, 8);
    if (_i) {
        ck_assert(count == 3 && got[0] == 1 && got[1] == 2 && got[2] == 3);
    } else {
        ck_assert(count == 4 && got[0] == 1 && got[3] == 7);
        ck_assert_int_eq(read_epoch(loader, got, 8), 8);
    }
    stoker_close(loader);
}
END_TEST

START_TEST(an_epoch_with_no_batch_draws_a_warning)
{
    toy t = {8, .lanes = 4};
    stoker_loader *loader = open_toy(&t, "batch_size=3 tail=drop");
    ck_assert_int_eq(skip_batch(loader), STOKER_END);
    ck_assert(strstr(toy_log, "the epoch gave no batch"));
    stoker_close(loader);
}
END_TEST

static stoker_status forbid_early_samples(int64_t number, stoker_error *error)
{
    if (number < 40)
        abort();
    (void)error;
    return STOKER_OK;
}

START_TEST(a_stream_that_tells_its_position_does_not_replay)
{
    toy t = {100, .lanes = 2, .tells = true};
    char state[STATE_SIZE];
    stoker_loader *loader = open_toy(&t, "batch_size=10 workers=0");
    digest_next(loader, 4);
    save(loader, state);
    uint64_t expected = digest_next(loader, 5);
    stoker_close(loader);
    t.trap = forbid_early_samples;
    loader = open_toy(&t, "batch_size=10 workers=0");
    assert_ok(load(loader, state));
    ck_assert_uint_eq(digest_next(loader, 5), expected);
    stoker_close(loader);
}
END_TEST

/* What was prefetched could not be read again. */
START_TEST(a_single_pass_stream_only_goes_on)
{
    toy t = {10, .lanes = 1, .single_pass = true};
    int64_t got[10];
    stoker_loader *loader = open_toy(&t, text("batch_size=2 workers=%d", _i));
    assert_fails(stoker_seek(loader, 3, 0, &err), STOKER_ERROR_ARGUMENT, "only once");
    assert_ok(stoker_seek(loader, 0, 0, &err));
    digest_next(loader, 1);
    assert_fails(stoker_seek(loader, 0, 0, &err), STOKER_ERROR_ARGUMENT, "only once");
    ck_assert_int_eq(read_epoch(loader, got, 10), 8);
    ck_assert_int_eq(got[0], 2);
    assert_ok(stoker_seek(loader, 1, 0, &err));
    stoker_close(loader);
}
END_TEST

static const struct {
    toy saved, loaded;
    const char *options, *reason;
} strangers[] = {
    {{10}, {11}, "", "other data: the dataset had 10 samples and now has 11"},
    {{10}, {10, .fingerprint = 1}, "", "other data"},
    {{10}, {10, .lanes = 1}, "", "saved from indexed data, and this is read as a stream"},
    {{10}, {10}, "seed=3", "seed 0, and the seed is now 3"},
    {{10}, {10}, "shuffle=true", "`shuffle: false`"},
    {{10}, {10}, "subset.stop=9", "another order: `subset.stop` was not set and is now 9"},
    {{10, .lanes = 4}, {10, .lanes = 4}, "lanes=2", "with 4 lanes"},
    {{10, .lanes = 1}, {10, .lanes = 1, .single_pass = true}, "", "only once"},
};

START_TEST(a_state_from_elsewhere_is_refused)
{
    toy saved = strangers[_i].saved, loaded = strangers[_i].loaded;
    char state[STATE_SIZE];
    stoker_loader *loader = open_toy(&saved, "workers=0");
    digest_next(loader, 3);
    save(loader, state);
    stoker_close(loader);
    loader = open_toy(&loaded, text("workers=0 %s", strangers[_i].options));
    assert_fails(load(loader, state), STOKER_ERROR_STATE, strangers[_i].reason);
    ck_assert_int_eq(stoker_get_stats(loader)->step, 0);
    stoker_close(loader);
}
END_TEST

START_TEST(any_damage_is_refused)
{
    toy t = {100, .lanes = _i * 2, .tells = true};
    char state[STATE_SIZE];
    stoker_loader *loader = open_toy(&t, "workers=0");
    digest_next(loader, 13);
    save(loader, state);
    for (size_t at = 0; at + 1 < strlen(state); at++) {
        require(stoker_state_load(loader, state, at, &err) == STOKER_ERROR_STATE);
        state[at] ^= 1;
        require(load(loader, state) == STOKER_ERROR_STATE);
        state[at] ^= 1;
    }
    assert_ok(load(loader, state));
    strstr(state, "\"version\": 1")[11] = '2';
    assert_fails(load(loader, state), STOKER_ERROR_STATE, "newer");
    stoker_close(loader);
}
END_TEST

/* What users have stored. These texts stay, whatever later formats look like. */
START_TEST(states_of_format_1_open)
{
    static const char *const states[] = {
        "{\"format\": \"stoker-state\", \"version\": 1, \"order_version\": 1, \"data\": "
        "\"c3b850b926b19551\", \"seed\": \"8\", \"shuffle\": true, \"sampler\": "
        "\"3a674f4e04536737\", \"errors\": 0, \"place\": {\"epoch\": 1, \"position\": 35, "
        "\"origin\": 0, \"ended\": false}, \"checksum\": \"6b632722a925d929\"}",
        "{\"format\": \"stoker-state\", \"version\": 1, \"order_version\": 1, \"data\": "
        "\"f85d28512d081c40\", \"seed\": \"8\", \"shuffle\": true, \"sampler\": "
        "\"0000000000000000\", \"errors\": 0, \"place\": {\"epoch\": 1, \"step\": 4, \"ended\": "
        "false, \"rank\": 0, \"world_size\": 1, \"first_pass\": 1, \"turn\": 0, \"lanes\": "
        "[{\"count\": 14, \"ended\": false, \"checkpoint\": 14, \"pass\": 1, \"pass_start\": 0, "
        "\"position\": \"1c00000000000000\"}, {\"count\": 14, \"ended\": false, \"checkpoint\": "
        "14, \"pass\": 1, \"pass_start\": 0, \"position\": \"1d00000000000000\"}]}, \"checksum\": "
        "\"cff357955183b25d\"}"};
    toy t = {100, .lanes = _i * 2, .tells = true};
    stoker_loader *loader = open_toy(&t, "workers=0 shuffle=true seed=8 batch_size=7");
    digest_next(loader, 20);
    uint64_t expected = digest_next(loader, 20);
    assert_ok(load(loader, states[_i]));
    ck_assert_uint_eq(digest_next(loader, 20), expected);
    stoker_close(loader);
}
END_TEST

static int64_t write_one_byte(void *user, const void *data, size_t size)
{
    return size > 0 && buffer_append(user, data, 1);
}

static int64_t read_one_byte(void *user, void *data, size_t size)
{
    return size > 0 && span_read(user, data, 1);
}

START_TEST(a_state_goes_through_buffers_files_and_callbacks)
{
    toy t = {100};
    stoker_loader *loader = open_toy(&t, "shuffle=true");
    digest_next(loader, 5);
    size_t size;
    buffer written = {0};
    assert_fails(stoker_state_save(loader, NULL, 0, &size, &err), STOKER_ERROR_ARGUMENT, "needs");
    assert_ok(stoker_state_write(loader, write_one_byte, &written, &err));
    assert_ok(stoker_state_save_file(loader, "state.json", &err));
    ck_assert_uint_eq(written.size, size);
    uint64_t expected = digest_next(loader, 5);
    assert_ok(stoker_state_read(loader, read_one_byte, &(span){written.data, size}, &err));
    ck_assert_uint_eq(digest_next(loader, 5), expected);
    assert_ok(stoker_state_load_file(loader, "state.json", &err));
    ck_assert_uint_eq(digest_next(loader, 5), expected);
    write_text("empty.json", "");
    assert_fails(stoker_state_load_file(loader, "empty.json", &err), STOKER_ERROR_STATE,
                 "empty.json: cannot resume");
    buffer_free(&written);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_job_resumes_as_any_other_with_every_sample_once, 0,
                        cases_of(120));
    tcase_add_loop_test(tests, a_resumed_run_gives_the_bytes_of_an_unbroken_one, 0, COUNT_OF(runs));
    tcase_add_test(tests, a_state_after_the_last_batch_resumes_with_the_end);
    tcase_add_loop_test(tests, a_stream_gives_every_sample_once_and_its_ranks_do_not_overlap, 0,
                        20);
    tcase_add_loop_test(tests, a_lane_that_would_not_open_comes_back, 0, 2);
    tcase_add_test(tests, an_epoch_with_no_batch_draws_a_warning);
    tcase_add_test(tests, a_stream_that_tells_its_position_does_not_replay);
    tcase_add_loop_test(tests, a_single_pass_stream_only_goes_on, 0, 2);
    tcase_add_loop_test(tests, a_state_from_elsewhere_is_refused, 0, COUNT_OF(strangers));
    tcase_add_loop_test(tests, any_damage_is_refused, 0, 2);
    tcase_add_loop_test(tests, states_of_format_1_open, 0, 2);
    tcase_add_test(tests, a_state_goes_through_buffers_files_and_callbacks);
}
