/* The disk cache, as readers of a server meet it. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/system/io.h"
#include "test/storage/remote_rig.h"

#ifdef HAVE_CURL

static void (*visitor)(const char *path, const struct stat *s);
static int64_t bytes_held, files_held;

static int visit(const char *path, const struct stat *s, int type, struct FTW *where)
{
    require(where->level == 0 || (s->st_mode & 077) == 0);
    if (type == FTW_F && where->level == 3) {
        bytes_held += s->st_blocks * 512;
        files_held++;
        if (visitor)
            visitor(path, s);
    }
    return 0;
}

/* Also checks that all of it is private. */
static int64_t walk_cache(void (*each)(const char *path, const struct stat *s))
{
    visitor = each;
    bytes_held = files_held = 0;
    nftw("cache", visit, 8, FTW_PHYS);
    return bytes_held;
}

static void next_run(int64_t budget)
{
    begin_session(budget, 60 * SECOND);
    store_server_set(&server, "clear=1");
}

static void reap(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
}

static void await_requests(int64_t count)
{
    while (served("most_in_flight") < count)
        poll_for(NULL, 0, MILLISECOND);
}

START_TEST(a_later_run_fetches_no_body)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", _i ? 100000 : 17 * MIB, 1);
    assert_ok(read_whole(&f));
    next_run(DISK_CACHE_AUTO);
    assert_ok(read_whole(&f));
    ck_assert_int_eq(served("gets"), 0);
    ck_assert_int_ge(served("heads"), 1); /* nothing else could tell that it is the same */
    learn_version(&f);
    next_run(DISK_CACHE_AUTO);
    read_at_random(&f, 50, 1);
    ck_assert_int_eq(served("requests"), 0);
    ck_assert_int_eq(counted(TALLY_REMOTE_HITS), counted(TALLY_REMOTE_READS));
    end();
}

START_TEST(a_run_that_looked_earlier_does_not_vouch_for_old_bytes)
{
    served_file old, new;
    begin(DISK_CACHE_AUTO);
    serve_file(&old, "f", 2 * MIB, 1);
    assert_ok(read_part(&old, 0, 4096));
    next_run(DISK_CACHE_AUTO);
    learn_version(&old);
    serve_file(&new, "f", 2 * MIB, 2);
    remote_session *earlier = session;
    session = NULL;
    next_run(DISK_CACHE_AUTO);

    remote_enter((remote_scope){earlier});
    assert_fails(read_part(&old, MIB, 4096), STOKER_ERROR_IO, "changed");
    remote_enter((remote_scope){session});
    assert_ok(read_part(&new, 0, 4096));
    remote_session_free(earlier);
    end();
}

START_TEST(a_run_with_another_endpoint_does_not_vouch_for_its_bytes)
{
    served_file theirs, ours;
    begin(DISK_CACHE_AUTO);
    remote_session *own = session;
    session = NULL;
    setenv("AWS_ENDPOINT_URL_S3", "another store", 1);
    next_run(DISK_CACHE_AUTO);
    serve_file(&theirs, "f", 100000, 1);
    assert_ok(read_whole(&theirs));

    end_session();
    remote_enter((remote_scope){session = own});
    serve_file(&ours, "f", 100000, 2);
    assert_ok(read_whole(&ours));
    end();
}

START_TEST(processes_that_want_the_same_bytes_fetch_them_once)
{
    enum { READERS = 3 };
    served_file f;
    pid_t children[READERS];
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 6 * MIB + 7, 1);
    store_server_set(&server, "delay_ms=5");
    for (int i = 0; i < READERS; i++) {
        if ((children[i] = fork()) > 0)
            continue;
        read_at_random(&f, 40, (uint64_t)i / 2);
        assert_ok(read_whole(&f));
        remote_session_rest(session);
        if (counted(TALLY_RETRIES) > 0) /* a machine that stalls makes them ask twice */
            write_text("hedged", "");
        _exit(0);
    }
    for (int i = 0; i < READERS; i++)
        reap(children[i]);
    require(served("body_bytes") == f.file.size || access("hedged", F_OK) == 0);
    end();
}

START_TEST(a_dead_or_stopped_process_blocks_nobody)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 100000, 1);
    store_server_set(&server, "faults=stall&stall_ms=600000&fault_next=1");
    pid_t child = fork();
    if (child == 0)
        _exit(read_whole(&f));
    await_requests(1);
    kill(child, _i ? SIGSTOP : SIGKILL);
    assert_ok(read_whole(&f));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    end();
}

START_TEST(kills_at_any_instant_leave_it_right_and_within_its_budget)
{
    enum { BUDGET = 3 << 20 };
    served_file f;
    begin(BUDGET);
    serve_file(&f, "f", 18 * MIB, 1);
    learn_version(&f);
    remote_session_rest(session);
    for (uint64_t i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            read_at_random(&f, INT_MAX, i);
        int status;
        poll_for(NULL, 0, (int64_t)(10 + i) * MILLISECOND);
        require(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
        require(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        ck_assert_int_le(walk_cache(NULL), BUDGET);
    }
    assert_ok(read_whole(&f));
    end();
}

START_TEST(the_oldest_files_give_way)
{
    enum { COUNT = 60, BUDGET = 1 << 20 };
    static served_file files[COUNT];
    begin(BUDGET);
    for (int i = 0; i < COUNT; i++) {
        serve_file(&files[i], text("%d", i), 50000, (uint64_t)i);
        assert_ok(read_whole(&files[i]));
        ck_assert_int_le(walk_cache(NULL), BUDGET);
        if (i == COUNT / 2) /* it is counted anew */
            require(unlink(text("cache/remote-%u/ledger", geteuid())) == 0), next_run(BUDGET);
    }
    ck_assert_int_ge(walk_cache(NULL), BUDGET * 3 / 4);
    next_run(BUDGET);
    assert_ok(read_whole(&files[COUNT - 1]));
    ck_assert_int_eq(served("gets"), 0);
    assert_ok(read_whole(&files[0]));
    ck_assert_int_eq(served("gets"), 1);
    end();
}

static int damage_kind;

static void damage(const char *path, const struct stat *s)
{
    static const int64_t places[] = {3, 12, 40, 5000};
    int fd = open(path, O_RDWR);
    uint8_t byte;
    if (damage_kind < 4)
        require(pread(fd, &byte, 1, places[damage_kind]) == 1 &&
                pwrite(fd, &(uint8_t){byte ^ 1}, 1, places[damage_kind]) == 1);
    else
        require(ftruncate(fd, s->st_size / 2) == 0 &&
                (damage_kind == 4 || ftruncate(fd, s->st_size) == 0));
    close(fd);
}

START_TEST(a_damaged_file_is_fetched_again)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 100000, 1);
    learn_version(&f);
    assert_ok(read_whole(&f));
    for (damage_kind = 0; damage_kind < 6; damage_kind++) {
        next_run(DISK_CACHE_AUTO);
        require(walk_cache(damage) > 0);
        assert_ok(read_whole(&f));
        ck_assert_int_ge(served("gets"), 1);
        next_run(DISK_CACHE_AUTO);
        assert_ok(read_whole(&f));
        ck_assert_int_eq(served("gets"), 0);
    }
    end();
}

/* A limit on the size of files cuts writes short, and then refuses them, as a full disk does. */
START_TEST(reading_goes_on_when_the_disk_takes_nothing)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 5 * MIB, 1);
    if (_i == 2)
        write_text("cache", "a file in the folder's place");
    pid_t child = fork();
    if (child == 0) {
        if (_i < 2)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){_i ? 1000 : MIB, _i ? 1000 : MIB});
        read_at_random(&f, 60, 1);
        _exit(read_whole(&f));
    }
    reap(child);
    assert_ok(read_whole(&f));
    end();
}

static void check_for_secrets(const char *path, const struct stat *s)
{
    buffer all = {0};
    assert_ok(file_read_all(path, (size_t)s->st_size, &all, &err));
    require(!memmem(all.data, all.size, "hunter2", 7) && !strstr(path, "hunter2"));
    buffer_free(&all);
}

START_TEST(no_secret_is_kept)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 5000, 1);
    snprintf(f.url, sizeof f.url, "http://me:hunter2@127.0.0.1:%d/f?sig=hunter2", server.port);
    assert_ok(read_whole(&f));
    require(walk_cache(check_for_secrets) > 0 && files_held == 1);
    end();
}

#endif

void add_tests(TCase *tests)
{
#ifdef HAVE_CURL
    tcase_add_loop_test(tests, a_later_run_fetches_no_body, 0, 2);
    tcase_add_test(tests, a_run_that_looked_earlier_does_not_vouch_for_old_bytes);
    tcase_add_test(tests, a_run_with_another_endpoint_does_not_vouch_for_its_bytes);
    tcase_add_test(tests, processes_that_want_the_same_bytes_fetch_them_once);
    tcase_add_loop_test(tests, a_dead_or_stopped_process_blocks_nobody, 0, 2);
    tcase_add_test(tests, kills_at_any_instant_leave_it_right_and_within_its_budget);
    tcase_add_test(tests, the_oldest_files_give_way);
    tcase_add_test(tests, a_damaged_file_is_fetched_again);
    tcase_add_loop_test(tests, reading_goes_on_when_the_disk_takes_nothing, 0, 3);
    tcase_add_test(tests, no_secret_is_kept);
#else
    (void)tests;
#endif
}
