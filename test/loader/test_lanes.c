/* The lane order: job-wide lanes for data that is costly to reach. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "loader/loader.h"
#include "loader/order/lanes/dealing.h"
#include "loader/order/lanes/lane_order.h"
#include "test/support/documents.h"

enum { MOST = 4096, STATE_SIZE = 2048 };

static int64_t random_blocks(rng *r, int64_t length, int64_t *starts)
{
    int64_t count = 1, longest = 1 + (int64_t)rng_below(r, length);
    for (starts[0] = 0; count < MOST; count++)
        if ((starts[count] = starts[count - 1] + (int64_t)rng_below(r, longest + 1)) > length)
            break;
    return count;
}

START_TEST(a_pass_has_each_member_once_and_a_window_keeps_to_its_runs)
{
    static int64_t starts[MOST], window_of[MOST];
    for (uint64_t seed = 0; seed < 300; seed++) {
        rng r = {seed};
        order o = {seed, 1 + (int64_t)rng_below(&r, 600), 0, 1, .shuffle = seed % 8 != 0};
        dataset_blocks blocks = {starts, random_blocks(&r, o.length, starts)};
        lane_order l;
        assert_ok(lane_order_open(&l, &o, member_map_of(&o), &blocks, 1 + (int)rng_below(&r, 70),
                                  1 + (int64_t)rng_below(&r, 40), &err));
        for (int64_t pass = 0; pass < 3; pass++) {
            int64_t count;
            for (int64_t p = 0; p < o.length; p++) {
                lane_spot at = lane_spot_at(&l, pass, p);
                window_of[lane_run(&l, at, &count)] = at.lane * MOST + lane_window_at(&l, at).first;
            }
            for (int64_t p = 0; p < o.length; p++) {
                lane_spot at = lane_spot_at(&l, pass, p);
                int64_t member = lane_member(&l, at);
                require(window_of[member] == at.lane * MOST + lane_window_at(&l, at).first);
                window_of[member] = -1;
            }
        }
        lane_order_free(&l);
    }
}
END_TEST

START_TEST(dealing_gives_each_item_to_one_rank_and_each_rank_its_share)
{
    dealer d = {0};
    for (uint64_t seed = 0; seed < 500; seed++) {
        rng r = {seed};
        int lanes = 1 + (int)rng_below(&r, 20), world = 1 + (int)rng_below(&r, 30), lane_of[100];
        int64_t count = (int64_t)rng_below(&r, 100), before;
        bool taken[100] = {0};
        for (int64_t i = 0; i < count; i++)
            lane_of[i] = (int)rng_below(&r, 1 + rng_below(&r, lanes));
        for (ranks me = {0, world}; me.rank < world; me.rank++) {
            require(dealer_deal(&d, lane_of, count, lanes, me));
            int64_t mine = feed_deal(me, count, &before), *chosen = (int64_t *)d.chosen.data;
            require(d.chosen.size == mine * sizeof(int64_t));
            for (int64_t i = 0; i < mine; i++) {
                require(!taken[chosen[i]]);
                taken[chosen[i]] = true;
            }
        }
    }
    dealer_free(&d);
}
END_TEST

/* ---- Whole jobs ---- */

typedef struct job_of_ranks {
    int world;
    stoker_loader *ranks[16];
} job_of_ranks;

static job_of_ranks start_job(toy *t, documents *d, const char *options, int world,
                              const char *state)
{
    job_of_ranks j = {world};
    char *kept = strdup(options);
    for (int rank = 0; rank < world; rank++) {
        const char *all = text("workers=0 %s rank=%d world_size=%d", kept, rank, world);
        j.ranks[rank] = d ? open_documents(d, all) : open_toy(t, all);
        if (state)
            assert_ok(stoker_state_load(j.ranks[rank], state, strlen(state), &err));
    }
    free(kept);
    return j;
}

static void end_job(job_of_ranks *j, char *state)
{
    if (state)
        assert_ok(stoker_state_save(j->ranks[j->world - 1], state, STATE_SIZE, NULL, &err));
    for (int rank = 0; rank < j->world; rank++)
        stoker_close(j->ranks[rank]);
}

/* Of what rows hold, in any order. */
typedef struct contents {
    uint64_t sum;
    int64_t rows, cells;
} contents;

static void add_rows(const stoker_batch *batch, contents *c)
{
    const stoker_tensor *t = stoker_batch_at(batch, 0);
    int64_t width = t->shape[1];
    for (int64_t row = 0; row < stoker_batch_rows(batch); row++) {
        uint64_t hash = 0;
        for (int64_t i = 0; stoker_batch_valid(batch)[row] && i < width; i++) {
            int64_t entry = ((const int64_t *)t->data)[row * width + i];
            hash = entry ? derive_seed(hash, entry) : hash;
            c->cells += entry != 0;
        }
        c->sum += hash;
        c->rows += stoker_batch_valid(batch)[row];
    }
}

static bool take_step(job_of_ranks *j, contents *c)
{
    int ended = 0;
    for (int rank = 0; rank < j->world; rank++) {
        stoker_batch *batch;
        stoker_status status = stoker_next(j->ranks[rank], &batch, &err);
        require(status == STOKER_OK || status == STOKER_END);
        ended += status == STOKER_END;
        if (batch)
            add_rows(batch, c);
        stoker_batch_release(batch);
    }
    require(ended == 0 || ended == j->world);
    return !ended;
}

static const char *const variations[] = {
    "shuffle=true",
    "shuffle=true tail=pad split.validation=0.2",
    "shuffle=true subset={start:~7,step:~3}",
    "shuffle=true subset=[5,300,2,2,99,100,17,4,250,251,252,8]",
    "shuffle=true repeats=3",
    "shuffle=false",
    "shuffle=true pack.length=32",
    "shuffle=true pack={length:~32,method:~best_fit,window:~90}",
    "shuffle=true bucket={budget:~128,window:~90,by:~tokens}",
};

/* The rows hold their samples' seeds, so those are the same on any ranks too. */
START_TEST(an_epoch_is_the_same_however_often_it_moves_to_other_ranks)
{
    bool groups = _i >= 6;
    toy t = {401};
    documents d = {_i == 6 ? 9000 : 401, 60}, *docs = groups ? &d : NULL;
    char state[STATE_SIZE], options[200];
    rng r = {_i};
    contents whole = {0}, moved = {0};
    snprintf(options, sizeof options, "%s batch_size=%d", variations[_i], _i == 6 ? 40 : 5);
    job_of_ranks j =
        start_job(&t, docs, text("%s job_lanes=16 shuffle_window=6", options), 1, NULL);
    assert_ok(stoker_state_save(j.ranks[0], state, STATE_SIZE, NULL, &err));
    while (take_step(&j, &whole)) {
    }
    end_job(&j, NULL);
    for (bool more = true; more;) {
        j = start_job(&t, docs, options, 1 + (int)rng_below(&r, 5), state);
        for (int steps = 1 + (int)rng_below(&r, 4); more && steps > 0; steps--)
            more = take_step(&j, &moved);
        end_job(&j, state);
    }
    ck_assert_int_eq(moved.rows, whole.rows);
    ck_assert_uint_eq(moved.sum, whole.sum);
    /* And it holds what an epoch without lanes does. */
    contents plain = {0};
    j = start_job(&t, docs, options, 1, NULL);
    while (take_step(&j, &plain)) {
    }
    end_job(&j, NULL);
    ck_assert_int_eq(groups ? plain.cells : plain.rows, groups ? whole.cells : whole.rows);
}
END_TEST

START_TEST(the_bytes_are_the_same_for_any_workers)
{
    toy t = {300, .text_scale = _i};
    const char *options =
        "shuffle=true job_lanes=8 batch_size=7 epoch_steps=30 rank=1 world_size=3";
    ck_assert_uint_eq(digest_run(&t, text("%s workers=0", options), 70),
                      digest_run(&t, text("%s workers=3", options), 70));
}
END_TEST

/* The samples of one file, in pages of 50. */
START_TEST(ranks_keep_to_pages_of_their_own)
{
    static const struct {
        const char *options;
        int world, most_percent;
    } cases[] = {{"batch_size=32", 8, 103},
                 {"batch_size=5", 16, 105},
                 {"batch_size=32", 3, 110},
                 {"batch_size=12 repeats=3", 4, 110},
                 {"batch_size=8 bucket={budget:~512,by:~tokens}", 8, 115}};
    enum { LENGTH = 20000, PAGE = 50 };
    static int64_t indices[LENGTH];
    toy t = {LENGTH};
    documents d = {LENGTH, 60};
    job_of_ranks j =
        start_job(&t, _i == 4 ? &d : NULL,
                  text("shuffle=true job_lanes=64 shuffle_window=100 %s", cases[_i].options),
                  cases[_i].world, NULL);
    int64_t pages = 0;
    for (int rank = 0; rank < j.world; rank++) {
        bool seen[LENGTH / PAGE] = {0};
        for (int64_t n = read_epoch(j.ranks[rank], indices, LENGTH); n-- > 0;) {
            pages += indices[n] >= 0 && !seen[indices[n] / PAGE];
            seen[max_i64(indices[n], 0) / PAGE] |= indices[n] >= 0;
        }
    }
    end_job(&j, NULL);
    ck_assert_int_le(pages * 100, LENGTH / PAGE * cases[_i].most_percent);
}
END_TEST

/* With several windows in a lane, and with one. */
START_TEST(each_window_is_announced_once_and_before_its_samples)
{
    enum { LENGTH = 2000 };
    int told[LENGTH] = {0};
    stoker_loader *loader = open_toy(
        &(toy){LENGTH}, text("workers=0 shuffle=true job_lanes=8 shuffle_window=%d batch_size=10 "
                             "rank=1 world_size=2",
                             _i ? 1000 : 30));
    feed *f = loader->feed;
    buffer payload = {0};
    int64_t announced = 0;
    for (int step = 0; step < 70; step++) {
        payload.size = 0;
        assert_ok(f->ops->plan(f, &payload, &(job_request){0}, &err));
        const index_run *runs = (const index_run *)f->new_runs.data;
        for (size_t i = 0; i < f->new_runs.size / sizeof *runs; i++)
            for (int64_t k = 0; k < runs[i].count; k++, announced++)
                require(told[runs[i].first + k]++ == 0);
        for (int row = 0; row < 10; row++)
            require(told[listed_indices((const map_plan *)payload.data)[row]]);
    }
    ck_assert_int_le(announced, _i ? LENGTH / 2 : 700 + 4 * 2 * 30);
    buffer_free(&payload);
    stoker_close(loader);
}
END_TEST

START_TEST(a_state_says_which_order_it_is_in)
{
    static const char *const saved[] = {"job_lanes=8 shuffle_window=5", "job_lanes=off"};
    static const char *const refused[][2] = {
        {"job_lanes=off", "`job_lanes: 8`, and that is now off"},
        {"job_lanes=4", "`job_lanes: off`, and that is now 4"},
        {"shuffle_window=6", "`shuffle_window: 5`, and that is now 6"}};
    toy t = {200};
    char state[STATE_SIZE];
    stoker_loader *first =
        open_toy(&t, text("workers=0 shuffle=true batch_size=9 %s", saved[_i % 2]));
    digest_next(first, 7);
    assert_ok(stoker_state_save(first, state, STATE_SIZE, NULL, &err));
    require(strstr(state, _i % 2 ? "\"order_version\": 1" : "\"order_version\": 2"));
    stoker_loader *second = open_toy(&t, "workers=1 shuffle=true batch_size=9");
    assert_ok(stoker_state_load(second, state, strlen(state), &err));
    ck_assert_uint_eq(digest_next(second, 40), digest_next(first, 40));
    stoker_loader *third = open_toy(&t, text("workers=0 shuffle=true %s", refused[_i][0]));
    assert_fails(stoker_state_load(third, state, strlen(state), &err), STOKER_ERROR_STATE,
                 refused[_i][1]);
    stoker_close(first);
    stoker_close(second);
    stoker_close(third);
}
END_TEST

START_TEST(what_cannot_have_lanes_says_so)
{
    static const char *const cases[][2] = {{"weights=[1,2,3]", "`weights`"},
                                           {"shuffle=true shuffle_block=2", "`shuffle_block`"},
                                           {"subset=[2,0]", "not shuffled"}};
    stoker_loader *loader;
    assert_fails(try_open(&loader, &(toy){3}, text("job_lanes=2 %s", cases[_i][0])),
                 STOKER_ERROR_CONFIG, cases[_i][1]);
}
END_TEST

/* Saved states count on these for good. Never change one: add an ORDER_VERSION instead. */
START_TEST(the_order_for_a_seed_never_changes)
{
    static const uint64_t golden[] = {12096668155816341435U, 2261387949862848232U,
                                      5877409194552174058U, 8447614118107837699U};
    uint64_t digest = 0;
    if (_i == 0) {
        order o = {5, 1000, 0, 1, .shuffle = true};
        lane_order l;
        assert_ok(lane_order_open(&l, &o, member_map_of(&o),
                                  &(dataset_blocks){(int64_t[]){0, 10, 400, 410, 900}, 5}, 6, 25,
                                  &err));
        for (int64_t p = 0; p < 2000; p++)
            digest = derive_seed(digest, lane_member(&l, lane_spot_at(&l, p / 1000, p % 1000)));
        lane_order_free(&l);
    } else {
        job_of_ranks j = start_job(
            NULL, &(documents){400, 60},
            text("%s job_lanes=16 shuffle_window=6 batch_size=4", variations[5 + _i]), 1, NULL);
        for (contents c = {0}; take_step(&j, &c);)
            digest = derive_seed(digest, c.sum);
        end_job(&j, NULL);
    }
    ck_assert_uint_eq(digest, golden[_i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_pass_has_each_member_once_and_a_window_keeps_to_its_runs);
    tcase_add_test(tests, dealing_gives_each_item_to_one_rank_and_each_rank_its_share);
    tcase_add_loop_test(tests, an_epoch_is_the_same_however_often_it_moves_to_other_ranks, 0,
                        COUNT_OF(variations));
    tcase_add_loop_test(tests, the_bytes_are_the_same_for_any_workers, 0, 2);
    tcase_add_loop_test(tests, ranks_keep_to_pages_of_their_own, 0, 5);
    tcase_add_loop_test(tests, each_window_is_announced_once_and_before_its_samples, 0, 2);
    tcase_add_loop_test(tests, a_state_says_which_order_it_is_in, 0, 3);
    tcase_add_loop_test(tests, what_cannot_have_lanes_says_so, 0, 3);
    tcase_add_loop_test(tests, the_order_for_a_seed_never_changes, 0, 4);
}
