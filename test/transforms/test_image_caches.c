/* The store, and images that come through the caches. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/images.h"
#include "test/support/jpeg_comparison.h"
#include "test/support/jpegs.h"
#include "test/support/toy.h"

static store shared_store(size_t size)
{
    return (store){shared_memory(size), size};
}

static store_key key_number(uint64_t number)
{
    return (store_key){derive_seed(1, number), derive_seed(2, number)};
}

static void await_end(pid_t child, int signal)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, signal);
}

START_TEST(a_store_tells_apart_keys_and_sizes_that_are_nearly_the_same)
{
    store s = private_store(64 * KIB);
    for (int pass = 0; pass < 2; pass++) {
        for (uint8_t i = 0; i < 120; i++) {
            store_key key = {(uint64_t)(i % 2) << 63, i / 4};
            store_entry entry = store_get(&s, key, 1 + i / 2 % 2);
            ck_assert_int_eq(entry.added > 0, pass == 0);
            ck_assert_int_eq(*(uint8_t *)entry.data, pass * i);
            *(uint8_t *)entry.data = i;
        }
    }
    free(s.data);
}
END_TEST

START_TEST(a_full_store_keeps_what_it_has_and_takes_what_still_fits)
{
    store s = private_store(STORE_OVERHEAD + 1000);
    store_entry first = store_get(&s, key_number(0), 600);
    ck_assert_ptr_null(store_get(&s, key_number(1), 600).data);
    store_entry small = store_get(&s, key_number(2), 100);
    ck_assert_ptr_nonnull(small.data);
    ck_assert_ptr_null(store_get(&s, key_number(3), 100).data);
    ck_assert_ptr_eq(store_get(&s, key_number(0), 600).data, first.data);
    ck_assert_int_eq(store_used(&s), STORE_OVERHEAD + first.added + small.added);
    ck_assert_int_le(store_used(&s), s.size);
    free(s.data);
}
END_TEST

static store *intruded;

/* Between taking room for a node and linking it, another adds a key. */
static void intrude(const store *self, size_t offset, size_t bytes)
{
    (void)self, (void)offset, (void)bytes;
    intruded->prepare = NULL;
    *(uint8_t *)store_get(intruded, key_number(0), 1).data = 7;
}

START_TEST(whoever_loses_the_race_for_a_branch_goes_on_from_the_winner)
{
    store s = private_store(KIB);
    s.prepare = intrude;
    intruded = &s;
    uint8_t *data = store_get(&s, key_number(_i), 1).data;
    ck_assert_int_eq(*data, _i == 0 ? 7 : 0);
    ck_assert_ptr_eq(store_get(&s, key_number(_i), 1).data, data);
    ck_assert_int_eq(*(uint8_t *)store_get(&s, key_number(0), 1).data, 7);
    free(s.data);
}
END_TEST

START_TEST(processes_that_add_the_same_keys_at_once_get_the_same_entries)
{
    enum { PROCESSES = 4, KEYS = 20000 };
    store s = shared_store(16 * MIB);
    pid_t children[PROCESSES];
    for (int p = 0; p < PROCESSES; p++) {
        if ((children[p] = fork()) != 0)
            continue;
        for (int k = 0; k < KEYS; k++)
            ++*(atomic_int *)store_get(&s, key_number(k), sizeof(int)).data;
        _exit(0);
    }
    for (int p = 0; p < PROCESSES; p++)
        await_end(children[p], 0);
    for (int k = 0; k < KEYS; k++)
        require(*(int *)store_get(&s, key_number(k), sizeof(int)).data == PROCESSES);
}
END_TEST

#ifdef HAVE_JPEG

/* Whether a region, or the error, is as libjpeg alone gives it. */
static bool is_right(decode_options options, buffer file, unsigned flags, uint64_t seed)
{
    outcome ours = decode_with(options, bytes_of(file), flags, seed);
    outcome theirs = decode_with((decode_options){0}, bytes_of(file), flags, seed);
    bool same = same_outcome(&ours, &theirs);
    buffer_free(&ours.pixels);
    buffer_free(&theirs.pixels);
    return same;
}

static const image_decoder *best_decoder(void)
{
    return own_jpeg_decoder() ? own_jpeg_decoder() : &jpeg_decoder;
}

typedef struct doomed_sink {
    row_sink sink;
    row_sink *next;
    int strips_left;
} doomed_sink;

static void take_and_die(row_sink *self, picture rows)
{
    doomed_sink *doomed = (doomed_sink *)self;
    doomed->next->take(doomed->next, rows);
    if (--doomed->strips_left == 0)
        raise(SIGKILL);
}

static stoker_status decode_and_die(const image_file *file, region part, buffer *scratch,
                                    row_sink *sink, stoker_error *failure)
{
    doomed_sink doomed = {{take_and_die}, sink, 3};
    return best_decoder()->decode(file, part, scratch, &doomed.sink, failure);
}

START_TEST(an_entry_whose_writer_was_killed_is_finished_by_the_next)
{
    store s = shared_store(MIB);
    image_caches caches = _i ? (image_caches){.pixels = &s} : (image_caches){.seek_tables = &s};
    buffer file = patchwork_jpeg((extent){150, 150}, (jpeg_recipe){"221111", 90}, 1);
    pid_t child = fork();
    if (child == 0) {
        image_decoder dying = {best_decoder()->read_header, decode_and_die};
        decode_with((decode_options){&dying, &caches}, bytes_of(file), 0, 0);
        _exit(0);
    }
    await_end(child, SIGKILL);
    tally t = {0};
    for (int seed = 0; seed < 10; seed++)
        ck_assert(is_right((decode_options){best_decoder(), &caches, &t}, file, 0, seed));
    ck_assert_int_eq(t.counts[TALLY_PIXEL_BYTES] + t.counts[TALLY_SEEK_BYTES], 0);
    ck_assert_int_eq(t.counts[TALLY_PIXEL_HITS], _i ? 9 : 0);
    ck_assert_int_eq(t.counts[TALLY_SEEK_HITS], !_i && own_jpeg_decoder() ? 10 : 0);
    buffer_free(&file);
}
END_TEST

enum { FILES = 12 };

static _Noreturn void decode_until_killed(decode_options options, const buffer *files, rng random,
                                          atomic_int *begun)
{
    for (;;) {
        ++*begun;
        decode_with(options, bytes_of(files[rng_below(&random, FILES)]), 0, rng_bits(&random));
    }
}

START_TEST(writers_killed_at_any_moment_leave_no_wrong_pixel)
{
    rng random = {1};
    buffer files[FILES];
    for (int i = 0; i < FILES; i++)
        files[i] = random_jpeg(&random, (extent){160, 120}, i % 2 ? "221111" : "111111");
    atomic_int *begun = shared_memory(sizeof *begun);
    store tables = shared_store(16 * KIB), pixels = shared_store(256 * KIB); /* for four */
    decode_options options = {best_decoder(), &(image_caches){&tables, &pixels}};
    for (int round = 0; round < 40; round++) {
        memset(tables.data, 0, tables.size);
        memset(pixels.data, 0, pixels.size);
        *begun = 0;
        pid_t children[3];
        for (size_t c = 0; c < COUNT_OF(children); c++)
            if ((children[c] = fork()) == 0)
                decode_until_killed(options, files, (rng){derive_seed(round, c)}, begun);
        while (*begun <= round % 10)
            usleep(50);
        for (size_t c = 0; c < COUNT_OF(children); c++)
            kill(children[c], SIGKILL);
        for (size_t c = 0; c < COUNT_OF(children); c++)
            await_end(children[c], SIGKILL);
        for (int i = 0; i < FILES; i++)
            require(is_right(options, files[i], 0, 0));
    }
    for (int i = 0; i < FILES; i++)
        buffer_free(&files[i]);
}
END_TEST

START_TEST(a_file_that_differs_in_any_one_byte_is_another)
{
    store s = private_store(16 * MIB);
    image_caches caches = _i ? (image_caches){.pixels = &s} : (image_caches){.seek_tables = &s};
    decode_options options = {best_decoder(), &caches};
    buffer file = patchwork_jpeg((extent){72, 32}, (jpeg_recipe){"11", 60, .own_tables = true}, 1);
    ck_assert(is_right(options, file, 0, 0));
    for (size_t at = 0; at < file.size; at++) {
        file.data[at] ^= 1;
        require(is_right(options, file, 0, 0));
        file.data[at] ^= 1;
    }
    free(s.data);
    buffer_free(&file);
}
END_TEST

START_TEST(each_background_has_its_own_pixels)
{
    /* A BMP of one pixel, which is wholly transparent and holds the colour 1, 2, 3. */
    static const uint8_t file[] = {
        'B',        'M',        [10] = 70,  [14] = 56,  [18] = 1, [22] = 1, [28] = 32, [30] = 3,
        [54] = 255, [59] = 255, [64] = 255, [69] = 255, [70] = 1, 2,        3,         0};
    static const struct {
        unsigned flags;
        uint8_t colour[RGB];
    } ways[] = {{0, {1, 2, 3}},
                {STOKER_FIELD_BACKGROUND(0, 0, 0), {0, 0, 0}},
                {STOKER_FIELD_BACKGROUND(255, 128, 7), {255, 128, 7}}};
    store s = private_store(MIB);
    decode_options options = {.caches = &(image_caches){.pixels = &s}};
    for (size_t i = 0; i < 2 * COUNT_OF(ways); i++) {
        outcome o =
            decode_with(options, (span){file, sizeof file}, ways[i % COUNT_OF(ways)].flags, 0);
        ck_assert_int_eq(o.status, STOKER_OK);
        ck_assert_mem_eq(o.pixels.data, ways[i % COUNT_OF(ways)].colour, RGB);
        buffer_free(&o.pixels);
    }
    free(s.data);
}
END_TEST

START_TEST(fields_that_read_a_file_differently_do_not_share_its_pixels)
{
    static const char upside_down[] =
        "\xff\xe1\0\36Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\3\0\0";
    store s = private_store(MIB);
    decode_options options = {best_decoder(), &(image_caches){.pixels = &s}};
    buffer plain = patchwork_jpeg((extent){40, 40}, (jpeg_recipe){"111111", 90}, 1);
    buffer file = with_insertion(plain, plain.data + 2, upside_down, sizeof upside_down - 1);
    ck_assert(is_right(options, file, 0, 0) && is_right(options, file, STOKER_FIELD_APPLY_EXIF, 0));
    file.size -= 200;
    ck_assert(is_right(options, file, STOKER_FIELD_ALLOW_TRUNCATED, 0));
    for (int i = 0; i < 2; i++) {
        outcome refused = decode_with(options, bytes_of(file), 0, 0);
        ck_assert_ptr_nonnull(strstr(refused.err.message, "truncated"));
    }
    free(s.data);
    buffer_free(&plain);
    buffer_free(&file);
}
END_TEST

static const jpeg_recipe kinds_for_libjpeg[] = {
    {"121111", 90},
    {"411111", 90, .restart_interval = 3},
    {"11111111", 90},
    {"111111", 90, .progressive = true},
    {"221111", 90, .progressive = true},
    {"221111", 90, .arithmetic = true},
};

/* The cache decodes all of a file, where otherwise only a region would be. */
START_TEST(damage_has_the_same_effect_through_the_pixel_cache)
{
    rng random = {_i};
    buffer sound = patchwork_jpeg((extent){50, 70}, kinds_for_libjpeg[_i], 1);
    for (int i = 0; i < 250; i++) {
        buffer file = with_insertion(sound, sound.data, "", 0);
        damage_data(&file, &random);
        store s = private_store(32 * KIB);
        for (int seed = 1; seed <= 4; seed++)
            if (!is_right((decode_options){NULL, &(image_caches){.pixels = &s}}, file,
                          seed % 2 ? STOKER_FIELD_ALLOW_TRUNCATED : 0, 4 * i + seed))
                test_abort(__FILE__, __LINE__, "damage %d differs in region %d", i, seed);
        free(s.data);
        buffer_free(&file);
    }
    buffer_free(&sound);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_store_tells_apart_keys_and_sizes_that_are_nearly_the_same);
    tcase_add_test(tests, a_full_store_keeps_what_it_has_and_takes_what_still_fits);
    tcase_add_loop_test(tests, whoever_loses_the_race_for_a_branch_goes_on_from_the_winner, 0, 2);
    tcase_add_test(tests, processes_that_add_the_same_keys_at_once_get_the_same_entries);
#ifdef HAVE_JPEG
    tcase_add_loop_test(tests, an_entry_whose_writer_was_killed_is_finished_by_the_next, 0, 2);
    tcase_add_test(tests, writers_killed_at_any_moment_leave_no_wrong_pixel);
    tcase_add_loop_test(tests, a_file_that_differs_in_any_one_byte_is_another, 0, 2);
    tcase_add_test(tests, each_background_has_its_own_pixels);
    tcase_add_test(tests, fields_that_read_a_file_differently_do_not_share_its_pixels);
    tcase_add_loop_test(tests, damage_has_the_same_effect_through_the_pixel_cache, 0,
                        COUNT_OF(kinds_for_libjpeg));
#endif
}
