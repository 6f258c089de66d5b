/* The trainer outlives whatever is done to the files of its run. */
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/io.h"
#include "test/support/array_fixtures.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"

enum { TOKENS = 1 << 16, DOCUMENTS = TOKENS / 16 };

static void write_megatron_index(void)
{
    buffer index = {0};
    require(buffer_append(&index, "MMIDIDX\0\0\1\0\0\0\0\0\0\0\10", 18));
    require(buffer_append(&index, (int64_t[]){DOCUMENTS, DOCUMENTS + 1}, 16));
    for (int i = 0; i < DOCUMENTS; i++)
        require(buffer_append(&index, &(int32_t){16}, 4));
    for (int64_t i = 0; i < DOCUMENTS; i++)
        require(buffer_append(&index, &(int64_t){32 * i}, 8));
    for (int64_t i = 0; i <= DOCUMENTS; i++)
        require(buffer_append(&index, &i, 8));
    write_file("docs.idx", index.data, index.size);
    buffer_free(&index);
}

static void write_data(void)
{
    static uint16_t tokens[TOKENS];
    for (int i = 0; i < TOKENS; i++)
        tokens[i] = (uint16_t)i;
    write_file("plain.bin", tokens, sizeof tokens);
    write_file("docs.bin", tokens, sizeof tokens);
    write_megatron_index();
    write_npy_file("rows.npy", ">u2", "(1024, 64)", tokens, sizeof tokens);
    write_npy_file("weights.npy", "<u2", "(1024,)", tokens, 2048);
}

#define DOCS "dataset={type:~tokens,~path:~docs,~documents:~true}"
#define ROWS "dataset={type:~arrays,~path:~rows.npy}"

static const struct {
    const char *victim, *options;
} runs[] = {
    {"rows.npy", ROWS " workers=0"},
    {"plain.bin", "dataset={type:~tokens,~path:~plain.bin,~dtype:~uint16,~seq_len:~64} workers=0"},
    {"docs.bin", DOCS " workers=0"},
    {"docs.idx", DOCS " workers=0"},
    {"docs.bin", DOCS " pack.length=64 workers=0"},
    {"docs.idx", DOCS " pack.length=64 workers=1"},
    {"weights.npy", ROWS " weights=weights.npy workers=0"},
};

static const char *options_of(int run)
{
    return text("%s batch_size=8 shuffle=true", runs[run].options);
}

START_TEST(a_truncated_file_is_an_error_that_names_it)
{
    write_data();
    stoker_loader *loader = open_toy(NULL, options_of(_i));
    assert_ok(skip_batch(loader));
    require(truncate(runs[_i].victim, 0) == 0);
    stoker_status status;
    while ((status = skip_batch(loader)) >= 0)
        continue;
    assert_fails(status, STOKER_ERROR_IO, text("%s has changed", runs[_i].victim));
    stoker_close(loader);
}
END_TEST

/* Its time is put back too, so that a look at the file often finds nothing amiss. */
static _Noreturn void truncate_and_restore(const char *path)
{
    buffer content = {0};
    struct stat info;
    int fd = open(path, O_WRONLY);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (fstat(fd, &info) != 0 || file_read_all(path, GIB, &content, NULL) != STOKER_OK)
        _exit(1);
    for (;; usleep(50))
        if (ftruncate(fd, 0) != 0 || pwrite(fd, content.data, content.size, 0) < 0 ||
            futimens(fd, (struct timespec[]){info.st_atim, info.st_mtim}) != 0)
            _exit(1);
}

START_TEST(truncation_at_any_moment_spares_the_trainer)
{
    write_data();
    pid_t vandal = fork();
    if (vandal == 0)
        truncate_and_restore(runs[_i].victim);
    for (int opened = 0, failed = 0; opened < 20 || failed == 0;) {
        stoker_loader *loader;
        stoker_status status = try_open(&loader, NULL, options_of(_i));
        opened += status == STOKER_OK;
        for (int step = 0; status >= 0 && step < 50; step++)
            status = skip_batch(loader);
        failed += status < 0;
        stoker_close(loader);
    }
    kill(vandal, SIGKILL);
    waitpid(vandal, NULL, 0);
}
END_TEST

static bool forbid_the_kernels_copy(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){COUNT_OF(rules), rules}) == 0;
}

START_TEST(copies_give_what_workers_read_even_in_a_sandbox)
{
    write_data();
    uint64_t in_workers = digest_run(NULL, text("%s workers=2", options_of(_i)), 40);
    ck_assert(digest_run(NULL, text("%s workers=0", options_of(_i)), 40) == in_workers);
    require(forbid_the_kernels_copy());
    ck_assert(digest_run(NULL, text("%s workers=0", options_of(_i)), 40) == in_workers);
}
END_TEST

static void spoil_indexes(bool by_truncating)
{
    glob_t found;
    require(glob("cache/*.index", 0, NULL, &found) == 0 && found.gl_pathc == 2);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        static const char zeros[4096];
        int fd = open(found.gl_pathv[i], O_WRONLY);
        require(by_truncating ? ftruncate(fd, 0) == 0 : write(fd, zeros, sizeof zeros) > 0);
        close(fd);
    }
    globfree(&found);
}

START_TEST(an_index_that_is_written_over_changes_nothing)
{
    write_numbered_tar("a.tar", 0, 400);
    char options[256];
    snprintf(options, sizeof options,
             "dataset={type:~tar,~path:~a.tar,~fields:~{t:~txt}} cache_dir=cache "
             "bucket={by:~t,~budget:~16} shuffle=true workers=%d",
             _i / 2);
    uint64_t undisturbed = digest_run(NULL, options, 300);
    stoker_loader *loader = open_toy(NULL, options);
    spoil_indexes(_i % 2);
    ck_assert(digest_next(loader, 300) == undisturbed);
    stoker_close(loader);
    ck_assert(digest_run(NULL, options, 300) == undisturbed);
}
END_TEST

void add_tests(TCase *tests)
{
    /* Weights are read only at open. */
    tcase_add_loop_test(tests, a_truncated_file_is_an_error_that_names_it, 0, COUNT_OF(runs) - 1);
    tcase_add_loop_test(tests, truncation_at_any_moment_spares_the_trainer, 0, COUNT_OF(runs));
    tcase_add_loop_test(tests, copies_give_what_workers_read_even_in_a_sandbox, 0, COUNT_OF(runs));
    tcase_add_loop_test(tests, an_index_that_is_written_over_changes_nothing, 0, 4);
}
