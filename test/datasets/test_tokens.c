/* Megatron files and whole epochs are compared with NumPy in test/oracle/test_tokens.py. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/sizes.h"
#include "datasets/tokens/token_check.h"
#include "datasets/tokens/token_copy.h"
#include "test/support/array_fixtures.h"

static void write_llmc(const char *path, int32_t magic, int32_t version, int32_t count,
                       const void *tokens, size_t size)
{
    int32_t file[256 + 16] = {magic, version, count};
    memcpy(file + 256, tokens, size);
    write_file(path, file, 1024 + size);
}

START_TEST(windows_stay_within_their_files)
{
    write_file("0.bin", (uint16_t[]){1, 2, 3, 4, 5, 6}, 12);
    write_file("1.bin", (uint16_t[]){7, 8}, 4);
    write_llmc("2.bin", 20240520, 1, 3, (uint16_t[]){9, 40000, 65535}, 6);
    assert_ok(fixture_open("{type: tokens, path: '{0..2}.bin', seq_len: 2, dtype: uint16}"));
    ck_assert_int_eq(fixture.length, 3);
    int64_t input[6], target[6];
    assert_ok(fixture_read((int64_t[]){2, 0, 1}, 3, input, target));
    ck_assert(memcmp(input, ((int64_t[]){9, 40000, 1, 2, 3, 4}), sizeof input) == 0);
    ck_assert(memcmp(target, ((int64_t[]){40000, 65535, 2, 3, 4, 5}), sizeof target) == 0);
    ck_assert_str_eq(fixture_describe(2), "2.bin window 0");

    require(truncate("0.bin", 0) == 0);
    assert_fails(fixture_read((int64_t[]){2, 0}, 2, input, target), STOKER_ERROR_IO,
                 "0.bin has changed");
    fixture_close();
}
END_TEST

/* One uint16 document of two tokens. */
static void write_megatron(const char *stem)
{
    static const char index[62] = {'M',     'M',      'I',      'D',      'I',      'D',     'X',
                                   [9] = 1, [17] = 8, [18] = 1, [26] = 2, [34] = 2, [54] = 1};
    write_file(text("%s.idx", stem), index, sizeof index);
    write_file(text("%s.bin", stem), (uint16_t[]){1, 2}, 4);
}

START_TEST(a_pair_counts_once_wherever_its_halves_are_listed)
{
    static const char *const paths[] = {"'web*'", "'*.{bin,idx}'", "'*.{idx,bin}'", "'*.idx'",
                                        "[web.bin, web.idx, web.bin, web.idx]"};
    write_megatron("web");
    write_megatron("web.en"); /* sorts between the other's halves */
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_ok(fixture_open(text("{type: tokens, path: %s, documents: true}", paths[i])));
        ck_assert_int_eq(fixture.length, 2);
        fixture_close();
    }
}
END_TEST

START_TEST(reading_ahead_survives_an_index_that_has_shrunk)
{
    write_megatron("a");
    assert_ok(fixture_open("{type: tokens, path: a, documents: true}"));
    ck_assert_int_eq(fixture.size(fixture.user, 0, 0), 2);
    require(truncate("a.idx", 0) == 0);
    fixture.read_ahead(fixture.user, 0);
    fixture_close();
}
END_TEST

START_TEST(a_first_token_like_a_byte_order_mark_makes_no_text)
{
    uint16_t narrow[] = {0xfeff, 11, 262, 3290, 13, 198, 198, 5756, 514, 1494};
    uint32_t wide[] = {0xfeff, 11, 262, 3290, 13, 198, 198, 5756, 514, 1494};
    uint16_t letters[] = u"\ufeffIt was a dark night.";
    ck_assert(!token_check_values((span){(uint8_t *)narrow, sizeof narrow}, STOKER_UINT16).text[0]);
    ck_assert(!token_check_values((span){(uint8_t *)wide, sizeof wide}, STOKER_UINT32).text[0]);
    short_text doubt =
        token_check_values((span){(uint8_t *)letters, sizeof letters}, STOKER_UINT16);
    ck_assert(strstr(doubt.text, "UTF-16"));
}
END_TEST

START_TEST(a_file_may_pass_four_gibibytes_and_four_billion_tokens)
{
    int64_t last = 5 * GIB / 2;
    int fd = open("big.bin", O_WRONLY | O_CREAT, 0666);
    require(pwrite(fd, (uint16_t[]){7, 8, 9}, 6, 4 * last) == 6);
    close(fd);
    assert_ok(fixture_open(
        "{type: tokens, path: big.bin, seq_len: 2, dtype: uint16, output_dtype: int32}"));
    ck_assert_int_eq(fixture.length, last + 1);
    int32_t input[2], target[2];
    assert_ok(fixture_read(&last, 1, input, target));
    ck_assert(input[0] == 7 && input[1] == 8 && target[0] == 8 && target[1] == 9);
    fixture_close();
}
END_TEST

static bool fits(int64_t number, stoker_dtype dtype)
{
    static const int64_t ranges[][2] = {
        [STOKER_INT8] = {INT8_MIN, INT8_MAX},    [STOKER_UINT8] = {0, UINT8_MAX},
        [STOKER_INT16] = {INT16_MIN, INT16_MAX}, [STOKER_UINT16] = {0, UINT16_MAX},
        [STOKER_INT32] = {INT32_MIN, INT32_MAX}, [STOKER_UINT32] = {0, UINT32_MAX},
        [STOKER_INT64] = {INT64_MIN, INT64_MAX}, [STOKER_UINT64] = {0, INT64_MAX},
    };
    return number >= ranges[dtype][0] && number <= ranges[dtype][1];
}

/* Small tokens, with `special` among them at `at`. */
static void check_conversion(stoker_dtype from, stoker_dtype to, int64_t special, size_t at)
{
    enum { COUNT = 70 };
    uint8_t in[8 * COUNT + 1], expected[8 * COUNT];
    int64_t out[COUNT];
    size_t from_size = stoker_dtype_size(from), to_size = stoker_dtype_size(to);
    for (size_t i = 0; i < COUNT; i++) {
        int64_t token = i == at ? special : (int64_t)i;
        memcpy(in + 1 + i * from_size, &token, from_size);
        memcpy(expected + i * to_size, &token, to_size);
    }
    array_view view = {.dtype = from, .data = in + 1};
    int64_t followers[COUNT];
    token_transfer alone = {0, COUNT, out}, followed = {0, COUNT - 1, out, COUNT - 1, followers};
    stoker_status status = token_copy(&view, to, &followed, &err);
    require(status == token_copy(&view, to, &alone, &err));
    if (fits(special, to))
        require(status == STOKER_OK && memcmp(out, expected, COUNT * to_size) == 0 &&
                memcmp(followers, expected + to_size, (COUNT - 1) * to_size) == 0);
    else
        assert_fails(status, STOKER_ERROR_DATA,
                     text("token %zu is %lld, which does not fit", at, (long long)special));
}

START_TEST(every_conversion_is_exact_or_an_error)
{
    static const int64_t specials[] = {
        -1,    -100,  -129,      127,       128,       255,        256,       32767,     32768,
        65535, 65536, INT32_MIN, INT32_MAX, 1LL << 31, UINT32_MAX, 1LL << 32, INT64_MIN, INT64_MAX};
    for (stoker_dtype from = STOKER_INT8; from <= STOKER_UINT64; from++)
        for (stoker_dtype to = STOKER_INT8; to <= STOKER_UINT64; to++)
            for (size_t i = 0; i < COUNT_OF(specials); i++)
                for (size_t at = 9; at < 70 && fits(specials[i], from); at += 30)
                    check_conversion(from, to, specials[i], at);
}
END_TEST

START_TEST(followers_that_may_bypass_the_cache_are_the_same)
{
    enum { ROOM = 160 };
    static const stoker_dtype dtypes[] = {STOKER_UINT16, STOKER_INT32, STOKER_INT64};
    stoker_dtype from = dtypes[_i / 3], to = dtypes[_i % 3];
    size_t from_size = stoker_dtype_size(from);
    uint8_t in[8 * ROOM];
    for (int64_t i = 0; i < ROOM; i++)
        memcpy(in + i * from_size, &(int64_t){100 * i + 1}, from_size);
    array_view view = {.dtype = from, .data = in};
    for (int count = 0; count < ROOM - 8; count++) {
        for (size_t start = 0; start <= 64; start += 16) {
            _Alignas(64) uint8_t out[2][2][8 * ROOM + 64] = {0};
            for (int streams = 0; streams < 2; streams++) {
                token_transfer t = {3,
                                    count,
                                    out[streams][0],
                                    count,
                                    out[streams][1] + start,
                                    .may_stream = streams};
                assert_ok(token_copy(&view, to, &t, &err));
            }
            token_copy_settle();
            require(memcmp(out[0], out[1], sizeof out[0]) == 0);
            require(count == 0 || dtype_integer_at(to, out[1][1] + start, 0) == 401);
        }
    }
}
END_TEST

START_TEST(runs_of_any_length_and_alignment_write_only_their_own_room)
{
    enum { ROOM = 160 };
    uint16_t in[ROOM];
    for (int i = 0; i < ROOM; i++)
        in[i] = (uint16_t)(i + 1);
    array_view view = {.dtype = STOKER_UINT16, .data = (uint8_t *)in};
    for (int start = 0; start < 20; start++) {
        for (int count = 0; count < ROOM - 20; count++) {
            int64_t out[ROOM] = {0}, followers[ROOM] = {0},
                    followed = max_i64(count - start % 3, 0);
            int32_t segments[ROOM] = {0}, positions[ROOM] = {0};
            token_transfer transfer = {3, count, out + start, followed, followers + start};
            assert_ok(token_copy(&view, STOKER_INT64, &transfer, &err));
            token_number(segments + start, 7, positions + start, count);
            for (int i = 0; i < ROOM; i++) {
                int inside = i >= start && i < start + count;
                require(out[i] == inside * (i - start + 4) && segments[i] == inside * 7);
                require(positions[i] == inside * (i - start));
                require(followers[i] == (inside && i < start + followed ? i - start + 5 : 0));
            }
        }
    }
}
END_TEST

START_TEST(wrong_files_and_options_say_what_to_change)
{
    uint32_t tokens[4] = {0};
    write_file("plain.bin", tokens, 6);
    write_llmc("good.bin", 20240801, 7, 4, tokens, 16);
    write_llmc("short.bin", 20240801, 7, 5, tokens, 16);
    write_llmc("long.bin", 20240520, 1, 4, tokens, 16);
    write_llmc("newer.bin", 20240520, 2, 8, tokens, 16);
    write_file("cut.bin", &(int32_t){20240520}, 4);
    write_file("packed.gz", "\x1f\x8b\x08\x00", 4);
    write_npy_file("rows.npy", "<u2", "(2, 2)", tokens, 8);
    write_text("lone.idx", "index");
    static const struct {
        const char *keys;
        stoker_status status;
        const char *message;
    } cases[] = {
        {"plain.bin", STOKER_ERROR_CONFIG, "plain.bin: has no header, so `dtype`"},
        {"plain.bin, dtype: uint32", STOKER_ERROR_DATA, "6 bytes are no whole number"},
        {"plain.bin, dtype: float32", STOKER_ERROR_CONFIG, "dtype: expected an integer type"},
        {"plain.bin, dtype: uint16", STOKER_ERROR_CONFIG, "`seq_len` + 1 = 4 tokens"},
        {"good.bin, dtype: uint16", STOKER_ERROR_CONFIG, "holds uint32 tokens"},
        {"good.bin, documents: true", STOKER_ERROR_CONFIG, "remove `seq_len` or `documents`"},
        {"short.bin", STOKER_ERROR_DATA, "short.bin: truncated: its llm.c header declares 5"},
        {"long.bin", STOKER_ERROR_DATA, "long.bin: too long"},
        {"newer.bin", STOKER_ERROR_DATA, "version 2"},
        {"cut.bin", STOKER_ERROR_DATA, "truncated within"},
        {"packed.gz, dtype: uint8", STOKER_ERROR_DATA, "is gzipped"},
        {"rows.npy", STOKER_ERROR_DATA, "`type: arrays` reads rows"},
        {"lone.idx", STOKER_ERROR_CONFIG, "lone.bin: No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(fixture_open(text("{type: tokens, seq_len: 3, path: %s}", cases[i].keys)),
                     cases[i].status, cases[i].message);
    assert_fails(fixture_open("{type: tokens, path: good.bin}"), STOKER_ERROR_CONFIG,
                 "'seq_len' is missing");
    assert_fails(fixture_open("{type: tokens, path: good.bin, documents: true}"),
                 STOKER_ERROR_CONFIG, "no Megatron .idx");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, windows_stay_within_their_files);
    tcase_add_test(tests, a_pair_counts_once_wherever_its_halves_are_listed);
    tcase_add_test(tests, reading_ahead_survives_an_index_that_has_shrunk);
    tcase_add_test(tests, a_first_token_like_a_byte_order_mark_makes_no_text);
    tcase_add_test(tests, a_file_may_pass_four_gibibytes_and_four_billion_tokens);
    tcase_add_test(tests, every_conversion_is_exact_or_an_error);
    tcase_add_loop_test(tests, followers_that_may_bypass_the_cache_are_the_same, 0, 9);
    tcase_add_test(tests, runs_of_any_length_and_alignment_write_only_their_own_room);
    tcase_add_test(tests, wrong_files_and_options_say_what_to_change);
}
