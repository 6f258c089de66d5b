/* The report, its verdict, and reading ahead. */
#include <math.h>
#include <string.h>

#include "base/histogram.h"
#include "base/system/clock.h"
#include "loader/fill/lookahead.h"
#include "loader/verdict.h"
#include "test/support/toy.h"

START_TEST(quantiles_come_to_within_four_percent)
{
    static histogram h;
    ck_assert(histogram_quantile(&h, 0.5) == 0);
    for (int64_t i = 1; i <= 1000; i++)
        histogram_add(&h, i * i * i);
    for (int i = 1; i <= 1000; i++)
        require(fabs(histogram_quantile(&h, (i - 0.5) / 1000) / pow(i, 3) - 1) < 0.04);
    histogram_add(&h, INT64_MAX);
    ck_assert(histogram_quantile(&h, 1) > 0.96 * 0x1p63);
}
END_TEST

/* Ten seconds each. */
static const struct {
    stoker_report report;
    circumstances c;
    const char *words;
} verdicts[] = {
    {{.batches_per_s = 0}, {2, 0, 2}, "No batch"},
    {{.batches_per_s = 9, .wait_seconds = 0.1}, {2, 0, 2}, "The trainer is the limit"},
    {{.batches_per_s = 9, .wait_seconds = 9, .pin_seconds = 9}, {2, 0, 2, true}, "`pin: register`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .copy_seconds = 9}, {2, 0, 2}, "copy to the GPU"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 9}, {0, 0, 2}, "`workers: auto`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .read_seconds = 9}, {4, 1, 4}, "raise `lanes`"},
    {{.batches_per_s = 1e5, .wait_seconds = 5, .read_seconds = 9}, {2, 0, 2}, "`batch_size`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .read_seconds = 9, .idle_seconds = 11},
     {2, 0, 2},
     "`prefetch`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .read_seconds = 15, .decode_seconds = 5},
     {2, 0, 2, .cpu_seconds = 5},
     "`workers` to about 8"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 2, .cpu_seconds = 5},
     "Other work"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 12, .idle_seconds = 8},
     {2, 0, 2, .cpu_seconds = 3},
     "Other work"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 8, .cpu_seconds = 20},
     "from 2 to 8"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 2, .decodes_images = true, .has_seek_cache = true, .cpu_seconds = 20},
     "set `pixel_cache`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20, .pixel_cache_share = 0.3},
     {2, 0, 2, .decodes_images = true, .has_pixel_cache = true, .cpu_seconds = 20},
     "raise `pixel_cache`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 2, .decodes_images = true, .has_pixel_cache = true, .found_pixels_full = true,
      .cpu_seconds = 20},
     "other loaders have filled `pixel_cache`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 2, .decodes_images = true, .cpu_seconds = 20, .reducible_seconds = 15},
     "(75% of the work): set `reduced_decoding: true`"},
    {{.batches_per_s = 9, .wait_seconds = 9, .decode_seconds = 20},
     {2, 0, 2, .decodes_images = true, .cpu_seconds = 20, .reducible_seconds = 5},
     "Decoding is the limit"},
    {{.batches_per_s = 9, .wait_seconds = 9, .transform_seconds = 20},
     {2, 0, 2, .cpu_seconds = 20},
     "The transforms"},
    {{.batches_per_s = 9, .wait_seconds = 9, .read_seconds = 20},
     {2, 0, 2, .cpu_seconds = 20},
     "Reading samples"},
};

START_TEST(the_verdict_names_the_limit_and_the_option)
{
    char verdict[256];
    stoker_report report = verdicts[_i].report;
    report.seconds = 10;
    verdict_write(&report, &verdicts[_i].c, verdict, sizeof verdict);
    ck_assert_msg(strstr(verdict, verdicts[_i].words), "%s", verdict);
    ck_assert_ptr_eq(strchr(verdict, '.'), verdict + strlen(verdict) - 1);
}
END_TEST

static stoker_status read_slowly(int64_t number, stoker_error *error)
{
    (void)number, (void)error;
    sleep_ms(2);
    return STOKER_OK;
}

START_TEST(a_report_covers_the_time_since_it_began)
{
    toy t = {64, .trap = read_slowly};
    stoker_loader *loader = open_toy(&t, text("batch_size=4 prefetch=1 workers=%d", _i));
    digest_next(loader, 3);
    stoker_begin_report(loader);
    ck_assert(stoker_get_report(loader)->samples_per_s == 0);
    digest_next(loader, 10);
    const stoker_report *r = stoker_get_report(loader);
    ck_assert_double_eq_tol(r->samples_per_s * r->seconds, 40, 1e-6);
    ck_assert(r->read_seconds >= 36 * 0.002 && r->decode_seconds == 0 && r->pin_seconds == 0);
    ck_assert(r->wait_p99_seconds >= r->wait_p50_seconds && r->wait_p99_seconds > 0);
    ck_assert(r->wait_p99_seconds <= 1.04 * r->wait_seconds && r->wait_seconds <= r->seconds);
    ck_assert_int_ge(r->memory_bytes, stoker_get_stats(loader)->slot_bytes + (_i ? 4096 : 0));
    stoker_close(loader);
}
END_TEST

enum { STORED = 1500 };

/* A slow store behind a cache that all workers share. */
typedef struct storage {
    atomic_bool cached[STORED];
    atomic_int misses, hints;
} storage;

static stoker_status fill_from_storage(void *user, int64_t index, stoker_sample *sample,
                                       stoker_error *error)
{
    (void)error;
    storage *s = user;
    s->misses += !s->cached[index];
    if (!s->cached[index])
        sleep_ms(5);
    *(int64_t *)stoker_sample_data(sample, 0) = index;
    return STOKER_OK;
}

static void fetch(void *user, int64_t index)
{
    storage *s = user;
    require(index >= 0 && index < STORED);
    s->hints++;
    s->cached[index] = true;
}

/* A worker sees four slow batches before it reads ahead, so they must be a small part of all. */
static void read_storage(storage *s, const char *options)
{
    static const stoker_field field = {sizeof field, "x", STOKER_INT64};
    stoker_dataset dataset = {sizeof dataset,     s, &field, 1, STORED, fill_from_storage,
                              .read_ahead = fetch};
    stoker_config *config;
    stoker_loader *loader;
    static int64_t indices[STORED];
    assert_ok(try_config(&config, NULL, text("shuffle=true batch_size=10 %s", options)));
    assert_ok(stoker_config_set_dataset(config, &dataset, &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    ck_assert_int_ge(read_epoch(loader, indices, STORED), STORED / 2);
    stoker_close(loader);
}

START_TEST(slow_reads_start_reading_ahead)
{
    static const char *const ways[] = {"workers=2", "workers=0", "workers=2 rank=1 world_size=2"};
    storage *s = shared_memory(sizeof *s);
    read_storage(s, ways[_i]);
    ck_assert_int_lt(s->misses, STORED / 4);
}
END_TEST

START_TEST(quick_reads_do_not)
{
    storage *s = shared_memory(sizeof *s);
    memset(s->cached, true, sizeof s->cached);
    read_storage(s, "workers=2");
    ck_assert_int_eq(s->hints, 0);
}
END_TEST

START_TEST(an_option_turns_it_off)
{
    storage *s = shared_memory(sizeof *s);
    read_storage(s, "workers=16 read_ahead=false");
    ck_assert_int_eq(s->hints, 0);
    ck_assert_int_ge(s->misses, STORED);
}
END_TEST

static void count_hint(void *user, int64_t index)
{
    (void)index;
    ++*(int *)user;
}

START_TEST(it_stops_when_a_spell_ends_and_reads_are_quick)
{
    int hints = 0;
    stoker_dataset dataset = {.user = &hints, .read_ahead = count_hint};
    stoker_worker_info caller = {.count = 1, .done_fd = -1};
    struct {
        map_plan plan;
        int64_t index;
    } listed = {{.samples = 1, .lists = LISTS_INDICES}};
    task t = {.payload = {(const uint8_t *)&listed, sizeof listed}, .count = 1};
    tally slow = {.counts[TALLY_FILL_TIME] = MILLISECOND}, quick = {0};
    lookahead l = {0};
    for (int i = 0; i < 10; i++) {
        lookahead_before(&l, &dataset, &caller, &t);
        sleep_ms(1);
        lookahead_after(&l, &slow);
    }
    ck_assert_int_gt(hints, 0);
    hints = 0;
    l.spell_end = 0;
    for (int i = 0; i < 10; i++) {
        lookahead_before(&l, &dataset, &caller, &t);
        lookahead_after(&l, &quick);
    }
    ck_assert_int_eq(hints, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, quantiles_come_to_within_four_percent);
    tcase_add_loop_test(tests, the_verdict_names_the_limit_and_the_option, 0,
                        sizeof verdicts / sizeof *verdicts);
    tcase_add_loop_test(tests, a_report_covers_the_time_since_it_began, 0, 2);
    tcase_add_loop_test(tests, slow_reads_start_reading_ahead, 0, 3);
    tcase_add_test(tests, quick_reads_do_not);
    tcase_add_test(tests, an_option_turns_it_off);
    tcase_add_test(tests, it_stops_when_a_spell_ends_and_reads_are_quick);
}
