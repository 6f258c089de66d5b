/* Mixes whose weights and sources change during a run. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/toy.h"

enum { SOURCES = 4, EOS = 1, LONGEST = 9, MOST_DOCUMENTS = 400, STATE_SIZE = 8192 };
static const int64_t lengths[SOURCES] = {400, 150, 90, 200};

/* A token tells its source, its document and its place there. */
static uint32_t token_of(int source, int64_t document, int64_t offset)
{
    return (uint32_t)(((source * MOST_DOCUMENTS + document) + 1) * 16 + offset);
}

static int64_t length_of(int64_t document)
{
    return 2 + (int64_t)(mix_bits(document) % (LONGEST - 1));
}

static void write_source(int source, int64_t documents)
{
    buffer tokens = {0};
    for (int64_t d = 0; d < documents; d++)
        for (int64_t i = 0; i <= length_of(d); i++)
            require(buffer_append(&tokens,
                                  &(uint32_t){i < length_of(d) ? token_of(source, d, i) : EOS}, 4));
    write_file(text("%c.bin", 'a' + source), tokens.data, tokens.size);
    buffer_free(&tokens);
}

static void write_sources(void)
{
    for (int source = 0; source < SOURCES; source++)
        write_source(source, lengths[source]);
}

/* `sources` is like "a1b3": each one's letter and weight. Capitals get no name. */
static stoker_status try_mix(stoker_loader **loader, const char *sources, const char *options)
{
    buffer all = {0};
    buffer_printf(&all, "workers=0 cache_dir=cache shuffle=true dataset={type:~mix,datasets:~[");
    for (const char *s = sources; *s; s += 2)
        buffer_printf(&all,
                      "{type:~tokens,path:~%c.bin,dtype:~uint32,eos:~1,documents:~true,"
                      "weight:~%c%s%.*s},",
                      s[0] | 0x20, s[1], s[0] & 0x20 ? ",name:~" : "", !!(s[0] & 0x20), s);
    buffer_printf(&all, "]} %s", options);
    stoker_status status = try_open(loader, NULL, (const char *)all.data);
    buffer_free(&all);
    return status;
}

static stoker_loader *open_mix(const char *sources, const char *options, const char *state)
{
    stoker_loader *loader;
    assert_ok(try_mix(&loader, sources, options));
    if (state && state[0])
        assert_ok(stoker_state_load(loader, state, strlen(state), &err));
    return loader;
}

static void save(stoker_loader *loader, char *state)
{
    assert_ok(stoker_state_save(loader, state, STATE_SIZE, NULL, &err));
}

typedef struct tally_of_tokens {
    int times[SOURCES][MOST_DOCUMENTS][LONGEST];
    int64_t documents[SOURCES], tokens[SOURCES];
} tally_of_tokens;

static void count_batch(stoker_loader *loader, tally_of_tokens *t)
{
    stoker_batch *batch = next_batch(loader);
    const stoker_tensor *tensor = stoker_batch_at(batch, 0);
    require(tensor->dtype == STOKER_INT64);
    for (size_t i = 0; i < tensor->bytes / sizeof(int64_t); i++) {
        int64_t token = ((const int64_t *)tensor->data)[i], number = token / 16 - 1;
        if (number < 0)
            continue;
        t->times[number / MOST_DOCUMENTS][number % MOST_DOCUMENTS][token % 16]++;
        t->documents[number / MOST_DOCUMENTS] += token % 16 == 0;
        t->tokens[number / MOST_DOCUMENTS]++;
    }
    stoker_batch_release(batch);
}

static void run(const char *sources, const char *options, int world, int steps, char *state,
                tally_of_tokens *t)
{
    char next[STATE_SIZE], *kept = strdup(options);
    for (int rank = 0; rank < world; rank++) {
        stoker_loader *loader =
            open_mix(sources, text("%s rank=%d world_size=%d", kept, rank, world), state);
        for (int step = 0; step < steps; step++)
            count_batch(loader, t);
        save(loader, next);
        stoker_close(loader);
    }
    memcpy(state, next, STATE_SIZE);
    free(kept);
}

static const char *const groupings[] = {
    "batch_size=3",
    "batch_size=2 pack={length:~12,method:~split}",
    "batch_size=5 pack={length:~3,method:~best_fit,window:~40}",
    "bucket={budget:~24,window:~40}",
};

static const char *options_for(int i)
{
    return text("%s %s %s", groupings[i % 4], i / 4 % 2 ? "epoch_steps=7" : "",
                i / 8 ? "job_lanes=4 shuffle_window=9" : "");
}

/* Stopped just short of a source's second pass, the run has given each token at most once. Run on
 * through that pass with only that source, it has left none out. */
START_TEST(each_source_goes_on_where_it_was)
{
    static const char *const mixes[] = {"a1b1", "a3b1", "d1b1a1", "d1a1", "a0b1d1c1", "a2b1c1d1"};
    static tally_of_tokens t;
    char state[STATE_SIZE] = "";
    write_sources();
    for (size_t i = 0; i < COUNT_OF(mixes); i++) {
        run(mixes[i], options_for(_i), 1 + (int)(i + _i) % 3, 2, state, &t);
        run(mixes[i], options_for(_i), 1 + (int)i % 2, 1, state, &t);
    }
    for (int source = 0; source < SOURCES; source++) {
        ck_assert_int_gt(t.documents[source], 0);
        for (int64_t d = 0; d < lengths[source]; d++)
            for (int64_t i = 0; i < length_of(d); i++)
                require(t.times[source][d][i] <= 1);
    }
    stoker_loader *loader = open_mix("a1b0", options_for(_i), state);
    int64_t of_b = t.tokens[1];
    while (t.documents[0] < lengths[0] + 250)
        count_batch(loader, &t);
    ck_assert_int_eq(t.tokens[1], of_b);
    for (int64_t d = 0; d < lengths[0]; d++)
        for (int64_t i = 0; i < length_of(d); i++)
            require(t.times[0][d][i] > 0);
    stoker_close(loader);
}
END_TEST

START_TEST(a_changed_mix_resumes_and_seeks_exactly)
{
    static tally_of_tokens t;
    char state[STATE_SIZE] = "", *options = strdup(options_for(_i));
    write_sources();
    run("a1b1", options, 1, 9, state, &t);
    stoker_loader *whole = open_mix("b1c2", options, state),
                  *seeker = open_mix("b1c2", options, state);
    int64_t length = stoker_length(whole), first_epoch = stoker_get_stats(whole)->epoch;
    for (int stop = 0; stop < 12; stop++) {
        save(whole, state);
        stoker_stats at = *stoker_get_stats(whole);
        stoker_loader *resumed = open_mix("b1c2", options, state);
        digest_next(seeker, 3);
        assert_ok(stoker_seek(seeker, at.epoch, at.step, &err));
        uint64_t expected = digest_next(whole, 5);
        ck_assert_uint_eq(digest_next(resumed, 5), expected);
        ck_assert_uint_eq(digest_next(seeker, 5), expected);
        require(at.epoch > first_epoch || at.step <= length);
        stoker_close(resumed);
    }
    /* Before the change lies the run that this config would have had. */
    stoker_loader *fresh = open_mix("a1b2", options, NULL),
                  *back = open_mix("a1b2", options, state);
    assert_ok(stoker_seek(back, 0, 0, &err));
    ck_assert_uint_eq(digest_next(back, 9), digest_next(fresh, 9));
    stoker_loader *all[] = {whole, seeker, fresh, back};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        stoker_close(all[i]);
    free(options);
}
END_TEST

START_TEST(a_schedule_changes_weights_at_its_samples)
{
    static tally_of_tokens t;
    const char *options = "batch_size=5 dataset.schedule=[{at:~40,weights:~{b:~3}},"
                          "{at:~120,weights:~{a:~0,b:~0,c:~1}}]";
    static const int64_t expected[][3] = {{20, 20, 0}, {30, 50, 0}, {40, 80, 0}, {40, 80, 40}};
    char state[STATE_SIZE] = "";
    write_sources();
    for (int i = 0; i < 4; i++) {
        run("a1b1c0", options, 1 << (i % 3), 8 >> (i % 3), state, &t);
        require(memcmp(t.documents, expected[i], sizeof expected[i]) == 0);
    }
    /* A changed mix keeps the run's count of samples. */
    run("a1b1c0d0", "batch_size=5 dataset.schedule=[{at:~180,weights:~{a:~0,b:~0,d:~1}}]", 1, 8,
        state, &t);
    require(memcmp(t.documents, (int64_t[]){50, 90, 40, 20}, sizeof t.documents) == 0);
    for (int64_t d = 0; d < lengths[1]; d++)
        require(t.times[1][d][0] <= 1);
}
END_TEST

START_TEST(statistics_count_each_source)
{
    static tally_of_tokens t;
    int count;
    write_sources();
    stoker_loader *loader = open_mix("a1C3", groupings[_i], NULL);
    for (int step = 0; step < 70; step++)
        count_batch(loader, &t);
    const stoker_source_stats *s = stoker_get_source_stats(loader, &count);
    ck_assert_int_eq(count, 2);
    ck_assert_str_eq(s[0].name, "a");
    ck_assert_str_eq(s[1].name, "1");
    for (int k = 0; k < 2; k++) {
        ck_assert_int_eq(s[k].samples, t.documents[2 * k]);
        ck_assert_int_le(llabs(s[k].tokens - t.tokens[2 * k] - s[k].samples),
                         _i == 1   ? 1
                         : _i == 2 ? 40
                                   : 0); /* an eos that is yet to come */
        ck_assert_double_eq_tol(s[k].passes * (double)lengths[2 * k], s[k].samples, 1.01);
    }
    stoker_close(loader);
}
END_TEST

static void expect_refusal(const char *state, const char *sources, const char *options,
                           const char *reason)
{
    stoker_loader *loader = open_mix(sources, options, NULL),
                  *fresh = open_mix(sources, options, NULL);
    assert_fails(stoker_state_load(loader, state, strlen(state), &err), STOKER_ERROR_STATE, reason);
    ck_assert_uint_eq(digest_next(loader, 3), digest_next(fresh, 3));
    stoker_close(loader);
    stoker_close(fresh);
}

START_TEST(what_is_no_change_of_the_mix_is_refused)
{
    static tally_of_tokens t;
    char state[STATE_SIZE] = "";
    write_sources();
    run("a1B1", "pack.length=12", 1, 5, state, &t);
    expect_refusal(state, "a1B2", "pack.length=16", "`pack.length` was 12 and is now 16");
    expect_refusal(state, "a1B2", "pack.length=12 split.validation=0.1",
                   "`split.validation` was not set");
    expect_refusal(state, "a1C1", "pack.length=12", "if it is a new source, give it a `name`");
    expect_refusal(state, "c1d1", "pack.length=12", "it is from other data");
    write_source(0, 300);
    expect_refusal(state, "a1B1", "pack.length=12",
                   "had 400 samples and now has 300; to start it anew");
}
END_TEST

START_TEST(a_wrong_schedule_or_name_says_what_is_wrong)
{
    static const char *const cases[][3] = {
        {"a1a2", "", "source 0 is called 'a' too"},
        {"a1b1", "dataset.schedule={at:~5}", "expected a list"},
        {"a1b1", "dataset.schedule=[{at:~5,weights:~{c:~1}}]", "unknown source 'c'"},
        {"a1b1", "dataset.schedule=[{at:~5,weights:~[1,2]}]", "a map of sources' names"},
        {"a1b0", "dataset.schedule=[{at:~5,weights:~{a:~0}}]", "all weights are 0"},
        {"a1b1", "dataset.schedule=[{weights:~{a:~0}}]", "'at' is missing"},
        {"a1b1", "dataset.schedule=[{at:~5,weights:~{a:~2}},{at:~5,weights:~{a:~3}}]",
         "does not come after 5"}};
    stoker_loader *loader;
    write_sources();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_mix(&loader, cases[i][0], cases[i][1]), STOKER_ERROR_CONFIG, cases[i][2]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_source_goes_on_where_it_was, 0, 16);
    tcase_add_loop_test(tests, a_changed_mix_resumes_and_seeks_exactly, 0, 16);
    tcase_add_test(tests, a_schedule_changes_weights_at_its_samples);
    tcase_add_loop_test(tests, statistics_count_each_source, 0, 4);
    tcase_add_test(tests, what_is_no_change_of_the_mix_is_refused);
    tcase_add_test(tests, a_wrong_schedule_or_name_says_what_is_wrong);
}
