#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/columns/page_cache.h"
#include "test/support/support.h"

static page_cache *cache;
static int signal_while_making;

typedef struct wish {
    int64_t number;
    size_t size;
} wish;

static stoker_status make(void *context, page_user *user, stoker_error *error)
{
    const wish *w = context;
    uint8_t *room = page_room(user, w->size);
    if (!room)
        return FAIL_MEMORY(error);
    if (signal_while_making)
        raise(signal_while_making);
    memset(room, (int)(w->number % 251), w->size);
    return STOKER_OK;
}

static void check_page(span page, wish w)
{
    require(page.size == w.size && page.data[0] == w.number % 251 &&
            memcmp(page.data, page.data + 1, page.size - 1) == 0);
}

static span get(page_user *user, int64_t number, size_t size)
{
    span page;
    wish w = {number, size};
    assert_ok(page_get(user, (page_key){number / 7, number % 7}, make, &w, &page, &err));
    check_page(page, w);
    return page;
}

static page_user *start(void)
{
    assert_ok(page_cache_new(&cache, GIB, &err));
    return page_user_new(cache, NULL);
}

static void finish(page_user *user)
{
    page_user_free(user);
    page_cache_free(cache);
}

static pid_t in_a_child(void (*work)(page_user *user, int argument), int argument)
{
    pid_t child = fork();
    if (child == 0) {
        work(page_user_new(cache, NULL), argument);
        _exit(0);
    }
    return child;
}

static int status_of(pid_t child)
{
    int status;
    require(waitpid(child, &status, WUNTRACED) == child);
    return status;
}

static void read_the_same_pages(page_user *user, int seed)
{
    for (int i = 0; i < 64; i++)
        get(user, (i + seed) % 64, 100000);
}

START_TEST(workers_make_each_page_once)
{
    page_user *user = start();
    pid_t children[6];
    for (int i = 0; i < 6; i++)
        children[i] = in_a_child(read_the_same_pages, i / 2);
    for (int i = 0; i < 6; i++)
        ck_assert_int_eq(status_of(children[i]), 0);
    read_the_same_pages(user, 0);
    /* One that is slow on a busy machine may be overtaken. */
    ck_assert_int_le(page_cache_count(cache).made_bytes, (int64_t)70 * 100000);
    finish(user);
}
END_TEST

static void read_at_random(page_user *user, int seed)
{
    page_user *holder = page_user_new(cache, NULL);
    span held = get(holder, 10000 + seed, MIB);
    rng r = {(uint64_t)seed};
    for (int i = 0; i < 400; i++) {
        int64_t number = (int64_t)rng_below(&r, 8) + i;
        get(user, number, 1 + mix_bits((uint64_t)number) % (512 * KIB));
    }
    check_page(held, (wish){10000 + seed, MIB});
}

START_TEST(a_page_in_use_stays_whole_while_the_ring_goes_round)
{
    page_user *user = start();
    pid_t children[4];
    for (int i = 0; i < 4; i++)
        children[i] = in_a_child(read_at_random, i);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(status_of(children[i]), 0);
    ck_assert_int_gt(page_cache_count(cache).made_bytes, 2 * PAGE_CACHE_AT_FIRST);
    finish(user);
}
END_TEST

static void be_cut_short(page_user *user, int number)
{
    signal_while_making = number;
    get(user, 1, MIB);
}

START_TEST(a_maker_that_is_killed_blocks_nobody)
{
    page_user *user = start();
    require(WIFSIGNALED(status_of(in_a_child(be_cut_short, SIGKILL))));
    ck_assert_int_eq(page_look(user, (page_key){0, 1}), PAGE_MISSING);
    get(user, 1, MIB);
    finish(user);
}
END_TEST

START_TEST(a_maker_that_is_stopped_is_overtaken_and_harms_nothing_later)
{
    page_user *user = start();
    pid_t child = in_a_child(be_cut_short, SIGSTOP);
    require(WIFSTOPPED(status_of(child)));
    ck_assert_int_eq(page_look(user, (page_key){0, 1}), PAGE_IN_THE_MAKING);
    for (int i = 1; i < 48; i++)
        get(user, i, MIB);
    require(kill(child, SIGCONT) == 0 && status_of(child) == 0);
    for (int i = 47; i > 0; i--)
        get(user, i, MIB);
    finish(user);
}
END_TEST

START_TEST(the_ring_grows_only_for_pages_that_return)
{
    page_user *user = start();
    for (int i = 0; i < 80; i++)
        get(user, i, MIB);
    ck_assert_int_eq(page_cache_count(cache).size, PAGE_CACHE_AT_FIRST);
    int64_t made = 0;
    for (int pass = 0; pass < 4; pass++) {
        made = page_cache_count(cache).made_bytes;
        for (int i = 0; i < 80; i++)
            get(user, i, MIB);
    }
    ck_assert_int_eq(page_cache_count(cache).made_bytes, made);
    finish(user);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, workers_make_each_page_once);
    tcase_add_test(tests, a_page_in_use_stays_whole_while_the_ring_goes_round);
    tcase_add_test(tests, a_maker_that_is_killed_blocks_nobody);
    tcase_add_test(tests, a_maker_that_is_stopped_is_overtaken_and_harms_nothing_later);
    tcase_add_test(tests, the_ring_grows_only_for_pages_that_return);
}
