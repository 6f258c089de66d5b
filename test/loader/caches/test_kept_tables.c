/* Seek tables on disk. */
#include <stdlib.h>
#include <sys/resource.h>

#include "base/system/clock.h"
#include "base/system/io.h"
#include "test/loader/caches/cache_rig.h"
#include "transforms/image/cache/table_file.h"

enum { POINTS = 100 };

typedef struct kept {
    table_file file;
    table_file_state state;
} kept;

static void begin_run(kept *k, int64_t budget)
{
    ck_assert_int_eq(table_file_prepare(&k->file, ".", budget, 7), TABLES_KEPT);
    k->state = (table_file_state){0};
    k->file.state = &k->state;
}

static void next_run(kept *k, int64_t budget)
{
    table_file_close(&k->file);
    begin_run(k, budget);
}

static store_key key_number(uint64_t number)
{
    return (store_key){derive_seed(1, number), derive_seed(2, number)};
}

static bool save(kept *k, int number, int known)
{
    seek_point points[POINTS] = {0};
    for (int i = 0; i < known; i++)
        points[i] = derive_seed(number, i);
    return table_file_save(&k->file, key_number(number), points, POINTS);
}

/* How many points there are, all of which must be right. */
static int64_t load(kept *k, int number)
{
    seek_point points[POINTS] = {0};
    int64_t known = table_file_load(&k->file, key_number(number), points, POINTS);
    for (int i = 0; i < POINTS; i++)
        require(points[i] == (i < known ? derive_seed(number, i) : 0));
    return known;
}

static int count_found(kept *k, int first, int end)
{
    int found = 0;
    for (int number = first; number < end; number++)
        found += load(k, number) > 0;
    return found;
}

static int64_t size_of(const char *path)
{
    struct stat s;
    require(stat(path, &s) == 0);
    return s.st_size;
}

START_TEST(a_table_grows_in_its_place_and_serves_only_its_build)
{
    kept k;
    begin_run(&k, MIB);
    save(&k, 0, 10);
    next_run(&k, MIB);
    save(&k, 1, 20);
    int64_t size = size_of("seek-tables");
    save(&k, 0, POINTS);
    next_run(&k, MIB);
    ck_assert(load(&k, 0) == POINTS && load(&k, 1) == 20 && load(&k, 2) == 0);
    ck_assert_int_eq(size_of("seek-tables"), size);
    seek_point fewer[POINTS - 1] = {0};
    ck_assert_int_eq(table_file_load(&k.file, key_number(0), fewer, POINTS - 1), 0);
    k.file.build = 1;
    ck_assert_int_eq(load(&k, 0), 0);
    table_file_close(&k.file);
}
END_TEST

START_TEST(the_file_keeps_the_newest_within_its_budget)
{
    kept k;
    begin_run(&k, 256 * KIB);
    for (int number = 0; number < 2000; number++) {
        save(&k, number, POINTS);
        if (number % 300 == 0)
            next_run(&k, number < 600 ? 256 * KIB : 64 * KIB);
    }
    ck_assert_int_le(size_of("seek-tables"), 256 * KIB);
    ck_assert_int_eq(count_found(&k, 0, 1600), 0);
    ck_assert_int_eq(count_found(&k, 1940, 2000), 60);
    next_run(&k, 64 * MIB); /* for which that index is far too small */
    for (int number = 0; number < 2000; number++)
        save(&k, number, POINTS);
    ck_assert_int_eq(count_found(&k, 0, 2000), 2000);
    table_file_close(&k.file);
}
END_TEST

START_TEST(no_damage_gives_a_wrong_point)
{
    enum { TABLES = 8 };
    kept k;
    buffer sound = {0};
    begin_run(&k, 32 * KIB);
    for (int number = 0; number < TABLES; number++)
        save(&k, number, POINTS);
    assert_ok(file_read_all("seek-tables", MIB, &sound, &err));
    int64_t lost = 0;
    for (size_t at = 1; at < sound.size; at += at < 400 ? 1 : 37) {
        int fd = open("seek-tables", O_WRONLY);
        sound.data[at] ^= 1 << at % 8;
        size_t size = at % 3 ? sound.size : at;
        require(ftruncate(fd, (off_t)size) == 0 && write(fd, sound.data, size) == (ssize_t)size);
        sound.data[at] ^= 1 << at % 8;
        close(fd);
        lost += TABLES - count_found(&k, 0, TABLES); /* in the middle of a run, */
        next_run(&k, 32 * KIB);
        count_found(&k, 0, TABLES);
        save(&k, TABLES, POINTS);
        require(load(&k, TABLES) == POINTS && size_of("seek-tables") <= 32 * KIB);
    }
    ck_assert_int_gt(lost, 0);
    buffer_free(&sound);
    table_file_close(&k.file);
}
END_TEST

START_TEST(writers_that_know_nothing_of_each_other_may_be_killed_at_any_moment)
{
    kept k;
    int found = 0;
    for (int round = 0; round < 30; round++) {
        atomic_int *saved = shared_memory(sizeof *saved);
        pid_t writers[3];
        for (size_t w = 0; w < COUNT_OF(writers); w++) {
            if ((writers[w] = fork()) != 0)
                continue;
            table_file_prepare(&k.file, ".", 64 * KIB, 7);
            k.file.state = &(table_file_state){0};
            for (rng random = {derive_seed(round, w)};; sleep_ms(++*saved / 200))
                save(&k, (int)rng_below(&random, 100), 1 + (int)rng_below(&random, POINTS));
        }
        while (*saved < 5 * round)
            usleep(20);
        for (size_t w = 0; w < COUNT_OF(writers); w++)
            kill(writers[w], SIGKILL);
        for (size_t w = 0; w < COUNT_OF(writers); w++)
            require(waitpid(writers[w], NULL, 0) == writers[w]);
        begin_run(&k, 64 * KIB);
        found += count_found(&k, 0, 100);
        table_file_close(&k.file);
    }
    ck_assert_int_gt(found, 0);
}
END_TEST

START_TEST(a_disk_that_has_been_slow_is_left_alone_for_a_while)
{
    kept k;
    begin_run(&k, MIB);
    save(&k, 0, POINTS);
    k.state.debt = 5 * SECOND + 10 * MILLISECOND;
    ck_assert(!save(&k, 1, POINTS));
    int skipped = 0;
    while (load(&k, 0) < 0)
        skipped++;
    ck_assert(skipped > 100 && skipped < 1000);
    table_file_close(&k.file);
}
END_TEST

START_TEST(the_limit_on_file_sizes_raises_no_signal)
{
    kept k;
    struct rlimit before;
    begin_run(&k, MIB);
    require(getrlimit(RLIMIT_FSIZE, &before) == 0);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 * KIB, before.rlim_max}) == 0);
    for (int number = 0; number < 40; number++)
        save(&k, number, POINTS);
    require(setrlimit(RLIMIT_FSIZE, &before) == 0);
    ck_assert(load(&k, 0) == POINTS && load(&k, 39) == 0);
    table_file_close(&k.file);
}
END_TEST

#ifdef HAVE_JPEG

#define KEEPING "cache_dir=cache workers=0"

static int64_t table_hits(int dataset, const char *options, uint64_t wanted)
{
    stoker_stats stats;
    ck_assert_uint_eq(run_epochs(dataset, text(KEEPING " %s", options), 1, &stats), wanted);
    return FILES - (stats.images - stats.seek_cache_hits);
}

START_TEST(a_second_run_has_the_tables_of_one_that_was_killed)
{
    static const char *const ways[] = {"workers=0", "workers=2", "workers=2 start=spawn"};
    prepare();
    kill_holder(start_holder(text(KEEPING " seed=9 %s", ways[_i % 3]), NULL));
    uint64_t wanted = run_epochs(_i, no_cache, 1, NULL);
    /* Each worker may have been writing one over its older self. */
    ck_assert_int_ge(table_hits(_i, ways[_i % 3], wanted), FILES - (_i % 3 ? 2 : 0));
    ck_assert_int_eq(table_hits(_i, "cache_scope=loader", wanted), 0);
    write_images(2);
    if (_i == 0)
        ck_assert_int_eq(table_hits(0, "", run_epochs(0, no_cache, 1, NULL)), 0);
}
END_TEST

static int64_t count_points(void)
{
    buffer file = {0};
    assert_ok(file_read_all(tables_path(), MIB, &file, &err));
    int64_t words = 0;
    for (size_t i = 0; i < file.size / sizeof(uint64_t); i++)
        words += ((const uint64_t *)file.data)[i] != 0;
    buffer_free(&file);
    return words;
}

START_TEST(tables_on_disk_grow_with_the_crops)
{
    prepare();
    run_epochs(0, KEEPING " seek_cache=1MiB transforms.image=[center_crop:~8]", 1, NULL);
    int64_t before = count_points(), size = size_of(tables_path());
    run_epochs(0, KEEPING " seek_cache=1MiB transforms.image=[resize:~8]", 1, NULL);
    ck_assert_int_gt(count_points(), before + FILES);
    ck_assert_int_eq(size_of(tables_path()), size);
}
END_TEST

START_TEST(whatever_stands_in_the_files_place_gives_way)
{
    uint64_t wanted = prepare();
    table_hits(0, "", wanted);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", tables_path());
    require(rename(path, "aside") == 0);
    int64_t size = size_of("aside");
    switch (_i) {
    case 0:
        write_text(path, "");
        break;
    case 1:
        write_text(path, "stoker tables 0");
        break;
    case 2:
        require(mkfifo(path, 0600) == 0);
        break;
    case 3:
        require(mkdir(path, 0700) == 0);
        break;
    case 4:
        require(symlink("../../aside", path) == 0);
        break;
    default:
        require(link("aside", path) == 0);
    }
    require(chmod(path, _i < 5 ? 0600 : 0666) == 0);
    ck_assert_int_eq(table_hits(0, "", wanted), 0);
    ck_assert_int_eq(table_hits(0, "", wanted), FILES);
    ck_assert_int_eq(size_of("aside"), size);
    struct stat file, folder;
    require(lstat(path, &file) == 0 && lstat(text("cache/images-%u", geteuid()), &folder) == 0);
    ck_assert(file.st_mode == (S_IFREG | 0600) && folder.st_mode == (S_IFDIR | 0700));
}
END_TEST

START_TEST(nothing_is_kept_unless_it_is_wanted)
{
    uint64_t wanted = prepare();
    table_hits(0, "cache_scope=loader", wanted);
    table_hits(0, "cache_dir=off", wanted);
    ck_assert(access(text("cache/images-%u", geteuid()), F_OK) != 0 && access(".cache", F_OK) != 0);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_table_grows_in_its_place_and_serves_only_its_build);
    tcase_add_test(tests, the_file_keeps_the_newest_within_its_budget);
    tcase_add_test(tests, no_damage_gives_a_wrong_point);
    tcase_add_test(tests, writers_that_know_nothing_of_each_other_may_be_killed_at_any_moment);
    tcase_add_test(tests, a_disk_that_has_been_slow_is_left_alone_for_a_while);
    tcase_add_test(tests, the_limit_on_file_sizes_raises_no_signal);
#ifdef HAVE_JPEG
    if (!own_jpeg_decoder())
        return;
    tcase_add_loop_test(tests, a_second_run_has_the_tables_of_one_that_was_killed, 0,
                        COUNT_OF(datasets));
    tcase_add_test(tests, tables_on_disk_grow_with_the_crops);
    tcase_add_loop_test(tests, whatever_stands_in_the_files_place_gives_way, 0, 6);
    tcase_add_test(tests, nothing_is_kept_unless_it_is_wanted);
#endif
}
