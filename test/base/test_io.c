#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/system/replace.h"
#include "test/support/support.h"

/* Moves at most three bytes a call, and is interrupted on every other one. */
typedef struct trickle {
    char bytes[32];
    size_t at, size;
    int calls;
} trickle;

static int64_t trickle_count(trickle *t, size_t size)
{
    if (t->calls++ % 2) {
        errno = EINTR;
        return -1;
    }
    return min_i64(min_i64((int64_t)size, 3), (int64_t)(t->size - t->at));
}

static int64_t trickle_read(void *user, void *data, size_t size)
{
    trickle *t = user;
    int64_t count = trickle_count(t, size);
    for (int64_t i = 0; i < count; i++)
        ((char *)data)[i] = t->bytes[t->at++];
    return count;
}

static int64_t trickle_write(void *user, const void *data, size_t size)
{
    trickle *t = user;
    int64_t count = trickle_count(t, size);
    for (int64_t i = 0; i < count; i++)
        t->bytes[t->at++] = ((const char *)data)[i];
    return count;
}

START_TEST(partial_and_interrupted_transfers_complete)
{
    trickle t = {.size = 11};
    assert_ok(write_exact(trickle_write, &t, "hello world", 11, &err));
    char got[12] = "";
    t.at = 0;
    assert_ok(read_exact(trickle_read, &t, got, 11, &err));
    ck_assert_str_eq(got, "hello world");
}
END_TEST

START_TEST(an_early_end_gives_the_bytes_still_expected)
{
    char got[20] = "";
    assert_fails(read_exact(trickle_read, &(trickle){.size = 7}, got, 20, &err), STOKER_ERROR_IO,
                 "13 of 20 bytes are still expected");
    assert_fails(write_exact(trickle_write, &(trickle){.size = 7}, got, 20, &err), STOKER_ERROR_IO,
                 "13 of 20");
}
END_TEST

START_TEST(a_descriptor_that_would_block_is_an_error)
{
    static char bytes[1 << 20];
    int ends[2];
    require(pipe2(ends, O_NONBLOCK) == 0);
    assert_fails(fd_read_exact(ends[0], bytes, 1, &err), STOKER_ERROR_IO, "without blocking");
    assert_fails(fd_write_exact(ends[1], bytes, sizeof bytes, &err), STOKER_ERROR_IO, "blocking");
    ck_assert_int_eq(err.system_errno, EAGAIN);
    close(ends[0]);
    close(ends[1]);
}
END_TEST

static int64_t count_only(void *user, void *data, size_t size)
{
    (void)data;
    require(size <= INT32_MAX);
    *(size_t *)user += size;
    return (int64_t)size;
}

START_TEST(transfers_may_pass_two_gibibytes)
{
    size_t size = 5 * GIB / 2, seen = 0;
    void *untouched =
        mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(untouched != MAP_FAILED);
    assert_ok(read_exact(count_only, &seen, untouched, size, &err));
    ck_assert_uint_eq(seen, size);
    int sink = open("/dev/null", O_WRONLY);
    assert_ok(fd_write_exact(sink, untouched, size, &err));
    close(sink);
    munmap(untouched, size);
}
END_TEST

START_TEST(reads_reach_offsets_past_four_gibibytes)
{
    int fd = open("sparse", O_RDWR | O_CREAT, 0600);
    require(pwrite(fd, "far", 3, 5 * GIB) == 3);
    char got[5] = "";
    assert_ok(fd_read_exact_at(fd, got, 3, 5 * GIB, &err));
    ck_assert_str_eq(got, "far");
    assert_fails(fd_read_exact_at(fd, got, 4, 5 * GIB, &err), STOKER_ERROR_IO, "1 of 4");
    close(fd);
}
END_TEST

static int64_t claim_too_much(void *user, void *data, size_t size)
{
    (void)user, (void)data;
    return (int64_t)size + 1;
}

START_TEST(a_callback_cannot_claim_more_than_was_asked)
{
    char got[4];
    assert_fails(read_exact(claim_too_much, NULL, got, 4, &err), STOKER_ERROR_IO, "5 bytes of 4");
}
END_TEST

START_TEST(whole_files_are_replaced_and_read_within_a_limit)
{
    assert_ok(file_replace("state", "old", 3, &err));
    assert_ok(file_replace("state", "newer", 5, &err));
    buffer content = {0};
    assert_ok(file_read_all("state", 5, &content, &err));
    ck_assert_str_eq((char *)content.data, "newer");
    assert_fails(file_read_all("state", 4, &content, &err), STOKER_ERROR_DATA, "state: larger");
    assert_fails(file_replace("absent/state", "", 0, &err), STOKER_ERROR_IO, "absent/state");
    buffer_free(&content);
}
END_TEST

static mode_t mode_of(const char *path)
{
    struct stat info;
    require(lstat(path, &info) == 0);
    return info.st_mode;
}

static void assert_holds(const char *path, const char *expected)
{
    buffer content = {0};
    assert_ok(file_read_all(path, 100, &content, &err));
    ck_assert_str_eq((char *)content.data, expected);
    buffer_free(&content);
}

START_TEST(a_replaced_file_keeps_its_links_and_its_mode)
{
    write_text("run/state", "old");
    require(chmod("run/state", 0640) == 0 && symlink("state", "run/latest") == 0);
    require(symlink("run/latest", "link") == 0 && symlink("run/new", "dangling") == 0);
    assert_ok(file_replace("link", "new", 3, &err));
    assert_ok(file_replace("dangling", "first", 5, &err));
    assert_holds("run/state", "new");
    assert_holds("run/new", "first");
    ck_assert(S_ISLNK(mode_of("link")) && S_ISLNK(mode_of("run/latest")));
    ck_assert_int_eq(mode_of("run/state"), S_IFREG | 0640);
    assert_ok(file_replace(text("%0255d", 0), "long", 4, &err));
    require(symlink("loop", "loop") == 0);
    assert_fails(file_replace("loop", "", 0, &err), STOKER_ERROR_IO, "loop: cannot write");
    assert_fails(file_replace("run", "", 0, &err), STOKER_ERROR_IO, "Is a directory");
}
END_TEST

START_TEST(pipes_and_descriptors_are_written_to)
{
    char got[8] = "";
    require(mkfifo("fifo", 0600) == 0);
    int fd = open("fifo", O_RDONLY | O_NONBLOCK);
    assert_ok(file_replace("fifo", "state", 5, &err));
    require(read(fd, got, sizeof got) == 5 && S_ISFIFO(mode_of("fifo")));
    close(fd);

    write_text("output", "digests ");
    fd = open("output", O_WRONLY);
    assert_ok(file_replace(text("/dev/fd/%d", fd), "state", 5, &err));
    assert_holds("output", "digests state");
    close(fd);
}
END_TEST

START_TEST(a_write_raises_no_signal)
{
    int ends[2];
    signal(SIGPIPE, SIG_DFL);
    require(pipe(ends) == 0 && close(ends[0]) == 0);
    assert_fails(fd_write_exact(ends[1], "x", 1, &err), STOKER_ERROR_IO, "Broken pipe");
    close(ends[1]);

    struct rlimit usual;
    write_text("state", "old");
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2, usual.rlim_max});
    stoker_status status = file_replace("state", "newer", 5, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(status, STOKER_ERROR_IO, "too large");
    assert_holds("state", "old");
}
END_TEST

START_TEST(messages_hold_nothing_that_a_terminal_obeys)
{
    stoker_fail(&err, STOKER_ERROR_DATA, "%s", "\033[2J\r\n\t\177 \xc2\x9b \x9b \xe2\x80\xa8");
    error_prefix(&err, "%s", "größe 写真 \xe9 a\\b\a");
    ck_assert_str_eq(err.message,
                     "größe 写真 \xe9 a\\b\\x07: \\x1b[2J\\r\\n\\t\\x7f \\u009b \\x9b \\u2028");
    ck_assert(error_mentions(&err, "b\a"));
    strcpy(err.message, "a callback's \033c");
    error_adopt(&err, STOKER_ERROR_DATA, "fill");
    ck_assert_str_eq(err.message, "a callback's \\x1bc");
}
END_TEST

START_TEST(a_shortage_is_never_blamed_on_the_file)
{
    errno = EMFILE;
    assert_fails(FAIL_ERRNO(&err, STOKER_ERROR_IO, "a.tar"), STOKER_ERROR_SYSTEM, "ulimit -n");
    ck_assert(error_is_shortage(&err));
    errno = ENOMEM;
    assert_fails(FAIL_ERRNO(&err, STOKER_ERROR_IO, "a.tar"), STOKER_ERROR_MEMORY, "a.tar");
    errno = EACCES;
    assert_fails(FAIL_ERRNO(&err, STOKER_ERROR_IO, "a.tar"), STOKER_ERROR_IO, "a.tar");
    err.system_errno = ENFILE;
    ck_assert_int_eq(error_adopt(&err, STOKER_ERROR_IO, "fill"), STOKER_ERROR_SYSTEM);
}
END_TEST

START_TEST(a_long_message_keeps_its_cause)
{
    char path[3000];
    memset(path, 'a', sizeof path);
    path[sizeof path - 1] = '\0';
    stoker_fail(&err, STOKER_ERROR_DATA, "the cause");
    error_prefix(&err, "start/%s", path);
    ck_assert(strstr(err.message, "start/") && strstr(err.message, "a: the cause"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, partial_and_interrupted_transfers_complete);
    tcase_add_test(tests, an_early_end_gives_the_bytes_still_expected);
    tcase_add_test(tests, a_descriptor_that_would_block_is_an_error);
    tcase_add_test(tests, transfers_may_pass_two_gibibytes);
    tcase_add_test(tests, reads_reach_offsets_past_four_gibibytes);
    tcase_add_test(tests, a_callback_cannot_claim_more_than_was_asked);
    tcase_add_test(tests, whole_files_are_replaced_and_read_within_a_limit);
    tcase_add_test(tests, a_replaced_file_keeps_its_links_and_its_mode);
    tcase_add_test(tests, pipes_and_descriptors_are_written_to);
    tcase_add_test(tests, a_write_raises_no_signal);
    tcase_add_test(tests, messages_hold_nothing_that_a_terminal_obeys);
    tcase_add_test(tests, a_shortage_is_never_blamed_on_the_file);
    tcase_add_test(tests, a_long_message_keeps_its_cause);
}
