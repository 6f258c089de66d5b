/* The formats themselves are compared with NumPy in test/oracle/test_arrays.py. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/sizes.h"
#include "datasets/arrays/array_file.h"
#include "datasets/dataset_type.h"
#include "test/support/array_fixtures.h"
#include "test/support/tar_fixtures.h"

static const int row_sizes[] = {1, 3, 4, 8, 784, 4096, 4099, 150528};

START_TEST(rows_of_every_size_are_gathered_exactly)
{
    enum { ROWS = 7 };
    size_t size = (size_t)row_sizes[_i], count = size > 5000 ? 9 : 600;
    uint8_t *rows = malloc(ROWS * size), *out = malloc(count * size + 1);
    int64_t indices[600];
    rng r = {1};
    for (size_t i = 0; i < ROWS * size; i++)
        rows[i] = (uint8_t)rng_bits(&r);
    for (size_t i = 0; i < count; i++)
        indices[i] = (int64_t)rng_below(&r, ROWS);
    write_npy_file("x.npy", "|u1", text("(%d, %zu)", ROWS, size), rows, ROWS * size);
    assert_ok(fixture_open("{type: arrays, fields: {x: x.npy}}"));
    assert_ok(fixture_read(indices, (int64_t)count, out + 1, NULL));
    for (size_t i = 0; i < count; i++)
        require(memcmp(out + 1 + i * size, rows + indices[i] * size, size) == 0);
    fixture_close();
    free(rows);
    free(out);
}
END_TEST

START_TEST(a_safetensors_length_that_reads_as_a_zip_mark_is_no_zip)
{
    write_file("x.safetensors", "PK\3\4\0\0\0\0{", 9);
    assert_fails(fixture_open("{type: arrays, path: x.safetensors}"), STOKER_ERROR_DATA,
                 "truncated within the safetensors header");
}
END_TEST

START_TEST(a_billion_rows_open_without_being_read)
{
    write_npy_file("x.npy", "<i8", "(1000000000,)", NULL, 0);
    int fd = open("x.npy", O_WRONLY);
    require(pwrite(fd, &(int64_t){42}, 8, NPY_FIXTURE_HEADER + 8 * (int64_t)999999999) == 8);
    close(fd);
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    assert_ok(fixture_open("{type: arrays, path: x.npy}"));
    getrusage(RUSAGE_SELF, &after);
    ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 32 * KIB);
    ck_assert_int_eq(fixture.length, 1000000000);
    int64_t got[2];
    assert_ok(fixture_read((int64_t[]){999999999, 5}, 2, got, NULL));
    ck_assert(got[0] == 42 && got[1] == 0);
    fixture_close();
}
END_TEST

START_TEST(thousands_of_shards_hold_no_descriptor)
{
    /* Shard i has i % 3 rows, each of which holds its index in the dataset. */
    int32_t total = 0;
    for (int i = 0; i < 2000; total += i++ % 3)
        write_npy_file(text("x/%04d.npy", i), "<i4", text("(%d,)", i % 3),
                       (int32_t[]){total, total + 1}, (size_t)(i % 3) * 4);
    int descriptors = count_resources().descriptors;
    assert_ok(fixture_open("{type: arrays, fields: {x: x/*.npy}}"));
    ck_assert_int_eq(fixture.length, total);
    for (int64_t i = 0; i < total; i++) {
        int32_t got;
        assert_ok(fixture_read(&i, 1, &got, NULL));
        require(got == i);
    }
    ck_assert_str_eq(fixture_describe(5), "0005.npy row 1");
    ck_assert_int_eq(count_resources().descriptors, descriptors);
    fixture_close();
}
END_TEST

START_TEST(a_file_that_changes_is_an_error_that_names_it)
{
    static uint8_t rows[4][4096];
    write_npy_file("x.npy", "|u1", "(4, 4096)", rows, sizeof rows);
    assert_ok(fixture_open("{type: arrays, path: x.npy}"));
    assert_ok(fixture.worker_init(fixture.user, &(stoker_worker_info){.done_fd = -1}, &err));
    int64_t last = 3;
    assert_ok(fixture_read(&last, 1, rows, NULL));
    require(utimensat(AT_FDCWD, "x.npy", (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
    assert_fails(fixture_read(&last, 1, rows, NULL), STOKER_ERROR_IO, "x.npy has changed");
    require(truncate("x.npy", 200) == 0);
    assert_fails(fixture_read(&last, 1, rows, NULL), STOKER_ERROR_IO, "now has 200");
    require(unlink("x.npy") == 0);
    assert_fails(fixture_read(&last, 1, rows, NULL), STOKER_ERROR_IO, "x.npy can no longer");
    fixture_close();
}
END_TEST

START_TEST(a_running_loader_reports_a_truncated_file)
{
    write_npy_file("x.npy", "|u1", "(4000, 4096)", NULL, 0);
    require(truncate("x.npy", NPY_FIXTURE_HEADER + 4000 * 4096) == 0);
    stoker_config *config;
    stoker_loader *loader;
    stoker_batch *batch;
    assert_ok(stoker_config_new(&config, &err));
    assert_ok(stoker_config_set(config, "dataset", "{type: arrays, path: x.npy}", &err));
    assert_ok(stoker_config_set(config, "workers", text("%d", _i), &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    stoker_status status;
    for (int step = 0; (status = stoker_next(loader, &batch, &err)) == STOKER_OK; step++) {
        stoker_batch_release(batch);
        require(step != 1 || truncate("x.npy", 0) == 0);
    }
    assert_fails(status, STOKER_ERROR_IO, "x.npy has changed");
    stoker_close(loader);
}
END_TEST

START_TEST(wrong_configs_say_what_to_change)
{
    write_npy_file("a.npy", "|u1", "(3,)", "abc", 3);
    write_npy_file("b.npy", "|u1", "(2, 2)", "abcd", 4);
    write_npy_file("none.npy", "|u1", "(0,)", "", 0);
    write_npy_file("one.npy", "|u1", "()", "a", 1);
    write_text("empty.npy", "");
    write_text("text.npy", "just some text");
    static const struct {
        const char *keys;
        stoker_status status;
        const char *message;
    } cases[] = {
        {"", STOKER_ERROR_CONFIG, "expected `fields: {x: a.npy"},
        {"fields: {}", STOKER_ERROR_CONFIG, "expected 1 to 256 fields"},
        {"fields: [a.npy]", STOKER_ERROR_CONFIG, "expected `fields: {x: a.npy"},
        {"fields: {x: }", STOKER_ERROR_CONFIG, "test.yaml:1: fields.x: expected"},
        {"fields: {x: c.npy}", STOKER_ERROR_CONFIG, "c.npy: No such file"},
        {"fields: {x: a.npy, y: b.npy}", STOKER_ERROR_CONFIG, "3 rows (a.npy) but 'y' has 2"},
        {"path: a.npy, fields: [y]", STOKER_ERROR_CONFIG, "no member 'y'; it has data"},
        {"path: a.npy, fields: [[y]]", STOKER_ERROR_CONFIG, "expected the name of a member"},
        {"path: [a.npy, b.npy]", STOKER_ERROR_DATA, "uint8 [2, 2], but a.npy is uint8 [3]"},
        {"path: none.npy", STOKER_ERROR_CONFIG, "none.npy has no rows"},
        {"path: one.npy", STOKER_ERROR_DATA, "one.npy: is a single number"},
        {"path: empty.npy", STOKER_ERROR_DATA, "empty.npy: the file is empty"},
        {"path: text.npy", STOKER_ERROR_DATA, "text.npy: not a .npy, .npz"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(fixture_open(text("{type: arrays, %s}", cases[i].keys)), cases[i].status,
                     cases[i].message);
}
END_TEST

START_TEST(wrong_npy_headers_are_refused)
{
    static const char *const cases[][3] = {
        {"<i4", "(2,)", "truncated: int32 [2] takes 8 bytes, and 4 are there"},
        {"<i4", "(-1,)", "damaged"},
        {"<i4", "(99999999999999999999,)", "damaged"},
        {"<i4", "(0, 4611686018427387904)", "impossible"},
        {"<i4", "(1,1,1,1,1,1,1,1,1)", "limit of 8 axes"},
        {"", "(1,)", "damaged"},
        {"<f16", "(1,)", "'<f16'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_npy_file("x.npy", cases[i][0], cases[i][1], "abcd", 4);
        assert_fails(fixture_open("{type: arrays, path: x.npy}"), STOKER_ERROR_DATA, cases[i][2]);
    }
}
END_TEST

START_TEST(lists_of_numbers_are_read_whole)
{
    int64_t *integers, count;
    double *reals;
    write_npy_file("i.npy", ">i2", "(2,)", "\x01\x02\xff\xfe", 4);
    assert_ok(array_file_read_int64s("i.npy", &integers, &count, &err));
    ck_assert(count == 2 && integers[0] == 258 && integers[1] == -2);
    free(integers);
    assert_ok(array_file_read_doubles("i.npy", &reals, &count, &err));
    ck_assert(count == 2 && reals[0] == 258 && reals[1] == -2);
    free(reals);
    write_npy_file("f.npy", "<f4", "(1,)", &(float){0.25F}, 4);
    assert_ok(array_file_read_doubles("f.npy", &reals, &count, &err));
    ck_assert(count == 1 && reals[0] == 0.25);
    free(reals);

    assert_fails(array_file_read_int64s("f.npy", &integers, &count, &err), STOKER_ERROR_DATA,
                 "f.npy: holds float32; expected integers");
    write_npy_file("u.npy", "<u8", "(1,)", &(uint64_t){UINT64_MAX}, 8);
    assert_fails(array_file_read_int64s("u.npy", &integers, &count, &err), STOKER_ERROR_DATA,
                 "too large");
    write_npy_file("m.npy", "|u1", "(1, 1)", "a", 1);
    assert_fails(array_file_read_doubles("m.npy", &reals, &count, &err), STOKER_ERROR_DATA,
                 "expected one axis");
}
END_TEST

static bool always(void *user)
{
    (void)user;
    return true;
}

/* Without asking as it decompresses, opening would find the file truncated. */
START_TEST(decompressing_can_be_interrupted)
{
    write_npy_file("a.npy", "|u1", "(100,)", "short", 5);
    gzip_in_place("a.npy");
    value *config = parse_yaml("{type: arrays, path: a.npy}");
    stoker_hooks hooks = {.interrupted = always};
    ck_assert_int_eq(arrays_dataset_type.open(config, &(dataset_context){NULL, &hooks},
                                              &(stoker_dataset){0}, &err),
                     STOKER_INTERRUPTED);
    value_free(config);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, decompressing_can_be_interrupted);
    tcase_add_loop_test(tests, rows_of_every_size_are_gathered_exactly, 0, COUNT_OF(row_sizes));
    tcase_add_test(tests, a_safetensors_length_that_reads_as_a_zip_mark_is_no_zip);
    tcase_add_test(tests, a_billion_rows_open_without_being_read);
    tcase_add_test(tests, thousands_of_shards_hold_no_descriptor);
    tcase_add_test(tests, a_file_that_changes_is_an_error_that_names_it);
    tcase_add_loop_test(tests, a_running_loader_reports_a_truncated_file, 0, 3);
    tcase_add_test(tests, wrong_configs_say_what_to_change);
    tcase_add_test(tests, wrong_npy_headers_are_refused);
    tcase_add_test(tests, lists_of_numbers_are_read_whole);
}
