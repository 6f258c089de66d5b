/* Opening the caches on a machine that is slow, short of memory or odd. */
#include "base/system/limits.h"
#include "test/loader/caches/cache_rig.h"
#include "transforms/image/cache/table_file.h"

static void (*before_disk)(void);
static bool opens_files_to_all;
static int64_t (*free_bytes)(void);

/* The linker sends the library's calls here. */
__typeof__(table_file_prepare) real_prepare __asm__("__real_table_file_prepare"), slow_prepare
    __asm__("__wrap_table_file_prepare");
__typeof__(pwrite) real_pwrite __asm__("__real_pwrite"), odd_pwrite __asm__("__wrap_pwrite");
__typeof__(limits_read) real_limits __asm__("__real_limits_read"), given_limits
    __asm__("__wrap_limits_read");

table_file_use slow_prepare(table_file *f, const char *folder, int64_t budget, uint64_t seed)
{
    if (before_disk)
        before_disk();
    return real_prepare(f, folder, budget, seed);
}

ssize_t odd_pwrite(int fd, const void *data, size_t size, off_t offset)
{
    require(!opens_files_to_all || fchmod(fd, 0666) == 0);
    return real_pwrite(fd, data, size, offset);
}

limits given_limits(const char *root)
{
    limits machine = real_limits(root);
    if (free_bytes)
        machine.machine_bytes = free_bytes();
    return machine;
}

#ifdef HAVE_JPEG

static stoker_loader *overtaker;

static void let_another_overtake(void)
{
    before_disk = NULL;
    overtaker = open_images(0, "cache_dir=cache workers=0");
    digest_next(overtaker, BATCHES);
}

START_TEST(a_loader_that_waits_for_a_slow_disk_still_shares)
{
    prepare();
    before_disk = let_another_overtake;
    stoker_loader *slow = open_images(0, "cache_dir=cache workers=0");
    digest_next(slow, BATCHES);
    ck_assert_int_eq(stoker_get_stats(overtaker)->seek_cache_bytes > 0, own_jpeg_decoder() != NULL);
    ck_assert_int_eq(stoker_get_stats(slow)->seek_cache_bytes, 0);
    stoker_close(slow);
    stoker_close(overtaker);
    stoker_stats later;
    run_epochs(0, "cache_dir=cache workers=0", 1, &later);
    ck_assert_int_eq(later.seek_cache_hits, own_jpeg_decoder() ? FILES : 0);
}
END_TEST

START_TEST(a_disk_that_keeps_no_file_private_is_not_said_to_keep_tables)
{
    prepare();
    opens_files_to_all = true;
    check_scope(SHARING, "machine", "cannot be kept under cache_dir: Operation not permitted",
                true);
}
END_TEST

static int64_t coming_free(void)
{
    static int readings;
    return min_i64(++readings, 3) * 100 * MIB;
}

START_TEST(memory_that_is_still_being_given_back_is_waited_for)
{
    prepare();
    free_bytes = coming_free;
    stoker_close(open_images(0, "workers=0 pixel_cache=250MiB"));
    stoker_loader *loader;
    assert_fails(try_open(&loader, NULL, text("dataset=%s pixel_cache=301MiB", datasets[0])),
                 STOKER_ERROR_MEMORY, "the free memory, which is 300");
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    (void)tests;
#ifdef HAVE_JPEG
    tcase_add_test(tests, a_loader_that_waits_for_a_slow_disk_still_shares);
    tcase_add_test(tests, a_disk_that_keeps_no_file_private_is_not_said_to_keep_tables);
    tcase_add_test(tests, memory_that_is_still_being_given_back_is_waited_for);
#endif
}
