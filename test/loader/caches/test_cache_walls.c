/* The caches among other users and containers, which take root to set up. */
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "ipc/common_segment.h"
#include "test/loader/caches/cache_rig.h"

#ifdef HAVE_JPEG

enum { OTHER_USER = 54321 };

static void become_another_user(void)
{
    require(setgroups(0, NULL) == 0 && setresgid(OTHER_USER, OTHER_USER, OTHER_USER) == 0 &&
            setresuid(OTHER_USER, OTHER_USER, OTHER_USER) == 0);
    prctl(PR_SET_DUMPABLE, 1); /* as after an exec */
}

static void open_to_all(void)
{
    mkdir("cache", 0);
    require(chmod("..", 0755) == 0 && chmod(".", 0755) == 0 && chmod("cache", 01777) == 0);
}

static int open_descriptors_of(pid_t pid)
{
    int opened = 0;
    for (int fd = 3; fd < 64; fd++)
        opened += open(text("/proc/%d/fd/%d", pid, fd), O_RDONLY | O_NONBLOCK) >= 0;
    return opened;
}

START_TEST(another_user_of_the_same_cache_dir_reaches_nothing)
{
    umask(0); /* which opens the images to all, and must not open the caches */
    uint64_t wanted = prepare();
    open_to_all();
    pid_t holder = start_holder(SHARING, NULL), other;
    const char *tables = tables_path();
    if ((other = fork()) == 0) {
        become_another_user();
        require(open(tables, O_RDONLY) < 0 && errno == EACCES && open_descriptors_of(holder) == 0);
        require(hits_of(SHARING, wanted) == 0 && access(tables_path(), W_OK) == 0);
        _exit(0);
    }
    await_exit(other, 0);
    kill_holder(holder);
}
END_TEST

START_TEST(memory_that_another_user_offers_is_not_taken)
{
    atomic_int *is_ready = shared_memory(sizeof *is_ready);
    open_to_all();
    pid_t other = fork();
    if (other == 0) {
        segment *memory;
        if (_i)
            become_another_user();
        require(segment_create(&memory, "planted", MIB, NULL) == STOKER_OK &&
                common_segment_offer(memory, open("cache", O_RDONLY), "planted"));
        *is_ready = true;
        hang();
    }
    await(*is_ready);
    int board = open("cache", O_RDONLY);
    bool was_barred = false;
    segment *found = common_segment_find(board, "planted", &was_barred);
    ck_assert((found == NULL) == _i && was_barred == _i);
    segment_release(found);
    close(board);
    kill_holder(other);
}
END_TEST

START_TEST(a_folder_or_file_that_another_user_has_planted_is_not_used)
{
    uint64_t wanted = prepare();
    run_epochs(0, "cache_dir=cache workers=0", 1, NULL);
    const char *folder = "cache/images-0";
    if (_i == 2)
        require(rename(folder, "moved") == 0 && symlink("../moved", folder) == 0);
    require(lchown(_i == 0 ? tables_path() : folder, OTHER_USER, OTHER_USER) == 0);
    stoker_stats stats;
    ck_assert_uint_eq(run_epochs(0, "cache_dir=cache workers=0", 1, &stats), wanted);
    ck_assert_int_eq(stats.seek_cache_hits, 0);
    check_scope(SHARING, "machine", _i == 0 ? "last on disk" : "not permitted", _i > 0);
}
END_TEST

/* Returns in a process that is the first of a new pid namespace, with a /proc of its own. */
static bool enter_container(void)
{
    if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return false;
    int status;
    if (fork() != 0)
        _exit(wait(&status) < 0 || status != 0);
    return mount("proc", "/proc", "proc", 0, NULL) == 0;
}

static bool can_enter_containers(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(!enter_container());
    return waitpid(child, &status, 0) == child && status == 0;
}

START_TEST(a_loader_in_another_container_has_its_own_memory_and_says_so)
{
    uint64_t wanted = prepare();
    pid_t holder = start_holder(SHARING, NULL), child;
    run_epochs(0, "cache_dir=cache workers=0", 1, NULL);
    if ((child = fork()) == 0) {
        require(enter_container());
        require(hits_of(SHARING, wanted) == 0);
        check_scope(SHARING, "machine", "another container", true);
        stoker_stats stats; /* the disk is still common */
        require(run_epochs(0, "cache_dir=cache workers=0", 1, &stats) == wanted);
        require(stats.seek_cache_hits == (own_jpeg_decoder() ? FILES : 0));
        require(umount("/proc") == 0 && mount("none", "/proc", "tmpfs", 0, NULL) == 0);
        _exit(hits_of(SHARING, wanted) != 0);
    }
    await_exit(child, 0);
    kill_holder(holder);
}
END_TEST

START_TEST(a_read_only_or_full_cache_dir_still_shares_memory)
{
    uint64_t wanted = prepare();
    pid_t child = fork();
    if (child == 0) {
        require(enter_container() && mkdir("cache", 0777) == 0);
        require(mount("none", "cache", "tmpfs", 0, "size=4m") == 0);
        bool has_tables = _i / 2, is_full = _i % 2;
        if (has_tables)
            run_epochs(0, "cache_dir=cache workers=0 seek_cache=1MiB", 1, NULL);
        for (int fd = is_full ? creat("cache/ballast", 0600) : -1; write(fd, toy_log, 4096) > 0;)
            continue;
        require(is_full || mount(NULL, "cache", NULL, MS_REMOUNT | MS_RDONLY, NULL) == 0);
        stoker_stats stats;
        require(run_epochs(0, "cache_dir=cache workers=0", 1, &stats) == wanted);
        require(stats.seek_cache_hits == (has_tables && own_jpeg_decoder() ? FILES : 0));
        check_scope(SHARING, "machine", is_full ? "No space" : "Read-only", true);
        start_holder(SHARING, NULL);
        _exit(hits_of(SHARING, wanted) != FILES);
    }
    await_exit(child, 0);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    (void)tests;
#ifdef HAVE_JPEG
    if (geteuid() == 0) {
        tcase_add_test(tests, another_user_of_the_same_cache_dir_reaches_nothing);
        tcase_add_loop_test(tests, memory_that_another_user_offers_is_not_taken, 0, 2);
        tcase_add_loop_test(tests, a_folder_or_file_that_another_user_has_planted_is_not_used, 0,
                            3);
    }
    if (can_enter_containers()) {
        tcase_add_test(tests, a_loader_in_another_container_has_its_own_memory_and_says_so);
        tcase_add_loop_test(tests, a_read_only_or_full_cache_dir_still_shares_memory, 0, 4);
    }
#endif
}
