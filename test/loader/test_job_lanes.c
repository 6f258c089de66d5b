/* Streams in job-wide lanes: ranks, resuming, faults and mixes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/dataset_rig.h"
#include "test/support/jobs.h"

enum { LANES = 24, LENGTH = LANES * 44, MOST_PASSES = 4 };

typedef struct seen {
    int times[MOST_PASSES][LENGTH];
} seen;

static void take_steps(test_job *j, int steps, seen *s)
{
    for (int i = 0; i < steps * j->ranks; i++) {
        stoker_batch *b = next_batch(j->loaders[i % j->ranks]);
        const int64_t(*x)[3] = stoker_batch_get(b, "x")->data;
        for (int64_t row = 0; row < stoker_batch_rows(b); row++)
            require(x[row][2] < MOST_PASSES && s->times[x[row][2]][x[row][0]]++ == 0);
        stoker_batch_release(b);
    }
}

START_TEST(a_job_resumes_on_other_ranks_with_every_sample_once)
{
    static const int worlds[][3] = {{1, 2, 6}, {4, 3, 1}, {8, 5, 2}, {2, 7, 8}};
    toy t = {.length = LENGTH, .lanes = LANES, .tells = _i / 4 % 2, .text_scale = 1};
    seen *s = calloc(1, sizeof *s);
    char *state = NULL;
    for (int run = 0; run < 3; run++) {
        int ranks = worlds[_i % 4][run], batch = 24 / ranks;
        test_job j = job_open(&t, NULL, ranks,
                              text("%s epoch_steps=9 workers=%d batch_size=%d", "job_lanes=24",
                                   ranks < 3 ? 2 : 0, batch));
        if (state)
            job_load(&j, state);
        take_steps(&j, 19, s);
        state = job_save(&j, _i / 8 ? ALL_RANKS : ranks - 1);
        job_close(&j);
    }
    free(state);
    for (int i = 0; i < LENGTH; i++)
        ck_assert_int_eq(s->times[0][i], 1);
    free(s);
}
END_TEST

static atomic_int *reads;

static stoker_status count_read(int64_t number, stoker_error *why)
{
    (void)number, (void)why;
    atomic_fetch_add(reads, 1);
    return STOKER_OK;
}

START_TEST(ranks_read_apart_and_all_their_states_spare_reading_again)
{
    toy t = {.length = LENGTH, .lanes = LANES, .tells = true, .trap = count_read};
    const char *options = "job_lanes=24 epoch_steps=100 workers=0 batch_size=6";
    reads = shared_memory(sizeof *reads);
    seen *s = calloc(1, sizeof *s);
    test_job j = job_open(&t, NULL, 4, options),
             next = job_open(&t, NULL, 2, text("%s batch_size=12", options));
    take_steps(&j, 20, s);
    ck_assert_int_eq(*reads, 480);
    job_load(&next, job_save(&j, ALL_RANKS));
    take_steps(&next, 21, s);
    ck_assert_int_lt(*reads, 42 * LANES);
    for (int i = 0; i < LENGTH; i++)
        ck_assert_int_eq(s->times[0][i], i < 41 * LANES);

    skip_batch(j.loaders[1]);
    char *uneven = job_save(&j, ALL_RANKS);
    assert_fails(stoker_state_load(next.loaders[0], uneven, strlen(uneven), &err),
                 STOKER_ERROR_STATE, "from different steps");
    free(uneven);
    job_close(&j);
    job_close(&next);
    free(s);
}
END_TEST

static const char *const endings[] = {"epoch_steps=7", "tail=keep", "tail=pad", "tail=drop"};

START_TEST(the_bytes_depend_on_neither_workers_nor_resuming)
{
    toy t = {.length = 203, .lanes = 12, .tells = _i % 2, .text_scale = 3};
    char options[128];
    snprintf(options, sizeof options, "job_lanes=12 batch_size=7 %s", endings[_i / 2]);
    uint64_t whole = digest_run(&t, text("%s workers=0", options), 70);
    ck_assert_uint_eq(digest_run(&t, text("%s workers=3 prefetch=11", options), 70), whole);
    test_job j = job_open(&t, NULL, 1, text("%s workers=2", options));
    test_job other = job_open(&t, NULL, 1, text("%s workers=1", options));
    for (int step = 0; step < 70; step += 3) {
        job_load(&other, job_save(&j, 0));
        ck_assert_uint_eq(digest_next(other.loaders[0], 3), digest_next(j.loaders[0], 3));
    }
    job_close(&j);
    job_close(&other);
}
END_TEST

START_TEST(an_epoch_without_steps_has_every_sample_once)
{
    toy t = {.length = 203, .lanes = 12};
    stoker_loader *loader = open_toy(&t, "job_lanes=12 batch_size=7 workers=2");
    for (int epoch = 0; epoch < 2; epoch++) {
        int64_t indices[256];
        int times[203] = {0};
        ck_assert_int_eq(read_epoch(loader, indices, 256), 203);
        for (int i = 0; i < 203; i++)
            require(times[indices[i]]++ == 0);
    }
    stoker_close(loader);
}
END_TEST

static stoker_status have_outages(int64_t number, stoker_error *why)
{
    (void)number;
    int turn = atomic_fetch_add(reads, 1);
    return turn % 50 < 48 || turn > 500 ? STOKER_OK
                                        : FAIL(why, STOKER_ERROR_UNAVAILABLE, "the store is down");
}

static stoker_status die_at_times(int64_t number, stoker_error *why)
{
    (void)number, (void)why;
    int turn = atomic_fetch_add(reads, 1);
    return turn % 90 == 89 && turn < 400 ? raise(SIGKILL) : STOKER_OK;
}

START_TEST(outages_and_deaths_change_no_batch)
{
    static const char *const ways[] = {"job_lanes=6", "job_lanes=6 epoch_steps=9", "lanes=3"};
    toy t = {.length = 203, .lanes = 6, .tells = true}, troubled = t;
    const char *options = text("%s batch_size=7 workers=2 on_error=replace", ways[_i / 2]);
    troubled.trap = _i % 2 ? have_outages : die_at_times;
    reads = shared_memory(sizeof *reads);
    stoker_loader *sound = open_toy(&t, options), *loader = open_toy(&troubled, options);
    int failures = 0;
    for (int step = 0; step < 60; step++) {
        stoker_batch *b, *expected = next_batch(sound);
        for (stoker_status status; (status = stoker_next(loader, &b, &err)) != STOKER_OK;) {
            require(status == STOKER_END || status == STOKER_ERROR_UNAVAILABLE);
            failures += status < 0;
        }
        ck_assert_uint_eq(batch_digest(b), batch_digest(expected));
        stoker_batch_release(b);
        stoker_batch_release(expected);
    }
    ck_assert_int_gt(_i % 2 ? failures : stoker_get_stats(loader)->restarts, 0);
    stoker_close(sound);
    stoker_close(loader);
}
END_TEST

static stoker_status spoil_one(int64_t number, stoker_error *why)
{
    return number == 17 ? FAIL(why, STOKER_ERROR_DATA, "it is spoilt") : STOKER_OK;
}

START_TEST(a_bad_sample_costs_only_its_own_batch)
{
    toy t = {.length = 203, .lanes = 6}, spoilt = t;
    spoilt.trap = spoil_one;
    const char *options = text("job_lanes=6 batch_size=7 workers=2 %s", _i ? "epoch_steps=25" : "");
    stoker_loader *sound = open_toy(&t, options), *loader = open_toy(&spoilt, options);
    int failures = 0;
    for (int step = 0; step < 25; step++) {
        stoker_batch *b, *expected = next_batch(sound);
        if (stoker_next(loader, &b, &err) == STOKER_OK)
            ck_assert_uint_eq(batch_digest(b), batch_digest(expected));
        else
            failures += strstr(err.message, "sample 17: it is spoilt") != NULL;
        stoker_batch_release(b);
        stoker_batch_release(expected);
    }
    ck_assert_int_eq(failures, 1);
    stoker_close(sound);
    stoker_close(loader);
}
END_TEST

/* ---- Tables ---- */

/* Row `i` of shard `s` holds `first + s * rows + i`. */
static void write_shards(const char *name, int shards, int rows, int first)
{
    for (int s = 0; s < shards; s++) {
        buffer lines = {0};
        for (int i = 0; i < rows; i++)
            require(buffer_printf(&lines, "{\"n\": %d}\n", first + s * rows + i));
        write_file(text("%s/%02d.jsonl", name, s), lines.data, lines.size);
        buffer_free(&lines);
    }
}

#define TABLE(name, more) "{type:~table,path:~" name "/*.jsonl,fields:~{n:~{as:~int}}," more "}"
#define STREAM "stream:~true"

START_TEST(a_step_draws_on_sixteen_shards_and_ranks_keep_to_their_own)
{
    int ranks = 1 << _i, reader_of[64] = {0};
    write_shards("a", 64, 64, 0);
    test_job j = job_open(NULL, NULL, ranks,
                          text("dataset=%s job_lanes=64 shuffle=true epoch_steps=16 workers=0 "
                               "batch_size=%d",
                               TABLE("a", STREAM), 256 / ranks));
    for (int step = 0; step < 16; step++) {
        uint64_t shards = 0;
        for (int rank = 0; rank < ranks; rank++) {
            stoker_batch *b = next_batch(j.loaders[rank]);
            const int64_t *n = stoker_batch_get(b, "n")->data;
            for (int row = 0; row < 256 / ranks; row++) {
                shards |= UINT64_C(1) << n[row] / 64;
                require(reader_of[n[row] / 64] == 0 || reader_of[n[row] / 64] == rank + 1);
                reader_of[n[row] / 64] = rank + 1;
            }
            stoker_batch_release(b);
        }
        ck_assert_int_ge(__builtin_popcountll(shards), 16);
    }
    job_close(&j);
}
END_TEST

START_TEST(one_large_file_of_lines_is_read_in_many_lanes)
{
    enum { LINES = 30000 };
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n"};
    static int times[LINES];
    buffer lines = {0};
    for (int i = 0; i < LINES; i++) /* all of one length, so that cuts meet the ends of lines too */
        require(buffer_printf(&lines, "{\"n\": %*d}%s", 25 + _i / 4 * (i % 7), i, ends[_i % 4]));
    write_file("a/all.jsonl", lines.data, lines.size - _i / 4);
    buffer_free(&lines);
    stoker_loader *loader = open_toy(
        NULL, "dataset=" TABLE("a", STREAM) " job_lanes=4 shuffle=true batch_size=500 workers=0");
    for (stoker_batch *b; stoker_next(loader, &b, &err) == STOKER_OK; stoker_batch_release(b))
        for (int64_t row = 0; row < stoker_batch_rows(b); row++)
            times[((const int64_t *)stoker_batch_get(b, "n")->data)[row]]++;
    for (int i = 0; i < LINES; i++)
        require(times[i] == 1);
    stoker_close(loader);
}
END_TEST

START_TEST(an_empty_shard_holds_up_no_lane)
{
    write_shards("a", 4, 5, 0);
    write_text("a/02.jsonl", "");
    stoker_loader *loader = open_toy(
        NULL, "dataset=" TABLE("a", STREAM) " job_lanes=4 epoch_steps=9 batch_size=5 workers=0");
    for (int step = 0; step < 30; step++)
        stoker_batch_release(next_batch(loader));
    stoker_close(loader);
}
END_TEST

enum { APART = 1000 };

/* Counts by source, and asserts that no number comes twice. */
static void take_mixed(test_job *j, int steps, int *times, int *counts)
{
    memset(counts, 0, 3 * sizeof *counts);
    for (int i = 0; i < steps * j->ranks; i++) {
        stoker_batch *b = next_batch(j->loaders[i % j->ranks]);
        const int64_t *n = stoker_batch_get(b, "n")->data;
        for (int64_t row = 0; row < stoker_batch_rows(b); row++) {
            require(times[n[row]]++ == 0);
            counts[n[row] / APART]++;
        }
        stoker_batch_release(b);
    }
}

#define SOURCE(name, weight, more) TABLE(name, "name:~" name ",weight:~" #weight "," more)
#define MIX(sources, more) "dataset={type:~mix,datasets:~[" sources "]" more "} shuffle=true "

START_TEST(a_mix_of_streams_goes_on_with_other_weights_and_sources)
{
    static const struct {
        const char *mix;
        int ranks, shares[3];
    } runs[] = {{MIX(SOURCE("a", 3, STREAM) "," SOURCE("b", 1, STREAM), ""), 2, {3, 1, 0}},
                {MIX(SOURCE("c", 2, "") "," SOURCE("b", 2, STREAM), ""), 1, {0, 2, 2}},
                {MIX(SOURCE("b", 0, STREAM) "," SOURCE("c", 0, "") "," SOURCE("a", 1, STREAM),
                     ",schedule:~[{at:~800,weights:~{a:~0,b:~1,c:~1}}]"),
                 4,
                 {2, 1, 1}}};
    int times[3 * APART] = {0}, counts[3];
    char *state = NULL;
    write_shards("a", 8, 100, 0);
    write_shards("b", 4, 200, APART);
    write_shards("c", 1, 800, 2 * APART);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        test_job j = job_open(NULL, NULL, runs[i].ranks,
                              text("%s epoch_steps=7 workers=1 batch_size=%d cache_dir=off",
                                   runs[i].mix, 16 / runs[i].ranks));
        if (state)
            job_load(&j, state);
        take_mixed(&j, 20, times, counts);
        for (int k = 0; k < 3; k++)
            ck_assert_int_eq(counts[k], 80 * runs[i].shares[k]);
        state = job_save(&j, 0);
        job_close(&j);
    }
    free(state);
}
END_TEST

START_TEST(a_mix_without_weights_reads_each_sample_once)
{
    int times[3 * APART] = {0}, counts[3];
    write_shards("a", 3, 10, 0);
    write_shards("c", 1, 21, 2 * APART);
    test_job j = job_open(NULL, NULL, 1,
                          MIX(SOURCE("a", 1, STREAM) "," SOURCE("c", 0, ""),
                              "") "weights=off workers=2 cache_dir=off");
    take_mixed(&j, 51, times, counts);
    ck_assert_int_eq(skip_batch(j.loaders[0]), STOKER_END);
    job_close(&j);
}
END_TEST

START_TEST(what_cannot_work_is_refused)
{
    toy t = {.length = 100, .lanes = 8};
    stoker_loader *loader;
    write_shards("a", 3, 10, 0);
    assert_fails(try_open(&loader, &t, "job_lanes=9"), STOKER_ERROR_CONFIG, "9 lanes need as many");
    assert_fails(try_open(&loader, &t, "job_lanes=8 world_size=2"), STOKER_ERROR_CONFIG,
                 "needs `epoch_steps`");
    assert_fails(try_open(&loader, NULL, MIX(SOURCE("a", 1, STREAM), "")), STOKER_ERROR_CONFIG,
                 "set `epoch_steps`");
    static const char *const ways[][3] = {{"job_lanes=8", "job_lanes=4", "`job_lanes: 8`"},
                                          {"job_lanes=8", "lanes=8", "`job_lanes: 8`"},
                                          {"lanes=8", "job_lanes=8", "`job_lanes: off`"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        test_job saver = job_open(&t, NULL, 1, text("%s workers=0", ways[i][0]));
        char *state = job_save(&saver, 0);
        loader = open_toy(&t, text("%s workers=0", ways[i][1]));
        assert_fails(stoker_state_load(loader, state, strlen(state), &err), STOKER_ERROR_STATE,
                     ways[i][2]);
        free(state);
        stoker_close(loader);
        job_close(&saver);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_resumes_on_other_ranks_with_every_sample_once, 0, 16);
    tcase_add_test(tests, ranks_read_apart_and_all_their_states_spare_reading_again);
    tcase_add_loop_test(tests, the_bytes_depend_on_neither_workers_nor_resuming, 0, 8);
    tcase_add_test(tests, an_epoch_without_steps_has_every_sample_once);
    tcase_add_loop_test(tests, outages_and_deaths_change_no_batch, 0, 6);
    tcase_add_loop_test(tests, a_bad_sample_costs_only_its_own_batch, 0, 2);
    tcase_add_loop_test(tests, a_step_draws_on_sixteen_shards_and_ranks_keep_to_their_own, 0, 4);
    tcase_add_loop_test(tests, one_large_file_of_lines_is_read_in_many_lanes, 0, 8);
    tcase_add_test(tests, an_empty_shard_holds_up_no_lane);
    tcase_add_test(tests, a_mix_of_streams_goes_on_with_other_weights_and_sources);
    tcase_add_test(tests, a_mix_without_weights_reads_each_sample_once);
    tcase_add_test(tests, what_cannot_work_is_refused);
}
