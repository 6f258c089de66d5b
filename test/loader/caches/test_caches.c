/* `seek_cache` and `pixel_cache`, as a user meets them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sample.h"
#include "storage/sample_file.h"
#include "test/loader/caches/cache_rig.h"
#include "transforms/image/cache/memory.h"

/* In its first gibibyte. */
static int64_t committed_bytes(const store *s)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)min_i64((int64_t)s->size, GIB);
    size_t pages = round_up(size, page) / page;
    unsigned char *present = malloc(pages);
    require(present && mincore(s->data, size, present) == 0);
    int64_t bytes = 0;
    for (size_t i = 0; i < pages; i++)
        bytes += present[i] & 1 ? (int64_t)page : 0;
    free(present);
    return bytes;
}

/* Returns how many entries fitted. */
static int fill_store(const store *s, int count, size_t size)
{
    for (int i = 0; i < count; i++) {
        void *data = store_get(s, (store_key){derive_seed(1, i)}, size).data;
        if (!data)
            return i;
        memset(data, 1, size);
    }
    return count;
}

static image_caches *open_sized(bool is_shared, int64_t seek_tables, int64_t pixels)
{
    image_caches *caches;
    cache_wishes wishes = {
        {seek_tables, seek_tables}, {pixels, pixels}, is_shared ? "." : NULL, true};
    assert_ok(image_caches_open(&caches, &wishes, &err));
    ck_assert_int_eq(image_caches_outcome(caches)->is_shared, is_shared);
    return caches;
}

START_TEST(memory_is_committed_as_it_is_used_and_stays_within_the_budget)
{
    image_caches *caches = open_sized(_i, GIB, 7 * MIB);
    ck_assert_int_le(committed_bytes(caches->seek_tables), 2 * MIB);
    ck_assert_int_eq(fill_store(caches->seek_tables, 1000, 3 * KIB), 1000);
    ck_assert_int_le(committed_bytes(caches->seek_tables), 4 * MIB);
    ck_assert_int_eq(fill_store(caches->pixels, 1000, MIB), 6);
    ck_assert_int_le(committed_bytes(caches->pixels), 7 * MIB);
    image_caches_close(caches);
}
END_TEST

/* So large that a thread frees it, which must then be gone as well. */
START_TEST(closing_frees_the_memory_that_a_fork_still_maps)
{
    image_caches *caches = open_sized(_i / 2, 0, GIB);
    const store pixels = *caches->pixels;
    fill_store(caches->pixels, _i % 2 ? 70 : 3, MIB);
    pid_t child = fork();
    if (child == 0) {
        await(committed_bytes(&pixels) == 0);
        _exit(0);
    }
    image_caches_close(caches);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

START_TEST(a_fork_that_closes_its_copy_takes_nothing_away)
{
    image_caches *caches = open_sized(_i, 0, MIB);
    fill_store(caches->pixels, 1, 1);
    pid_t child = fork();
    if (child == 0) {
        image_caches_close(caches);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_int_eq(*(char *)store_get(caches->pixels, (store_key){derive_seed(1, 0)}, 1).data, 1);
    image_caches *next = open_sized(_i, 0, MIB);
    ck_assert_int_eq(store_used(next->pixels) > STORE_OVERHEAD, _i);
    image_caches_close(next);
    image_caches_close(caches);
}
END_TEST

START_TEST(the_largest_budget_holds_and_no_loader_adds_more_than_its_own)
{
    enum { ENTRY = 100 * KIB };
    image_caches *small = open_sized(true, 0, MIB), *large = open_sized(true, 0, 4 * MIB);
    ck_assert_int_eq(fill_store(large->pixels, 20, ENTRY), 20);
    ck_assert_int_eq(image_caches_pixel_room(&(cache_wishes){.pixels = {MIB, MIB}, ".", true}),
                     MIB);
    ck_assert_int_eq(fill_store(small->pixels, 99, ENTRY), 30);
    ck_assert_int_eq(fill_store(large->pixels, 99, ENTRY), 40);
    image_caches_close(large);
    image_caches *late = open_sized(true, 0, 2 * MIB);
    ck_assert_int_eq(fill_store(late->pixels, 99, ENTRY), 40);
    ck_assert_int_eq(image_caches_added(late->pixels), 0);
    ck_assert_int_le(committed_bytes(late->pixels), 4 * MIB);
    cache_wishes huge = {.pixels = {8 * MIB, 8 * MIB}, ".", true};
    ck_assert_int_eq(image_caches_pixel_room(&huge), 8 * MIB - store_used(late->pixels));
    ck_assert_int_eq(fill_store(late->pixels, 99, ENTRY), 40); /* asking raised no budget */
    image_caches_close(small);
    image_caches_close(late);
    ck_assert_int_eq(image_caches_pixel_room(&huge), 8 * MIB);
}
END_TEST

#ifdef HAVE_JPEG

START_TEST(every_kind_of_dataset_is_served_with_the_same_bytes)
{
    static const char *const ways[] = {"workers=0", "workers=3", "workers=2 start=spawn"};
    write_images(1);
    let_files_settle();
    uint64_t wanted = run_epochs(_i, no_cache, 4, NULL);
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        stoker_stats seek, pixel;
        ck_assert_uint_eq(run_epochs(_i, ways[way], 4, &seek), wanted);
        ck_assert_uint_eq(run_epochs(_i, text("%s pixel_cache=8MiB", ways[way]), 4, &pixel),
                          wanted);
        /* Unless the workers shared them, there would be far more misses. */
        if (own_jpeg_decoder())
            ck_assert_int_lt(seek.images - seek.seek_cache_hits, 2 * FILES);
        ck_assert_int_lt(pixel.images - pixel.pixel_cache_hits, 2 * FILES);
        ck_assert_int_ge(pixel.images, 3 * FILES);
        ck_assert_int_eq(pixel.seek_cache_bytes, 0);
    }
}
END_TEST

START_TEST(limits_turn_only_the_automatic_cache_off)
{
    /* The first leaves room for a sanitizer's shadow memory. */
    static const struct {
        int resource;
        rlim_t most;
    } limits[] = {{RLIMIT_AS, (rlim_t)1 << 62}, {RLIMIT_FSIZE, 4 * MIB}};
    write_images(1);
    struct rlimit limit;
    require(getrlimit(limits[_i].resource, &limit) == 0);
    limit.rlim_cur = limits[_i].most < limit.rlim_cur ? limits[_i].most : limit.rlim_cur;
    require(setrlimit(limits[_i].resource, &limit) == 0);
    stoker_stats automatic, asked;
    ck_assert_uint_eq(run_epochs(0, "workers=0", 1, &automatic),
                      run_epochs(0, "workers=0 seek_cache=1MiB", 1, &asked));
    ck_assert_int_eq(automatic.seek_cache_bytes, 0);
    ck_assert_int_eq(asked.seek_cache_bytes > 0, own_jpeg_decoder() != NULL);
    stoker_loader *loader;
    assert_fails(
        try_open(&loader, NULL, text("dataset=%s cache_dir=off seek_cache=99999TiB", datasets[0])),
        STOKER_ERROR_MEMORY, "seek_cache: ");
}
END_TEST

START_TEST(a_part_that_fits_is_hit_in_every_later_epoch)
{
    static const int64_t budgets[] = {1, 200, KIB, 40 * KIB, 400 * KIB};
    int64_t budget = budgets[_i], fitting = budget / (WIDTH * HEIGHT * RGB + 384);
    write_images(1);
    stoker_stats stats;
    const char *options = text("workers=0 seek_cache=%d pixel_cache=%d", (int)budget, (int)budget);
    ck_assert_uint_eq(run_epochs(0, options, 3, &stats), run_epochs(0, no_cache, 3, NULL));
    ck_assert_int_eq(stats.pixel_cache_hits, 2 * fitting);
    ck_assert_int_le(max_i64(stats.pixel_cache_bytes, stats.seek_cache_bytes), budget);
    if (own_jpeg_decoder() && budget > KIB)
        ck_assert_int_eq(stats.seek_cache_hits, 2 * (FILES - fitting));
}
END_TEST

static const char *const each_cache[] = {"seek_cache=1MiB", "pixel_cache=8MiB"};

START_TEST(files_rewritten_between_epochs_give_their_new_pixels)
{
    write_images(1);
    stoker_loader *cached = open_images(_i / 2, text("workers=0 %s", each_cache[_i % 2]));
    stoker_loader *plain = open_images(_i / 2, no_cache);
    for (int epoch = 0; epoch < 6; epoch++) {
        write_images(1 + epoch / 2 % 2);
        if (epoch % 3 != 2)
            let_files_settle();
        ck_assert_uint_eq(digest_next(cached, BATCHES), digest_next(plain, BATCHES));
    }
    stoker_close(cached);
    stoker_close(plain);
}
END_TEST

static bool note_stamp(void *stamp, const file_version *version, void **note)
{
    (void)note;
    *(uint64_t *)stamp = version->stamp;
    return true;
}

/* As in two squashfs images that were made with fixed times, and that a link leads to in turn. */
START_TEST(files_that_differ_only_in_their_device_are_told_apart)
{
    uint64_t stamps[3] = {0};
    write_images(1);
    let_files_settle();
    for (int i = 0; i < 3; i++) {
        cell c = {.reader = {note_stamp, &stamps[i]}};
        sample_file file = {"images/0.jpg", .known_size = -1, .run_start = INT64_MAX};
        assert_ok(sample_file_open(&file, &err));
        file.info.device += i / 2;
        assert_ok(sample_file_fill(&file, &(stoker_sample){&c, 1}, 0, &err));
    }
    ck_assert(stamps[0] == stamps[1] && stamps[0] != stamps[2]);
}
END_TEST

static long long bytes_read(void)
{
    char line[64];
    FILE *counts = fopen("/proc/self/io", "r");
    if (!counts)
        return -1;
    require(fgets(line, sizeof line, counts) != NULL);
    fclose(counts);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}

START_TEST(cached_images_are_not_read_again)
{
    write_images(1);
    let_files_settle();
    stoker_loader *loader = open_images(_i, "workers=0 pixel_cache=8MiB");
    digest_next(loader, BATCHES);
    long long before = bytes_read();
    digest_next(loader, 2 * BATCHES);
    bool is_stream = stoker_length(loader) < 0;
    ck_assert(before < 0 || (bytes_read() - before > 32 * KIB) == is_stream);
    stoker_close(loader);
}
END_TEST

START_TEST(killing_workers_changes_no_byte)
{
    write_images(1);
    stoker_loader *cached = open_images(0, text("workers=2 max_restarts=99 %s", each_cache[_i]));
    stoker_loader *plain = open_images(0, no_cache);
    for (int batch = 0; batch < 3 * BATCHES; batch++) {
        int pid;
        await((pid = stoker_worker_pid(cached, batch % 2)) != 0);
        if (batch % 3 == 0)
            kill(pid, SIGKILL);
        ck_assert_uint_eq(digest_next(cached, 1), digest_next(plain, 1));
    }
    await(stoker_get_stats(cached)->restarts > 0);
    stoker_close(cached);
    stoker_close(plain);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, memory_is_committed_as_it_is_used_and_stays_within_the_budget, 0, 2);
    tcase_add_loop_test(tests, closing_frees_the_memory_that_a_fork_still_maps, 0, 4);
    tcase_add_loop_test(tests, a_fork_that_closes_its_copy_takes_nothing_away, 0, 2);
    tcase_add_test(tests, the_largest_budget_holds_and_no_loader_adds_more_than_its_own);
#ifdef HAVE_JPEG
    tcase_add_loop_test(tests, every_kind_of_dataset_is_served_with_the_same_bytes, 0,
                        COUNT_OF(datasets));
    tcase_add_loop_test(tests, limits_turn_only_the_automatic_cache_off, 0, 2);
    tcase_add_loop_test(tests, a_part_that_fits_is_hit_in_every_later_epoch, 0, 5);
    tcase_add_loop_test(tests, files_rewritten_between_epochs_give_their_new_pixels, 0, 4);
    tcase_add_test(tests, files_that_differ_only_in_their_device_are_told_apart);
    tcase_add_loop_test(tests, cached_images_are_not_read_again, 0, COUNT_OF(datasets));
    tcase_add_loop_test(tests, killing_workers_changes_no_byte, 0, 2);
#endif
}
