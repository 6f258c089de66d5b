#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/io.h"
#include "datasets/index/index_cache.h"
#include "test/support/dataset_rig.h"

static bool stale;
static void (*while_building)(void);
static char last_note[1024];

/* Counts itself in a file, so that other processes' builds show too. */
static stoker_status build(void *user, index_builder *builder, stoker_error *error)
{
    (void)user;
    int fd = open("builds", O_WRONLY | O_APPEND | O_CREAT, 0600);
    require(write(fd, "x", 1) == 1 && close(fd) == 0);
    if (while_building)
        while_building();
    return buffer_append(&builder->sections[1], "content", 7) ? STOKER_OK : FAIL_MEMORY(error);
}

static bool is_current(void *user, const dataset_index *index)
{
    (void)user, (void)index;
    return !stale;
}

static void record(void *user, const stoker_event *event)
{
    (void)user;
    strncpy(last_note, event->message, sizeof last_note - 1);
}

/* Returns how many builds there have been. */
static int open_once(const char *cache_dir)
{
    index_recipe recipe = {"test", "testing", .build = build, .is_current = is_current};
    stoker_hooks hooks = {sizeof hooks, .log = record};
    dataset_index index;
    assert_ok(index_open(&recipe, &(dataset_context){cache_dir, &hooks}, &index, &err));
    require(strcmp((const char *)index.sections[1].data, "content") == 0);
    require(index.sections[0].size == 0 && index.sections[1].size == 7);
    index_close(&index);
    struct stat info;
    require(stat("builds", &info) == 0);
    return (int)info.st_size;
}

static const char *only_file_in_cache(void)
{
    glob_t found;
    require(glob("cache/*", 0, NULL, &found) == 0 && found.gl_pathc == 1);
    const char *path = text("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

START_TEST(an_index_is_kept_until_it_is_stale)
{
    ck_assert_int_eq(open_once("new/deep/cache"), 1);
    ck_assert_int_eq(open_once("new/deep/cache"), 1);
    stale = true;
    ck_assert_int_eq(open_once("new/deep/cache"), 2);
}
END_TEST

START_TEST(any_damaged_byte_or_truncation_means_a_rebuild)
{
    int builds = open_once("cache");
    buffer good = {0};
    assert_ok(file_read_all(only_file_in_cache(), 4096, &good, &err));
    for (size_t at = 0; at < good.size; at += 3) {
        write_file(only_file_in_cache(), good.data, at);
        require(open_once("cache") == ++builds);
        good.data[at] ^= 0x80;
        write_file(only_file_in_cache(), good.data, good.size);
        good.data[at] ^= 0x80;
        require(open_once("cache") == ++builds);
    }
    buffer_free(&good);
}
END_TEST

START_TEST(without_a_writable_cache_it_stays_in_memory)
{
    write_text("file", "");
    ck_assert_int_eq(open_once("file/cache"), 1);
    assert_contains(last_note, "the index stays in memory");
    ck_assert_int_eq(open_once(NULL), 2);
}
END_TEST

static pid_t open_in_a_child(void)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(open_once("cache") != 1);
    return pid;
}

START_TEST(eight_ranks_at_once_build_it_once)
{
    while_building = let_file_times_advance;
    for (int rank = 0; rank < 8; rank++)
        require(open_in_a_child() > 0);
    for (int rank = 0, status; rank < 8; rank++)
        require(wait(&status) > 0 && status == 0);
    ck_assert_int_eq(open_once("cache"), 1);
    assert_contains(only_file_in_cache(), ".index");
}
END_TEST

static void die(void)
{
    raise(SIGKILL);
}

START_TEST(a_builder_that_dies_blocks_nobody)
{
    while_building = die;
    require(waitpid(open_in_a_child(), NULL, 0) > 0);
    while_building = NULL;
    ck_assert_int_eq(open_once("cache"), 2);
    only_file_in_cache();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_index_is_kept_until_it_is_stale);
    tcase_add_test(tests, any_damaged_byte_or_truncation_means_a_rebuild);
    tcase_add_test(tests, without_a_writable_cache_it_stays_in_memory);
    tcase_add_test(tests, eight_ranks_at_once_build_it_once);
    tcase_add_test(tests, a_builder_that_dies_blocks_nobody);
}
