/* Mixtures, splits and repeats. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "loader/order/mix/mixture.h"
#include "test/support/array_fixtures.h"
#include "test/support/toy.h"

enum { MAX_SOURCES = 40, STATE_SIZE = 2048 };

/* Whole weights, some of them 0 and some tiny beside the others. */
static int random_parts(rng *r, mix_part *parts, int64_t *total)
{
    int count = 1 + (int)rng_below(r, rng_below(r, 4) ? 6 : MAX_SOURCES);
    *total = 0;
    for (int k = 0; k < count; k++) {
        int64_t weight = (int64_t)rng_below(r, (uint64_t)1 << rng_below(r, 12)) + (k == 0);
        parts[k] = (mix_part){.weight = (double)weight / 1000};
        *total += weight;
    }
    return count;
}

static void require_near_shares(const mix_part *parts, int count, int64_t total,
                                const int64_t *taken, int64_t positions)
{
    for (int k = 0; k < count; k++) {
        int64_t weight = (int64_t)(parts[k].weight * 1000 + 0.5);
        require(llabs(taken[k] * total - positions * weight) < total);
    }
}

START_TEST(every_prefix_is_within_one_sample_and_any_jump_agrees)
{
    enum { POSITIONS = 5000 };
    static int64_t sources[POSITIONS], turns[POSITIONS];
    for (uint64_t seed = 0; seed < 150; seed++) {
        rng r = {seed};
        mix_part parts[MAX_SOURCES];
        int64_t total, taken[MAX_SOURCES] = {0}, turn;
        int count = random_parts(&r, parts, &total);
        mixture m;
        assert_ok(mixture_open(&m, parts, count, &err));
        for (int64_t p = 0; p < POSITIONS; p++) {
            sources[p] = mixture_at(&m, p, &turns[p]);
            require(turns[p] == taken[sources[p]]++);
            require_near_shares(parts, count, total, taken, p + 1);
        }
        for (int jump = 0; jump < 60; jump++) {
            int64_t p = (int64_t)rng_below(&r, POSITIONS);
            int64_t periods = jump % 2 ? (int64_t)rng_below(&r, 1000000000000) : 0;
            require(mixture_at(&m, p + periods * total, &turn) == sources[p]);
            require(turn == turns[p] + periods * (int64_t)(parts[sources[p]].weight * 1000 + 0.5));
        }
        mixture_free(&m);
    }
}
END_TEST

START_TEST(jumps_over_rare_sources_agree_with_every_step)
{
    enum { POSITIONS = 60000, MOST = 12 };
    static int64_t sources[POSITIONS], turns[POSITIONS];
    for (uint64_t seed = 0; seed < 60; seed++) {
        rng r = {seed + 1000 * (uint64_t)_i};
        mix_part parts[MOST] = {{.weight = 1}};
        int count = 2 + (int)rng_below(&r, seed % 2 ? MOST - 1 : 3);
        for (int k = 1; k < count; k++)
            parts[k].weight = (double)rng_below(&r, seed % 3 ? 10 : 100) /
                              (double[]){1, 10, 1e3, 1e4}[rng_below(&r, 4)] / (seed % 3 ? 1 : 10);
        mixture m;
        int64_t turn;
        assert_ok(mixture_open(&m, parts, count, &err));
        for (int64_t p = 0; p < POSITIONS; p++)
            sources[p] = mixture_at(&m, p, &turns[p]);
        for (int64_t stride = 16; stride < POSITIONS; stride *= 5)
            for (int64_t p = (int64_t)rng_below(&r, stride); p + 8 < POSITIONS; p += stride)
                for (int64_t q = p; q < p + 8; q++)
                    require(mixture_at(&m, q, &turn) == sources[q] && turn == turns[q]);
        mixture_free(&m);
    }
}
END_TEST

/* Sources of 50, 7 and 200 samples, in which each sample holds its index in the mix. */
static const int64_t starts[] = {0, 50, 57, 257};

static const char *mix_of(const char *a, const char *b, const char *c)
{
    int64_t numbers[257];
    for (int i = 0; i < 257; i++)
        numbers[i] = i;
    for (int k = 0; k < 3; k++)
        write_npy_file(text("%d.npy", k), "<i8", text("(%ld,)", (long)(starts[k + 1] - starts[k])),
                       numbers + starts[k], (starts[k + 1] - starts[k]) * sizeof *numbers);
    return text("dataset={type:~mix,datasets:~[{type:~arrays,path:~0.npy,weight:~%s},"
                "{type:~arrays,path:~1.npy,weight:~%s},{type:~arrays,path:~2.npy,weight:~%s}]}",
                a, b, c);
}

static int source_of(int64_t index)
{
    return (index >= starts[1]) + (index >= starts[2]);
}

static int64_t read_with(toy *t, const char *options, int64_t *indices, int64_t capacity)
{
    stoker_loader *loader = open_toy(t, text("workers=0 %s", options));
    int64_t count = read_epoch(loader, indices, capacity);
    stoker_close(loader);
    return count;
}

START_TEST(each_source_goes_round_in_shuffles_of_its_own)
{
    static const mix_part parts[] = {{.weight = 0.5}, {.weight = 0.3}, {.weight = 0.2}};
    int64_t taken[3] = {0}, rounds[257] = {0}, rising = 0, last[3] = {0}, positions = 0;
    stoker_loader *loader =
        open_toy(NULL, text("%s shuffle=true batch_size=16 workers=2 %s",
                            mix_of("0.5", "0.3", "0.2"), _i ? "epoch_steps=5" : ""));
    ck_assert_int_eq(stoker_length(loader), _i ? 5 : 17);
    while (positions < 3000) {
        stoker_batch *batch = next_batch(loader);
        for (int64_t row = 0; row < stoker_batch_rows(batch); row++) {
            int64_t index = stoker_batch_indices(batch)[row];
            int k = source_of(index);
            require(((int64_t *)stoker_batch_at(batch, 0)->data)[row] == index);
            require(rounds[index]++ == taken[k]++ / (starts[k + 1] - starts[k]));
            require_near_shares(parts, 3, 1000, taken, ++positions);
            rising += index > last[k];
            last[k] = index;
        }
        stoker_batch_release(batch);
    }
    require(rising > 1350 && rising < 1650);
    stoker_close(loader);
}
END_TEST

START_TEST(a_mix_resumes_far_ahead_on_other_ranks)
{
    char state[STATE_SIZE], *options = strdup(text("%s shuffle=true", mix_of("1", "2", "1e-4")));
    stoker_loader *whole = open_toy(NULL, text("%s batch_size=12 epoch_steps=1e9", options));
    assert_ok(stoker_seek(whole, 1000000, 123456789, &err));
    assert_ok(stoker_state_save(whole, state, STATE_SIZE, NULL, &err));
    stoker_batch *expected = next_batch(whole);
    for (int rank = 0; rank < 3; rank++) {
        stoker_loader *part = open_toy(
            NULL, text("%s batch_size=4 epoch_steps=1e9 rank=%d world_size=3", options, rank));
        assert_ok(stoker_state_load(part, state, strlen(state), &err));
        stoker_batch *batch = next_batch(part);
        require(memcmp(stoker_batch_indices(batch), stoker_batch_indices(expected) + 4 * rank,
                       4 * sizeof(int64_t)) == 0);
        stoker_batch_release(batch);
        stoker_close(part);
    }
    stoker_batch_release(expected);
    stoker_close(whole);
    free(options);
}
END_TEST

START_TEST(the_parts_of_a_split_are_in_order_and_make_the_whole)
{
    for (int64_t length = 2; length < 60; length++) {
        int64_t train[60], held[60], percent = 1 + length * 37 % 98;
        const char *options = text("batch_size=60 split.validation=0.%02d", (int)percent);
        int64_t trains = read_with(&(toy){length}, options, train, 60);
        int64_t helds =
            read_with(&(toy){length}, text("%s split.part=validation seed=5", options), held, 60);
        require(trains > 0 && helds > 0 && trains + helds == length);
        require(llabs(100 * helds - percent * length) <= 50 || helds == 1 || trains == 1);
        for (int64_t index = 0, t = 0, h = 0; index < length; index++)
            require(t < trains && train[t] == index ? ++t : h < helds && held[h++] == index);
    }
}
END_TEST

static void mark_epoch(toy *t, const char *options, bool *marks)
{
    int64_t indices[2000], count = read_with(t, text("batch_size=100 %s", options), indices, 2000);
    for (int64_t i = 0; i < count; i++)
        marks[indices[i]] = true;
}

static int count_both(const bool *a, const bool *b)
{
    int count = 0;
    for (int i = 0; i < 1000; i++)
        count += a[i] && b[i];
    return count;
}

START_TEST(only_its_own_seed_moves_a_split)
{
    static const char *const trainings[] = {"shuffle=true seed=1",
                                            "shuffle=true seed=2 shuffle_block=9 epoch_steps=20",
                                            "subset={start:~-500}", "shuffle=true repeats=2"};
    bool held[1000] = {0}, trained[1000] = {0}, other[1000] = {0};
    mark_epoch(&(toy){1000}, "split={validation:~0.2,part:~validation} shuffle=true seed=9", held);
    for (size_t i = 0; i < COUNT_OF(trainings); i++)
        mark_epoch(&(toy){1000}, text("split.validation=0.2 %s", trainings[i]), trained);
    mark_epoch(&(toy){1000}, "split={validation:~0.2,part:~validation,seed:~1}", other);
    require(count_both(held, held) == 200 && count_both(trained, trained) == 800);
    require(count_both(held, trained) == 0);
    require(count_both(held, other) > 20 && count_both(held, other) < 60);
}
END_TEST

START_TEST(a_mix_holds_out_what_each_source_would_alone)
{
    bool held[1000] = {0}, trained[1000] = {0}, alone[1000] = {0};
    const char *part = "split={validation:~0.3,part:~validation}";
    mark_epoch(NULL, text("%s %s weights=off", mix_of("1", "1", "1"), part), held);
    mark_epoch(NULL,
               text("%s split.validation=0.3 shuffle=true epoch_steps=20", mix_of("5", "1", "9")),
               trained);
    for (int k = 0; k < 3; k++)
        mark_epoch(&(toy){starts[k + 1] - starts[k]}, part, alone + starts[k]);
    require(memcmp(held, alone, sizeof held) == 0 && count_both(held, held) == 15 + 2 + 60);
    require(count_both(held, trained) == 0 && count_both(trained, trained) == 257 - 77);
}
END_TEST

static stoker_status refuse_every_third(int64_t number, stoker_error *error)
{
    return number % 3 ? STOKER_OK : FAIL(error, STOKER_ERROR_DATA, "smudged");
}

START_TEST(stand_ins_come_from_the_same_part)
{
    bool held[1000] = {0}, trained[1000] = {0};
    mark_epoch(&(toy){1000}, "split={validation:~0.5,part:~validation}", held);
    mark_epoch(&(toy){1000, .trap = refuse_every_third},
               "split.validation=0.5 on_error=replace max_errors=999", trained);
    require(count_both(held, trained) == 0 && count_both(trained, trained) > 300);
}
END_TEST

/* Rank r of n takes entries r, r + n and so on of a shuffle in which each sample stands 3 times. */
START_TEST(copies_go_to_different_ranks_with_seeds_of_their_own)
{
    enum { LENGTH = 50 };
    const char *sampler = _i / 4 ? "subset=[9,8,7,6,5,4,3,2,1,0] epoch_steps=1" : "";
    int64_t plain[LENGTH], seeds[LENGTH] = {0}, world = 1 + _i % 4, total = 0;
    int64_t length =
        read_with(&(toy){LENGTH}, text("shuffle=true %s epoch_steps=off", sampler), plain, LENGTH);
    for (int rank = 0; rank < world; rank++) {
        stoker_loader *loader = open_toy(
            &(toy){LENGTH}, text("shuffle=true repeats=3 batch_size=2 rank=%d world_size=%ld %s",
                                 rank, (long)world, sampler));
        stoker_batch *batch;
        for (int64_t at = rank; stoker_next(loader, &batch, &err) == STOKER_OK;) {
            const int64_t *x = stoker_batch_at(batch, 0)->data;
            for (int64_t row = 0; row < stoker_batch_rows(batch) && stoker_batch_valid(batch)[row];
                 row++, at += world, total++) {
                require(at < length && x[3 * row] == plain[at / 3]);
                seeds[at] = x[3 * row + 1];
            }
            stoker_batch_release(batch);
        }
        stoker_close(loader);
    }
    ck_assert_int_eq(total, _i / 4 ? 2 * world : LENGTH);
    for (int64_t i = 0; i < total * total; i++)
        require((seeds[i / total] == seeds[i % total]) == (i / total == i % total));
}
END_TEST

/* Saved states count on these for good. Never change one: add an ORDER_VERSION instead. */
static const struct {
    bool mixed;
    const char *options, *order;
} golden[] = {
    {true, "", "58 7 8 54 9 55 10 59 11 12 56 13"},
    {true, "shuffle=true seed=1", "22 5 56 0 4 53 167 38 29 52 43 53"},
    {true, "shuffle=true epoch_steps=3 split.validation=0.2",
     "51 169 2 32 52 48 20 54 203 24 27 55"},
    {true, "shuffle=true repeats=2", "48 48 51 51 105 105 12 12 38 38 53 53"},
    {false, "split={validation:~0.1,part:~validation}",
     "125 138 144 158 167 170 184 192 206 219 228 232"},
    {false, "split={validation:~0.4,seed:~-7} shuffle=true",
     "629 99 402 607 357 324 106 637 888 514 532 924"},
    {false, "repeats=3 shuffle=true seed=1 rank=1 world_size=2",
     "701 305 305 15 320 320 316 920 920 956 241 241"},
};

START_TEST(the_order_for_a_seed_never_changes)
{
    const char *data = golden[_i].mixed ? mix_of("0.55", "0.3", "0.15") : "";
    stoker_loader *loader =
        open_toy(golden[_i].mixed ? NULL : &(toy){1000},
                 text("%s batch_size=12 workers=0 %s", data, golden[_i].options));
    assert_ok(stoker_seek(loader, 2, 1, &err));
    stoker_batch *batch = next_batch(loader);
    const char *listed = "";
    for (int row = 0; row < 12; row++)
        listed = text("%s%s%ld", listed, row ? " " : "", (long)stoker_batch_indices(batch)[row]);
    ck_assert_str_eq(listed, golden[_i].order);
    stoker_batch_release(batch);
    stoker_close(loader);
}
END_TEST

static void refuse(toy *t, const char *options, const char *message)
{
    stoker_loader *loader;
    assert_fails(try_open(&loader, t, options), STOKER_ERROR_CONFIG, message);
}

START_TEST(what_cannot_work_says_what_to_change)
{
    toy t = {10}, stream = {10, .lanes = 1};
    refuse(NULL, mix_of("0", "0", "0"), "all weights are 0");
    refuse(NULL, mix_of("1", "1e-9", "1"), "raise its weight, or make it 0");
    refuse(NULL, mix_of("1", "null", "1"), "dataset.datasets.1: 'weight' is missing");
    refuse(NULL, mix_of("1", "-1", "1"), "dataset.datasets.1.weight: expected a number");
    refuse(NULL, mix_of("1", "1,pth:~x", "1"), "datasets.1.pth: unknown key");
    refuse(NULL, mix_of("1", "1", "1,fields:~{other:~data}"), "share no field");
    refuse(NULL, text("%s subset.stop=9", mix_of("1", "1", "1")), "or set `weights: off`");
    refuse(NULL, text("%s weights=[1]", mix_of("1", "1", "1")), "remove `weights`");
    refuse(NULL, text("%s dataset.weigh=tokens", mix_of("1", "1", "1")), "divide each weight");
    const char *mix = mix_of("1", "1", "1");
    write_npy_file("1.npy", "<i4", "(1,)", &(int32_t){0}, 4);
    refuse(NULL, mix, "is int32 [], and that of the sources before it int64 []");
    refuse(&t, "split=0.1", "such as {validation: 0.05");
    refuse(&t, "split.validation=1", "leaves one part empty");
    refuse(&(toy){1}, "split.validation=0.5", "cannot be split");
    refuse(&t, "split.validation=0.5 subset=[1]", "samples of both parts");
    refuse(&t, "repeats=3", "without `shuffle: true`");
    refuse(&stream, "split.validation=0.5", "a stream cannot");
    refuse(&stream, "repeats=3 shuffle=true", "a stream cannot");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, jumps_over_rare_sources_agree_with_every_step, 0, 3);
    tcase_add_test(tests, every_prefix_is_within_one_sample_and_any_jump_agrees);
    tcase_add_loop_test(tests, each_source_goes_round_in_shuffles_of_its_own, 0, 2);
    tcase_add_test(tests, a_mix_resumes_far_ahead_on_other_ranks);
    tcase_add_test(tests, the_parts_of_a_split_are_in_order_and_make_the_whole);
    tcase_add_test(tests, only_its_own_seed_moves_a_split);
    tcase_add_test(tests, a_mix_holds_out_what_each_source_would_alone);
    tcase_add_test(tests, stand_ins_come_from_the_same_part);
    tcase_add_loop_test(tests, copies_go_to_different_ranks_with_seeds_of_their_own, 0, 8);
    tcase_add_loop_test(tests, the_order_for_a_seed_never_changes, 0, COUNT_OF(golden));
    tcase_add_test(tests, what_cannot_work_says_what_to_change);
}
