/* Buckets and packs with bad samples, dying workers, sizes to measure, and recipes that cannot
 * work. */
#include <signal.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/dataset_rig.h"
#include "test/support/documents.h"

static const char *const kinds[] = {"bucket={budget:~90,window:~25}",
                                    "pack={length:~16,window:~25} batch_size=4",
                                    "pack={length:~16,method:~split} batch_size=4"};

enum { BAD = 7 };

static atomic_int *calls;

static stoker_status count_call(int64_t index, stoker_error *error)
{
    (void)index, (void)error;
    atomic_fetch_add(calls, 1);
    return STOKER_OK;
}

static stoker_status die_now_and_then(int64_t index, stoker_error *error)
{
    (void)error;
    if (index % 20 == 9 && atomic_fetch_add(&calls[index], 1) == 0)
        raise(SIGKILL);
    return STOKER_OK;
}

static stoker_status refuse_one(int64_t index, stoker_error *error)
{
    return index == BAD ? FAIL(error, STOKER_ERROR_DATA, "smudged") : STOKER_OK;
}

static stoker_status die_on_one(int64_t index, stoker_error *error)
{
    (void)error;
    if (index == BAD)
        raise(SIGKILL);
    return STOKER_OK;
}

static uint64_t digest_of(documents *d, const char *options, int batches)
{
    stoker_loader *loader = open_documents(d, options);
    uint64_t digest = digest_next(loader, batches);
    stoker_close(loader);
    return digest;
}

START_TEST(bytes_depend_neither_on_workers_nor_on_deaths_nor_on_measuring)
{
    documents d = {60, 60, 1};
    calls = shared_memory(d.count * sizeof *calls);
    uint64_t expected = digest_of(&d, text("%s shuffle=true workers=0", kinds[_i]), 40);
    require(digest_of(&d, text("%s shuffle=true workers=3", kinds[_i]), 40) == expected);
    d.trap = die_now_and_then;
    for (int measures = 0; measures < 2; measures++) {
        d.hides_sizes = measures;
        memset(calls, 0, d.count * sizeof *calls);
        require(digest_of(&d, text("%s shuffle=true workers=2", kinds[_i]), 40) == expected);
        require(calls[9] > 1);
    }
}
END_TEST

START_TEST(a_bad_sample_fails_its_batch_and_uses_up_the_step)
{
    documents d = {60, 60, 1, .trap = refuse_one};
    stoker_loader *loader = open_documents(&d, text("%s workers=2", kinds[_i]));
    int64_t steps = stoker_length(loader), failures = 0;
    for (stoker_status status; (status = skip_batch(loader)) != STOKER_END; steps--) {
        failures += status != STOKER_OK;
        require(status == STOKER_OK || (err.sample == BAD && strstr(err.message, "smudged")));
    }
    require(steps == 0 && failures > 0);
    stoker_close(loader);
}
END_TEST

static int64_t count_good_tokens(const stoker_batch *batch)
{
    const stoker_tensor *t = stoker_batch_at(batch, 0);
    int64_t count = 0;
    for (int64_t i = 0; i < t->shape[0] * t->shape[1]; i++) {
        int64_t token = ((int64_t *)t->data)[i];
        require(token / TOKENS_APART - 1 != BAD);
        count += token != 0 && stoker_batch_valid(batch)[i / t->shape[1]];
    }
    require(t->shape[0] * t->shape[1] <= 90);
    return count;
}

START_TEST(a_replaced_sample_costs_only_its_own_tokens)
{
    documents d = {60, 60, 1, _i / 6, .trap = _i / 3 % 2 ? die_on_one : refuse_one};
    stoker_loader *loader =
        open_documents(&d, text("%s workers=2 on_error=replace max_errors=9", kinds[_i % 3]));
    int64_t missing = 0, found = 0;
    stoker_batch *batch;
    for (int64_t index = 0; index < d.count; index++)
        missing += index == BAD ? 0 : document_length(&d, index);
    for (stoker_status status; (status = stoker_next(loader, &batch, &err)) != STOKER_END;) {
        assert_ok(status);
        found += count_good_tokens(batch);
        stoker_batch_release(batch);
    }
    const stoker_stats *stats = stoker_get_stats(loader);
    require(document_length(&d, BAD) > 0 && found == missing && stats->replaced_samples > 0);
    require(_i % 3 == 0 || stats->sequence_cells - stats->padding_cells == found);
    require(!d.hides_sizes == !strstr(toy_log, "could not be measured"));
    stoker_close(loader);
}
END_TEST

START_TEST(a_sample_that_outgrows_its_plan_is_bad)
{
    documents d = {60, 60, 1, .extra = 2};
    stoker_loader *loader = open_documents(&d, text("%s workers=0", kinds[_i]));
    assert_fails(skip_batch(loader), STOKER_ERROR_DATA, "was planned for");
    stoker_close(loader);
}
END_TEST

static int fills_to_open(documents *d)
{
    *calls = 0;
    stoker_close(open_documents(d, "bucket.budget=90 workers=0"));
    return *calls;
}

START_TEST(sizes_are_measured_once_and_again_when_they_change)
{
    documents d = {500, 60, 1, .hides_sizes = true, .trap = count_call};
    calls = shared_memory(sizeof *calls);
    ck_assert_int_eq(fills_to_open(&d), 500);
    ck_assert_int_eq(fills_to_open(&d), 16);
    d.extra = 1;
    ck_assert_int_ge(fills_to_open(&d), 500);
    ck_assert_int_eq(fills_to_open(&d), 16);
    d.fingerprint = 0;
    require(fills_to_open(&d) == 500 && fills_to_open(&d) == 500);
}
END_TEST

static stoker_status dawdle(int64_t index, stoker_error *error)
{
    (void)error;
    sleep_ms(index == 0 ? 500 : 0);
    return STOKER_OK;
}

START_TEST(long_measuring_reports_progress)
{
    documents d = {200, 60, 1, .hides_sizes = true, .trap = dawdle};
    stoker_close(open_documents(&d, "bucket.budget=90 workers=0"));
    assert_contains(toy_log, "measuring samples");
}
END_TEST

START_TEST(long_samples_can_be_skipped_cut_or_left_out_of_the_subset)
{
    documents d = {60, 60, 1};
    int64_t indices[60], fitting = 0, too_long = -1;
    for (int64_t index = 0; index < d.count; index++) {
        fitting += document_length(&d, index) <= 20;
        too_long = document_length(&d, index) > 20 ? index : too_long;
    }
    stoker_loader *loader = open_documents(&d, "bucket={budget:~20,too_long:~skip}");
    require(fitting < d.count && read_epoch(loader, indices, 60) == fitting);
    stoker_close(loader);
    loader = open_documents(&d, "bucket.budget=20 collate.tokens.pad.max_length=20");
    require(read_epoch(loader, indices, 60) == d.count);
    stoker_close(loader);
    loader = open_documents(&d, text("bucket.budget=20 subset=[%d]", BAD));
    assert_fails(stoker_set_indices(loader, &too_long, 1, &err), STOKER_ERROR_CONFIG,
                 "raise `budget`");
    assert_ok(stoker_set_indices(loader, (int64_t[]){BAD, BAD}, 2, &err));
    require(read_epoch(loader, indices, 60) == 2 && indices[1] == BAD);
    stoker_close(loader);
}
END_TEST

START_TEST(the_budget_that_is_advised_holds_every_sample)
{
    documents d = {60, 60, 1};
    int64_t most = 0;
    for (int64_t index = 0; index < d.count; index++)
        most = max_i64(most, document_length(&d, index));
    stoker_loader *loader;
    assert_fails(try_documents(&loader, &d, "bucket.budget=2"), STOKER_ERROR_CONFIG,
                 text("raise `budget` to %d,", (int)most));
    stoker_close(open_documents(&d, text("bucket.budget=%d workers=0", (int)most)));
}
END_TEST

START_TEST(setting_the_same_list_again_only_rewinds_the_epoch)
{
    static const int64_t list[] = {1, 2, 3, 5, 8, 13, 21, 34, 55};
    documents d = {60, 60, 1};
    stoker_loader *loader = open_documents(&d, text("%s shuffle=true epoch_steps=2", kinds[_i]));
    assert_ok(stoker_set_indices(loader, list, COUNT_OF(list), &err));
    digest_next(loader, 6);
    uint64_t expected = digest_next(loader, 2);
    assert_ok(stoker_set_indices(loader, list, COUNT_OF(list), &err));
    require(digest_next(loader, 2) == expected);
    stoker_close(loader);
}
END_TEST

START_TEST(batch_size_caps_the_rows_of_a_bucket)
{
    documents d = {60, 60, 1};
    stoker_loader *loader = open_documents(&d, "bucket.budget=9999 batch_size=7");
    require(stoker_length(loader) == 9 && stoker_schema(loader, 0)->shape[0] == STOKER_VARIABLE);
    stoker_close(loader);
}
END_TEST

START_TEST(a_state_of_other_groups_is_refused)
{
    static const char *const pairs[][2] = {
        {"bucket.budget=90", "bucket.budget=91"},
        {"bucket.budget=90", "bucket.budget=90 batch_size=3"},
        {"bucket.budget=90", "bucket.budget=90 collate.tokens.pad.multiple=2"},
        {"pack.length=16", "pack.length=17"},
        {"pack.length=16", "pack={length:~16,method:~split}"},
        {"pack.length=16", "pack={length:~16,window:~9}"},
        {"pack.length=16", "pack={length:~16,eos:~9}"},
        {"pack.length=16", ""}};
    documents d = {60, 60, 1};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        stoker_loader *saver = open_documents(&d, text("workers=0 %s", pairs[i][0]));
        stoker_loader *other = open_documents(&d, text("workers=0 %s", pairs[i][1]));
        assert_ok(stoker_state_save_file(saver, "state", &err));
        assert_fails(stoker_state_load_file(other, "state", &err), STOKER_ERROR_STATE,
                     "it is from another order");
        stoker_close(saver);
        stoker_close(other);
    }
}
END_TEST

static const char *const refusals[][2] = {
    {"bucket.budget=20", "or leave them out with `too_long: skip`"},
    {"bucket={budget:~2.5,by:~seconds}", "and the whole budget is 2.5; raise `budget`"},
    {"bucket={budget:~4,too_long:~skip} collate.tokens.pad.multiple=8", "every sample is longer"},
    {"bucket=90", "such as {budget: 16384}"},
    {"bucket={budget:~90,by:~token}", "did you mean 'tokens'"},
    {"bucket={budget:~1e7,window:~1e7}", "set `batch_size` to the most rows"},
    {"bucket.budget=90 tail=pad", "use `keep` or `drop`"},
    {"bucket.budget=9999 tail=drop rank=0 world_size=2", "`drop` leaves no batch"},
    {"bucket.budget=90 pack.length=8", "remove `bucket` or `pack`"},
    {"pack.length=8 repeats=2 shuffle=true", "copies side by side"},
    {"pack={length:~8,field:~seconds}", "packing needs integers along one axis"},
    {"pack={length:~8,mask:~seed}", "pack.mask: field 'seed' is uint64 []"},
    {"pack.length=8 collate.tokens=pad", "remove `collate`"},
    {"pack.method=split", "'length' is missing"},
    {"collate.tokens.pad.value=0.5", "cannot be padded with '0.5'"},
    {"collate.tokens.pad={multiple:~8,max_length:~20}", "make it 16 or 24"},
    {"collate.tokens.multiple=8", "such as {pad: {multiple: 8}}"},
    {"collate.seed.pad.multiple=8", "nothing is padded or cut"},
};

START_TEST(a_recipe_that_cannot_work_says_what_to_change)
{
    stoker_loader *loader;
    assert_fails(try_documents(&loader, &(documents){60, 60, 1}, refusals[_i][0]),
                 STOKER_ERROR_CONFIG, refusals[_i][1]);
}
END_TEST

START_TEST(so_does_data_that_cannot_be_grouped)
{
    stoker_loader *loader;
    assert_fails(try_documents(&loader, &(documents){9, 0}, "pack.length=8"), STOKER_ERROR_CONFIG,
                 "nothing to pack");
    assert_fails(try_documents(&loader, &(documents){9, 0}, "pack.length=8 epoch_steps=2"),
                 STOKER_ERROR_CONFIG, "nothing to pack");
    assert_fails(try_open(&loader, &(toy){9}, "pack.length=8"), STOKER_ERROR_CONFIG,
                 "set `documents: true`");
    assert_fails(try_open(&loader, &(toy){9}, "bucket={budget:~8,by:~x}"), STOKER_ERROR_CONFIG,
                 "one axis that varies, or a number");
    assert_fails(try_open(&loader, &(toy){9, 1, .lanes = 1}, "bucket.budget=8 job_lanes=off"),
                 STOKER_ERROR_CONFIG, "in job-wide lanes");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bytes_depend_neither_on_workers_nor_on_deaths_nor_on_measuring, 0,
                        3);
    tcase_add_loop_test(tests, a_bad_sample_fails_its_batch_and_uses_up_the_step, 0, 3);
    tcase_add_loop_test(tests, a_replaced_sample_costs_only_its_own_tokens, 0, 12);
    tcase_add_loop_test(tests, a_sample_that_outgrows_its_plan_is_bad, 0, 3);
    tcase_add_test(tests, sizes_are_measured_once_and_again_when_they_change);
    tcase_add_test(tests, long_measuring_reports_progress);
    tcase_add_test(tests, long_samples_can_be_skipped_cut_or_left_out_of_the_subset);
    tcase_add_loop_test(tests, setting_the_same_list_again_only_rewinds_the_epoch, 0, 3);
    tcase_add_test(tests, the_budget_that_is_advised_holds_every_sample);
    tcase_add_test(tests, batch_size_caps_the_rows_of_a_bucket);
    tcase_add_test(tests, a_state_of_other_groups_is_refused);
    tcase_add_loop_test(tests, a_recipe_that_cannot_work_says_what_to_change, 0,
                        COUNT_OF(refusals));
    tcase_add_test(tests, so_does_data_that_cannot_be_grouped);
}
