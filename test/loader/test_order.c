/* The shuffle's quality, the samplers, and the order as a format. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "loader/order/order.h"
#include "test/support/toy.h"

static int64_t *shuffled(int64_t length, int64_t block, uint64_t seed, int64_t pass)
{
    int64_t *members = malloc(length * sizeof *members);
    require(members);
    order_members(&(order){seed, length, 0, 1, block, true}, pass, 0, length, members);
    return members;
}

static void require_permutation(int64_t length, int64_t block)
{
    int64_t *members = shuffled(length, block, length, 3);
    bool *seen = calloc(length, sizeof *seen);
    require(seen);
    for (int64_t i = 0; i < length; i++) {
        require(members[i] >= 0 && members[i] < length && !seen[members[i]]);
        seen[members[i]] = true;
    }
    free(seen);
    free(members);
}

START_TEST(every_length_gives_a_permutation)
{
    static const int64_t awkward[] = {4095, 4096, 4097, 65521, 65537, 131071, 1000003};
    for (int64_t length = 1; length <= 600; length++) {
        require_permutation(length, 0);
        require_permutation(length, 1 + length % 23);
    }
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        require_permutation(awkward[i], 0);
    require_permutation(10, 1000);
}
END_TEST

/* The seeds are fixed, so a sound shuffle passes every time; a biased one is far outside. */
static void require_even(const int *counts, int cells, double expected)
{
    double chi_squared = 0;
    for (int i = 0; i < cells; i++)
        chi_squared += (counts[i] - expected) * (counts[i] - expected) / expected;
    ck_assert_double_lt(chi_squared, cells + 5 * sqrt(2.0 * cells));
}

START_TEST(all_orders_of_a_tiny_set_are_equally_likely)
{
    int counts[720] = {0}, orders = 1, length = _i;
    for (int k = 2; k <= length; k++)
        orders *= k;
    for (int pass = 0; pass < 100 * orders; pass++) {
        int64_t *members = shuffled(length, 0, 0, pass), code = 0;
        for (int i = 0; i < length; i++) {
            code *= length - i;
            for (int k = i + 1; k < length; k++)
                code += members[k] < members[i];
        }
        counts[code]++;
        free(members);
    }
    require_even(counts, orders, 100);
}
END_TEST

static const int64_t lengths[] = {9, 17, 33, 256, 257, 4097, 65537, 1000000000, 1000000000000000};

/* Neighbours share a row of the grid, so they are where a weak network would show. */
START_TEST(neighbouring_positions_get_unrelated_samples)
{
    int64_t length = lengths[_i];
    int bins = (int)min_i64(length, 64), draws = 50000;
    int firsts[64] = {0}, gaps[64] = {0};
    for (int seed = 0; seed < draws; seed++) {
        int64_t pair[2];
        order_members(&(order){seed, length, 0, 1, 0, true}, 0, 4, 2, pair);
        int64_t gap = (pair[1] - pair[0] + length) % length - 1;
        firsts[pair[0] * bins / length]++;
        gaps[gap * min_i64(bins, length - 1) / (length - 1)]++;
    }
    if (length % bins == 0 || length > 4096)
        require_even(firsts, bins, (double)draws / bins);
    int gap_bins = (int)min_i64(bins, length - 1);
    if ((length - 1) % gap_bins == 0 || length > 4096)
        require_even(gaps, gap_bins, (double)draws / gap_bins);
}
END_TEST

START_TEST(one_epoch_shows_no_pattern)
{
    enum { LENGTH = 1 << 18, SIDE = 32 };
    int64_t *members = shuffled(LENGTH, 0, 1, 0), *next_epoch = shuffled(LENGTH, 0, 1, 1);
    int by_place[SIDE * SIDE] = {0}, by_low_bits[SIDE * SIDE] = {0}, by_epoch[SIDE * SIDE] = {0};
    for (int64_t i = 0; i < LENGTH; i++) {
        by_place[i * SIDE / LENGTH * SIDE + members[i] * SIDE / LENGTH]++;
        by_low_bits[members[i] % SIDE * SIDE + members[(i + 1) % LENGTH] % SIDE]++;
        by_epoch[members[i] * SIDE / LENGTH * SIDE + next_epoch[i] * SIDE / LENGTH]++;
    }
    require_even(by_place, SIDE * SIDE, (double)LENGTH / (SIDE * SIDE));
    require_even(by_low_bits, SIDE * SIDE, (double)LENGTH / (SIDE * SIDE));
    require_even(by_epoch, SIDE * SIDE, (double)LENGTH / (SIDE * SIDE));
    free(members);
    free(next_epoch);
}
END_TEST

START_TEST(a_block_shuffle_stays_within_few_runs)
{
    enum { LENGTH = 10000, BLOCK = 100, WINDOW = 8 * BLOCK };
    int64_t *members = shuffled(LENGTH, BLOCK, 5, 0);
    bool in_window[LENGTH] = {0};
    int runs = 0, in_order = 0;
    for (int i = 0; i < WINDOW; i++) {
        in_window[members[i]] = true;
        in_order += members[i + 1] == members[i] + 1;
    }
    for (int i = 0; i < LENGTH; i++)
        runs += in_window[i] && !in_window[(i + 1) % LENGTH];
    ck_assert(runs >= 4 && runs <= 8 && in_order < 10);
    free(members);
}
END_TEST

static const char *first_indices(toy *t, const char *options, int count)
{
    stoker_loader *loader = open_toy(t, text("workers=0 %s", options));
    const char *listed = "";
    for (int i = 0; i < count; i++) {
        stoker_batch *batch = next_batch(loader);
        listed = text("%s%s%ld", listed, i ? " " : "", (long)stoker_batch_indices(batch)[0]);
        stoker_batch_release(batch);
    }
    stoker_close(loader);
    return listed;
}

/* Saved states count on these for good. Never change one: add an ORDER_VERSION instead. */
static const struct {
    int64_t length;
    const char *options, *order;
} golden[] = {
    {6, "shuffle=true", "0 2 4 5 3 1 4 5 1 0 3 2"},
    {1000, "shuffle=true seed=1", "738 712 938 21 513 979 372 279 241 840 400 728"},
    {1281167, "shuffle=true seed=-42",
     "711758 717135 602223 1134723 891634 54210 1130429 956212 505909 1007377 729678 386814"},
    {1000000000000, "shuffle=true seed=7",
     "366977848367 802556296710 217918583899 318522782818 391257907350 922289676817 926572306501 "
     "456681752412 915077097424 422741981580 276492238020 776091846835"},
    {1000, "shuffle=true shuffle_block=10", "731 817 304 919 678 736 424 918 673 811 679 303"},
    {4, "weights=[1,2,0,0.5] seed=3", "0 1 3 1 1 1 1 0 1 0 0 1"},
    {100, "shuffle=true subset=[5,50,7,70,99]", "5 7 99 50 70 99 7 50 5 70 70 99"},
    {5, "shuffle=true epoch_steps=3", "0 2 4 1 3 4 2 1 0 3 3 4"},
};

START_TEST(the_order_for_a_seed_never_changes)
{
    ck_assert_str_eq(first_indices(&(toy){golden[_i].length}, golden[_i].options, 12),
                     golden[_i].order);
}
END_TEST

START_TEST(the_seeds_of_samples_never_change)
{
    stoker_loader *loader = open_toy(&(toy){10}, "workers=0 seed=9 batch_size=2");
    assert_ok(stoker_seek(loader, 2, 1, &err));
    stoker_batch *batch = next_batch(loader);
    ck_assert_int_eq(((int64_t *)stoker_batch_get(batch, "x")->data)[4], 827927204404102948);
    stoker_batch_release(batch);
    stoker_close(loader);
}
END_TEST

START_TEST(subsets_and_lists_give_their_members)
{
    toy t = {10};
    ck_assert_str_eq(first_indices(&t, "", 12), "0 1 2 3 4 5 6 7 8 9 0 1");
    ck_assert_str_eq(first_indices(&t, "subset={start:~2,stop:~9,step:~3}", 4), "2 5 8 2");
    ck_assert_str_eq(first_indices(&t, "subset.start=-2", 3), "8 9 8");
    ck_assert_str_eq(first_indices(&t, "subset=[7,7,1]", 4), "7 7 1 7");
    ck_assert_str_eq(first_indices(&t, "subset.stop=3 epoch_steps=2", 5), "0 1 2 0 1");
}
END_TEST

START_TEST(a_callers_indices_can_change_between_epochs)
{
    toy t = {100};
    stoker_config *config;
    stoker_loader *loader;
    int64_t got[8];
    assert_ok(try_config(&config, &t, "workers=2 batch_size=2"));
    assert_ok(stoker_config_set_indices(config, (int64_t[]){9, 3, 9}, 3, &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    require(read_epoch(loader, got, 8) == 3 && got[0] == 9 && got[1] == 3 && got[2] == 9);
    assert_fails(stoker_set_indices(loader, (int64_t[]){1, 100}, 2, &err), STOKER_ERROR_CONFIG,
                 "entry 1 is the index 100");
    assert_ok(stoker_set_indices(loader, (int64_t[]){99, 0, 4, 5, 6}, 5, &err));
    ck_assert_int_eq(stoker_length(loader), 3);
    require(read_epoch(loader, got, 8) == 5 && got[0] == 99 && got[4] == 6);
    stoker_close(loader);
}
END_TEST

START_TEST(weights_give_their_proportions)
{
    enum { DRAWS = 40000 };
    static int64_t got[DRAWS];
    toy t = {5};
    stoker_config *config;
    stoker_loader *loader;
    assert_ok(try_config(&config, &t, "workers=2 batch_size=1000 epoch_steps=40 subset.stop=4"));
    assert_ok(stoker_config_set_weights(config, (double[]){1, 0, 3, 4, 100}, 5, &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    ck_assert_int_eq(read_epoch(loader, got, DRAWS), DRAWS);
    double counts[5] = {0};
    for (int i = 0; i < DRAWS; i++)
        counts[got[i]]++;
    ck_assert(counts[1] == 0 && counts[4] == 0);
    ck_assert_double_eq_tol(counts[0] / DRAWS, 0.125, 0.01);
    ck_assert_double_eq_tol(counts[3] / DRAWS, 0.5, 0.01);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_length_gives_a_permutation);
    tcase_add_loop_test(tests, all_orders_of_a_tiny_set_are_equally_likely, 2, 7);
    tcase_add_loop_test(tests, neighbouring_positions_get_unrelated_samples, 0, COUNT_OF(lengths));
    tcase_add_test(tests, one_epoch_shows_no_pattern);
    tcase_add_test(tests, a_block_shuffle_stays_within_few_runs);
    tcase_add_loop_test(tests, the_order_for_a_seed_never_changes, 0, COUNT_OF(golden));
    tcase_add_test(tests, the_seeds_of_samples_never_change);
    tcase_add_test(tests, subsets_and_lists_give_their_members);
    tcase_add_test(tests, a_callers_indices_can_change_between_epochs);
    tcase_add_test(tests, weights_give_their_proportions);
}
