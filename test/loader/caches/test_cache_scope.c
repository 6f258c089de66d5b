/* Who shares the caches' memory, and who does not. */
#include <sys/resource.h>

#include "ipc/notices.h"
#include "test/loader/caches/cache_rig.h"
#include "transforms/image/cache/meeting.h"

START_TEST(notices_are_listed_in_order_and_end_with_their_poster)
{
    static const int64_t numbers[] = {900, 0, ((int64_t)1 << NOTICE_BITS) - 1, 17};
    const uint64_t topic = UINT64_MAX;
    int reader = open(".", O_RDONLY), posters[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        require(notice_post(posters[i] = open(".", O_RDONLY), topic, numbers[i]));
    ck_assert_int_eq(notice_next(reader, 0, 0), -1);
    ck_assert_int_eq(notice_next(reader, topic, 0), 0);
    ck_assert_int_eq(notice_next(reader, topic, 1), 17);
    ck_assert_int_eq(notice_next(posters[3], topic, 1), 900);
    ck_assert_int_eq(notice_next(reader, topic, 901), numbers[2]);
    ck_assert_int_eq(notice_next(reader, topic, numbers[2] + 1), -1);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        close(posters[i]);
    ck_assert_int_eq(notice_next(reader, topic, 0), -1);
    close(reader);
}
END_TEST

START_TEST(a_turn_that_never_ends_is_not_waited_for)
{
    meeting stuck, next;
    require(meeting_begin(&stuck, "cache", true));
    ck_assert(meeting_begin(&next, "cache", true));
    meeting_leave(&stuck, true);
    meeting_leave(&next, true);
}
END_TEST

#ifdef HAVE_JPEG

/* Gives each rank images that another had before. */
static uint64_t digest_other_images(stoker_loader *loader)
{
    int64_t indices[FILES];
    for (int i = 0; i < FILES; i++)
        indices[i] = (i + 5) % FILES;
    assert_ok(stoker_set_indices(loader, indices, FILES, &err));
    return digest_next(loader, 2);
}

/* With no shuffle, a worker that runs ahead meets only its own images, so each is added once. */
START_TEST(ranks_that_start_together_fill_one_cache)
{
    enum { RANKS = 6 };
    static const char *const ways[] = {"workers=0", "workers=1", "workers=1 start=spawn"};
    typedef struct totals {
        _Atomic int64_t opened, done, bytes, misses;
    } totals;
    totals *all = shared_memory(sizeof *all);
    prepare();
    stoker_stats alone;
    run_epochs(0, SHARING, 1, &alone);
    pid_t ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++) {
        if ((ranks[rank] = fork()) != 0)
            continue;
        const char *place = strdup(text("shuffle=false rank=%d world_size=%d", rank, RANKS));
        stoker_loader *loader = open_images(0, text(SHARING " %s %s", ways[_i], place));
        uint64_t digest = digest_next(loader, 1); /* an epoch */
        all->opened++;
        await(all->opened == RANKS);
        stoker_stats before = *stoker_get_stats(loader);
        digest ^= digest_other_images(loader);
        const stoker_stats *after = stoker_get_stats(loader);
        all->bytes += after->pixel_cache_bytes;
        all->misses += after->pixel_cache_bytes - before.pixel_cache_bytes;
        all->done++;
        await(all->done == RANKS);
        stoker_close(loader);
        loader = open_images(0, text("%s %s", no_cache, place));
        digest ^= digest_next(loader, 1);
        _exit(digest != digest_other_images(loader));
    }
    for (int rank = 0; rank < RANKS; rank++)
        await_exit(ranks[rank], 0);
    ck_assert_int_eq(all->bytes, alone.pixel_cache_bytes);
    ck_assert_int_eq(all->misses, 0);
}
END_TEST

START_TEST(the_scope_and_cache_dir_decide_who_shares)
{
    static const struct {
        const char *holder, *comer;
        bool shares;
    } cases[] = {{"", "", true},
                 {"", "workers=2 start=spawn", true},
                 {"workers=2 start=spawn", "seek_cache=off pixel_cache=1KiB", true},
                 {"cache_dir=off", "cache_dir=off", true},
                 {"cache_dir=images.csv/x", "cache_dir=images.csv/x", true},
                 {"", "cache_dir=link", true},
                 {"", "cache_scope=loader", false},
                 {"cache_scope=loader", "", false},
                 {"", "cache_dir=other", false},
                 {"cache_dir=auto", "cache_dir=off", false}};
    uint64_t wanted = prepare();
    require(symlink("cache", "link") == 0);
    pid_t holder = start_holder(text(SHARING " %s", cases[_i].holder), NULL);
    kill(holder, SIGSTOP); /* joining asks nothing of it */
    ck_assert_int_eq(hits_of(text(SHARING " %s", cases[_i].comer), wanted),
                     cases[_i].shares * FILES);
    kill_holder(holder);
}
END_TEST

START_TEST(every_loader_says_how_it_shares)
{
    prepare();
    check_scope(SHARING, "machine", "seek tables last on disk", false);
    check_scope("cache_dir=off", "machine", "shared with", false);
    check_scope("cache_scope=loader", "loader", "cache_scope", false);
    check_scope("seek_cache=off", "off", "off", false);
    check_scope("cache_dir=images.csv/x", "machine", "kept under cache_dir: Not a directory", true);
}
END_TEST

START_TEST(a_loader_that_finds_the_budget_used_up_says_so)
{
    prepare();
    pid_t holder = start_holder(SHARING " pixel_cache=512KiB", NULL);
    check_scope(SHARING " pixel_cache=512KiB", "machine", "of the 512.0 KiB of pixel_cache", true);
    check_scope(SHARING, "machine", "cache_dir; seek tables last on disk", false);
    kill_holder(holder);
}
END_TEST

START_TEST(another_recipe_gets_its_own_bytes_from_the_same_pixels)
{
    static const char recipe[] = "transforms.image=[resize:~40,center_crop:~32] seed=5";
    prepare();
    uint64_t wanted = run_epochs(0, text("%s %s", no_cache, recipe), 1, NULL);
    pid_t holder = start_holder(SHARING, NULL);
    ck_assert_int_eq(hits_of(text(SHARING " %s", recipe), wanted), FILES);
    write_images(2);
    let_files_settle();
    ck_assert_int_eq(hits_of(SHARING, run_epochs(0, no_cache, 1, NULL)), 0);
    kill_holder(holder);
}
END_TEST

START_TEST(the_memory_passes_from_loader_to_loader_and_ends_with_the_last)
{
    uint64_t wanted = prepare();
    pid_t first = start_holder(SHARING, NULL);
    stoker_loader *second = open_images(0, SHARING);
    kill_holder(first);
    pid_t third = start_holder(SHARING, NULL); /* a fork, which has the second's descriptors */
    stoker_close(second);
    ck_assert_int_eq(hits_of(SHARING, wanted), FILES);
    kill_holder(third);
    ck_assert_int_eq(hits_of(SHARING, wanted), 0);
    check_scope(SHARING, "machine", "shared with this", false);
}
END_TEST

static void limit_file_sizes(void)
{
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 * MIB, 16 * MIB}) == 0);
}

START_TEST(under_ulimit_equal_budgets_share)
{
    uint64_t wanted = prepare();
    pid_t holder = start_holder(SHARING, limit_file_sizes);
    check_scope(SHARING, "machine", "another budget under ulimit", true);
    limit_file_sizes();
    ck_assert_int_eq(hits_of(SHARING, wanted), FILES);
    kill_holder(holder);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, notices_are_listed_in_order_and_end_with_their_poster);
    tcase_add_test(tests, a_turn_that_never_ends_is_not_waited_for);
#ifdef HAVE_JPEG
    tcase_add_loop_test(tests, ranks_that_start_together_fill_one_cache, 0, 3);
    tcase_add_loop_test(tests, the_scope_and_cache_dir_decide_who_shares, 0, 10);
    tcase_add_test(tests, every_loader_says_how_it_shares);
    tcase_add_test(tests, a_loader_that_finds_the_budget_used_up_says_so);
    tcase_add_test(tests, another_recipe_gets_its_own_bytes_from_the_same_pixels);
    tcase_add_test(tests, the_memory_passes_from_loader_to_loader_and_ends_with_the_last);
    tcase_add_test(tests, under_ulimit_equal_budgets_share);
#endif
}
