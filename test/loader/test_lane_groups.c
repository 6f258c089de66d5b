/* Packing and bucketing as the data is read, with no sizes known beforehand. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/dataset_rig.h"
#include "test/support/jobs.h"

enum { COUNT = 1200, LONGEST = 150 };

static const char *const groupings[] = {
    "pack={length:~64,origins:~true,cu_seqlens:~true,window:~50} batch_size=4",
    "pack={length:~64,method:~split,eos:~7} batch_size=4",
    "bucket={budget:~300,by:~tokens,window:~50}"};

static atomic_int *reads;

static stoker_status count_read(int64_t index, stoker_error *why)
{
    (void)index, (void)why;
    atomic_fetch_add(reads, 1);
    return STOKER_OK;
}

static documents counted_documents(void)
{
    reads = shared_memory(sizeof *reads);
    return (documents){COUNT, LONGEST, .hides_sizes = true, .trap = count_read};
}

typedef struct seen {
    uint8_t times[COUNT][LONGEST];
    int64_t tokens, cells;
} seen;

static void take_in(stoker_batch *b, const documents *d, seen *s)
{
    const stoker_tensor *input = stoker_batch_get(b, "input");
    const stoker_tensor *t = input ? input : stoker_batch_get(b, "tokens");
    const int64_t *tokens = t->data, *targets = input ? stoker_batch_get(b, "target")->data : NULL;
    for (int64_t i = 0; i < t->shape[0] * t->shape[1]; i++, s->cells++) {
        int64_t index = tokens[i] / TOKENS_APART - 1, offset = tokens[i] % TOKENS_APART;
        s->tokens += tokens[i] > 0;
        if (index < 0)
            continue;
        s->times[index][offset]++;
        require(!targets || offset + 1 == document_length(d, index) || targets[i] == tokens[i] + 1);
    }
    stoker_batch_release(b);
}

static void assert_each_token(const documents *d, const seen *s, int least, int most)
{
    for (int64_t index = 0; index < COUNT; index++)
        for (int64_t offset = 0; offset < document_length(d, index); offset++)
            require(s->times[index][offset] >= least && s->times[index][offset] <= most);
}

START_TEST(an_epoch_has_each_token_once_and_reads_each_document_once)
{
    documents d = counted_documents();
    seen *s = calloc(1, sizeof *s);
    stoker_loader *loader =
        open_documents(&d, text("%s job_lanes=4 shuffle=true workers=0", groupings[_i]));
    ck_assert_int_eq(*reads, 0);
    for (stoker_batch *b; stoker_next(loader, &b, &err) == STOKER_OK;)
        take_in(b, &d, s);
    assert_each_token(&d, s, 1, 1);
    ck_assert_int_eq(*reads, COUNT);
    ck_assert_int_gt(s->tokens, s->cells * (_i == 2 ? 70 : 95) / 100);
    const stoker_stats *stats = stoker_get_stats(loader);
    ck_assert_int_eq(stats->sequence_cells, s->cells);
    ck_assert_int_eq(stats->padding_cells, s->cells - s->tokens);
    stoker_close(loader);
    free(s);
}
END_TEST

START_TEST(the_bytes_depend_on_neither_workers_nor_resuming)
{
    documents d = {300, LONGEST, .hides_sizes = true};
    char options[256];
    snprintf(options, sizeof options, "%s job_lanes=6 lanes=%d shuffle=true %s", groupings[_i % 3],
             2 + _i % 3, _i / 3 ? "epoch_steps=13" : "");
    test_job j = job_open(NULL, &d, 1, text("%s workers=0", options));
    test_job steady = job_open(NULL, &d, 1, text("%s workers=3 prefetch=9", options));
    test_job other = job_open(NULL, &d, 1, text("%s workers=2", options));
    for (int step = 0; step < 150; step += 3) {
        job_load(&other, job_save(&j, 0));
        uint64_t digest = digest_next(j.loaders[0], 3);
        ck_assert_uint_eq(digest_next(other.loaders[0], 3), digest);
        ck_assert_uint_eq(digest_next(steady.loaders[0], 3), digest);
    }
    job_close(&j);
    job_close(&steady);
    job_close(&other);
}
END_TEST

/* Lanes end their passes at different steps, so some tokens come again before the last comes. */
START_TEST(a_job_resumes_on_other_ranks_with_the_rows_of_an_unbroken_one)
{
    static const int worlds[] = {4, 3, 1, 2, 6};
    documents d = {COUNT, LONGEST, .hides_sizes = true};
    seen *s = calloc(2, sizeof *s);
    char options[256], *state = NULL;
    snprintf(options, sizeof options,
             "%s job_lanes=12 lanes=1 shuffle=true epoch_steps=5 workers=0", groupings[_i % 3]);
    int steps = _i % 3 == 2 ? 36 : 48, per_rank = _i % 3 == 2 ? 1 : 4;
    for (size_t run = 0; run < COUNT_OF(worlds); run++) {
        test_job j = job_open(NULL, &d, worlds[run], options);
        if (state)
            job_load(&j, state);
        for (int i = 0; i < steps; i++)
            take_in(next_batch(j.loaders[i % j.ranks]), &d, s);
        state = job_save(&j, _i / 3 ? ALL_RANKS : 0);
        job_close(&j);
    }
    free(state);
    test_job whole = job_open(NULL, &d, 1, options);
    for (int i = 0; i < steps * (int)COUNT_OF(worlds); i++)
        take_in(next_batch(whole.loaders[0]), &d, s + 1);
    job_close(&whole);
    require(memcmp(s, s + 1, sizeof *s) == 0);
    assert_each_token(&d, s, per_rank > 1, 3);
    free(s);
}
END_TEST

START_TEST(a_seek_finds_the_same_batch)
{
    documents d = {300, LONGEST, .hides_sizes = true};
    const char *options = text("%s job_lanes=4 shuffle=true epoch_steps=10", groupings[_i]);
    stoker_loader *loader = open_documents(&d, options), *other = open_documents(&d, options);
    digest_next(loader, 73);
    uint64_t digest = digest_next(loader, 9);
    for (int times = 0; times < 2; times++) {
        assert_ok(stoker_seek(other, 7, 3, &err));
        ck_assert_uint_eq(digest_next(other, 9), digest);
    }
    assert_fails(stoker_set_indices(other, &(int64_t){0}, 1, &err), STOKER_ERROR_ARGUMENT,
                 "`job_lanes: off`");
    stoker_close(loader);
    stoker_close(other);
}
END_TEST

static stoker_status spoil(int64_t index, stoker_error *why)
{
    if (index == 30)
        raise(SIGKILL);
    return index == 20 ? FAIL(why, STOKER_ERROR_DATA, "it is spoilt") : STOKER_OK;
}

START_TEST(bad_documents_are_left_out_and_counted)
{
    documents d = {COUNT, LONGEST, .hides_sizes = true, .trap = spoil};
    seen *s = calloc(1, sizeof *s);
    stoker_loader *loader =
        open_documents(&d, text("%s job_lanes=4 workers=2 on_error=replace", groupings[_i]));
    stoker_status status;
    for (stoker_batch *b; (status = stoker_next(loader, &b, &err)) == STOKER_OK;)
        take_in(b, &d, s);
    ck_assert_int_eq(status, STOKER_END);
    ck_assert_int_eq(stoker_get_stats(loader)->replaced_samples, 2);
    assert_contains(toy_log, "it is spoilt");
    for (int index = 20; index <= 30; index += 10) {
        require(s->times[index][0] == 0);
        memset(s->times[index], 1, LONGEST);
    }
    assert_each_token(&d, s, 1, 1);
    stoker_close(loader);
    free(s);
}
END_TEST

static stoker_status have_outages(int64_t index, stoker_error *why)
{
    (void)index;
    int turn = atomic_fetch_add(reads, 1);
    return turn % 170 < 169 || turn > 900 ? STOKER_OK : FAIL(why, STOKER_ERROR_UNAVAILABLE, "down");
}

START_TEST(an_outage_loses_no_document)
{
    documents d = counted_documents();
    seen *s = calloc(1, sizeof *s);
    d.trap = have_outages;
    stoker_loader *loader =
        open_documents(&d, text("%s job_lanes=4 workers=0 on_error=replace", groupings[_i]));
    int failures = 0;
    stoker_batch *b;
    for (stoker_status status; (status = stoker_next(loader, &b, &err)) != STOKER_END;) {
        failures += status == STOKER_ERROR_UNAVAILABLE;
        if (b)
            take_in(b, &d, s);
    }
    ck_assert_int_eq(failures, 5);
    assert_each_token(&d, s, 1, 1);
    stoker_close(loader);
    free(s);
}
END_TEST

#define CHATS                                                                                      \
    "dataset={type:~table,path:~chats.jsonl,stream:~true,fields:~{ids:~{as:~array},labels:~{as:~"  \
    "array}}} workers=0 "

static const char *first_row(const char *options, const char *name)
{
    stoker_loader *loader = open_toy(NULL, options);
    stoker_batch *b = next_batch(loader);
    const int64_t *row = stoker_batch_get(b, name)->data;
    const char *shown = text("%ld %ld %ld %ld", row[0], row[1], row[2], row[3]);
    stoker_batch_release(b);
    stoker_close(loader);
    return shown;
}

START_TEST(a_stream_takes_labels_and_every_rule_for_long_documents)
{
    write_text("chats.jsonl",
               "{\"ids\": [1, 2, 3, 4, 5, 6], \"labels\": [-100, -100, 3, 4, 5, 6]}\n"
               "{\"ids\": [7, 8], \"labels\": [-100, 8]}\n");
#define PACK(more) CHATS "pack={length:~4,field:~ids,labels:~labels,method:~split," more "}"
    ck_assert_str_eq(first_row(PACK(""), "target"), "-100 3 4 5");
    ck_assert_str_eq(first_row(PACK("too_long:~cut"), "input"), "1 2 3 4");
    ck_assert_str_eq(first_row(PACK("too_long:~skip"), "target"), "8 -100 -100 -100");
    stoker_loader *loader = open_toy(NULL, PACK("too_long:~fail") " on_error=replace");
    assert_fails(skip_batch(loader), STOKER_ERROR_CONFIG, "chats.jsonl:1) has the size 6");
    stoker_close(loader);
    loader = open_toy(NULL, CHATS "bucket={budget:~1,by:~ids,too_long:~skip} epoch_steps=5");
    assert_fails(skip_batch(loader), STOKER_ERROR_CONFIG, "every sample is longer");
    stoker_close(loader);
}
END_TEST

START_TEST(packing_lanes_run_far_ahead_within_their_memory)
{
    static const struct {
        const char *options;
        int prefetch;
    } cases[] = {{"workers=2 batch_size=4", 32},
                 {"workers=1 batch_size=4", 16},
                 {"workers=2 batch_size=128", 10}, /* 6 MiB each */
                 {"workers=2 batch_size=128 memory_limit=40MiB", 5}};
    documents d = {COUNT, LONGEST, .hides_sizes = true};
    stoker_loader *loader =
        open_documents(&d, text("pack.length=2048 job_lanes=4 %s", cases[_i].options));
    ck_assert_int_eq(stoker_get_info(loader)->prefetch, cases[_i].prefetch);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, packing_lanes_run_far_ahead_within_their_memory, 0, 4);
    tcase_add_loop_test(tests, an_epoch_has_each_token_once_and_reads_each_document_once, 0, 3);
    tcase_add_loop_test(tests, the_bytes_depend_on_neither_workers_nor_resuming, 0, 6);
    tcase_add_loop_test(tests, a_job_resumes_on_other_ranks_with_the_rows_of_an_unbroken_one, 0, 6);
    tcase_add_loop_test(tests, a_seek_finds_the_same_batch, 0, 3);
    tcase_add_loop_test(tests, bad_documents_are_left_out_and_counted, 0, 3);
    tcase_add_loop_test(tests, an_outage_loses_no_document, 0, 3);
    tcase_add_test(tests, a_stream_takes_labels_and_every_rule_for_long_documents);
}
