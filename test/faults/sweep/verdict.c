#include "test/faults/sweep/verdict.h"

#include <dirent.h>
#include <execinfo.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "test/faults/sweep/calls.h"
#include "test/faults/sweep/sweep.h"

enum { MOST_RESULTS = 256, DEADLINE_SECONDS = 60, CONVICTED = 3 };

static struct {
    int64_t key;
    uint64_t digest;
} right[MOST_RESULTS];
static int right_count, results, errors;
static bool is_learning, is_next_run;

static bool is_struck(void)
{
    return the_plan && the_plan->mode == PLAN_FAIL && the_plan->failures > 0;
}

/* A finding is a line, and then lines of frames. */
static void print_failed_call(void)
{
    const plan *p = the_plan;
    if (!p || p->failures == 0)
        return;
    dprintf(STDOUT_FILENO, "  after %s failed with %s%s in\n", p->victim.name,
            strerrorname_np(p->victim.error), p->lasting ? ", and all after it," : "");
    backtrace_symbols_fd(p->failed_at.frames, p->failed_at.depth, STDOUT_FILENO);
}

STOKER_PRINTF(1, 2) _Noreturn static void convict(const char *format, ...)
{
    const char *when = is_next_run ? "the next run: " : "";
    if (the_plan)
        the_plan->mode = PLAN_IDLE;
    va_list args;
    va_start(args, format);
    dprintf(STDOUT_FILENO, "FOUND %s", when);
    vdprintf(STDOUT_FILENO, format, args);
    dprintf(STDOUT_FILENO, "\n");
    va_end(args);
    _exit(CONVICTED);
}

void sweep_note_result(int64_t key, uint64_t digest)
{
    results++;
    for (int i = 0; i < right_count; i++) {
        if (right[i].key == key && right[i].digest == digest)
            return;
        if (right[i].key == key)
            convict("a wrong result for %" PRId64 ", after %d errors", key, errors);
    }
    if (!is_learning || right_count == MOST_RESULTS)
        convict("one result too many, for %" PRId64 ", after %d errors", key, errors);
    right[right_count].key = key;
    right[right_count++].digest = digest;
}

/* A shortage that passes for a bad sample would be replaced, and so change a batch. */
static bool tells_the_cause(stoker_status status, const char *message)
{
    int error = the_plan->victim.error;
    if (status == STOKER_ERROR_UNAVAILABLE || status == STOKER_ERROR_WORKER)
        return true;
    if (error == EIO || error == ENOSPC || error == ENOLCK)
        return strstr(message, strerrordesc_np(error));
    return status == STOKER_ERROR_MEMORY || status == STOKER_ERROR_SYSTEM;
}

void sweep_note_error(stoker_status status, const char *message)
{
    errors++;
    if (!is_struck() || !message[0] || !tells_the_cause(status, message))
        convict("a misleading error %d: %s", status, message);
}

void sweep_note_restart(const char *message)
{
    if (!is_struck() || strstr(message, "SIGSEGV") || strstr(message, "SIGABRT"))
        convict("%s", message);
}

/* The process is lost anyway. */
// NOLINTBEGIN(bugprone-signal-handler)
static void report_signal(int number)
{
    stack s;
    the_plan->mode = PLAN_IDLE;
    dprintf(STDOUT_FILENO, "FOUND %s in\n", number == SIGALRM ? "a hang" : "a crash");
    backtrace_symbols_fd(s.frames, backtrace(s.frames, MOST_FRAMES), STDOUT_FILENO);
    _exit(CONVICTED);
}
// NOLINTEND(bugprone-signal-handler)

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

typedef struct holdings {
    int descriptors, threads, children;
} holdings;

static holdings count_holdings(void)
{
    siginfo_t unused;
    return (holdings){count_entries("/proc/self/fd"), count_entries("/proc/self/task"),
                      waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0};
}

/* Allows a few seconds for what ends on its own. */
static void await_holdings(holdings was)
{
    holdings now = count_holdings();
    for (int tries = 0; memcmp(&now, &was, sizeof now) != 0; now = count_holdings()) {
        if (++tries == 2000)
            convict("a leak of %d descriptors, %d threads and %d children",
                    now.descriptors - was.descriptors, now.threads - was.threads,
                    now.children - was.children);
        usleep(2000);
    }
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void empty_the_cache(void)
{
    const char *folder = getenv("XDG_CACHE_HOME");
    if (!folder)
        convict("XDG_CACHE_HOME is not set");
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int right_results;

static void play(void (*job)(void), int mode)
{
    results = errors = 0;
    the_plan->mode = mode;
    job();
    if (errors == 0 && results != right_results)
        convict("%d results in place of %d, and no error", results, right_results);
    the_plan->mode = PLAN_IDLE;
    if (the_plan->left_the_machine)
        convict("it tried to reach another host");
}

/* Returns by how many the allocations grew. */
static long play_from_the_start(void (*job)(void), int mode, holdings usual)
{
    empty_the_cache();
    long before = live_allocations;
    the_plan->seen = the_plan->failures = 0;
    play(job, mode);
    await_holdings(usual);
    return live_allocations - before;
}

static void play_and_judge(void (*job)(void), int mode, holdings usual)
{
    enum { REPEATS = 5 };
    alarm(DEADLINE_SECONDS);
    long growth = play_from_the_start(job, mode, usual);
    the_plan->cases_missed += mode == PLAN_FAIL && the_plan->failures == 0;
    /* Libraries keep some things for good, but only a leak grows every time. */
    for (int i = 0; growth > 0 && mode == PLAN_FAIL; i++) {
        if (i == REPEATS)
            convict("a leak of %ld allocations or pages", growth);
        growth = play_from_the_start(job, mode, usual);
    }
    is_next_run = true;
    play(job, PLAN_IDLE);
    await_holdings(usual);
    is_next_run = false;
}

bool learn_results(void (*job)(void))
{
    is_learning = true;
    empty_the_cache();
    job();
    is_learning = false;
    right_results = results;
    return results > 0;
}

_Noreturn static void play_in_child(void (*job)(void), int mode, int count, void (*aim)(int number))
{
    calls_become_trainer();
    signal(SIGSEGV, report_signal);
    signal(SIGFPE, report_signal);
    signal(SIGABRT, report_signal);
    signal(SIGALRM, report_signal);
    holdings usual = count_holdings();
    while (the_plan->cases_begun < count) {
        int number = the_plan->cases_begun++;
        if (aim)
            aim(number);
        play_and_judge(job, mode, usual);
    }
    _exit(0);
}

int play_cases(void (*job)(void), int count, void (*aim)(int number))
{
    int findings = 0;
    for (the_plan->cases_begun = 0; the_plan->cases_begun < count;) {
        pid_t child = fork();
        if (child == 0)
            play_in_child(job, aim ? PLAN_FAIL : PLAN_RECORD, count, aim);
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            convict("no process could be started");
        the_plan->mode = PLAN_IDLE;
        the_plan->left_the_machine = false;
        if (status != 0 && status != CONVICTED << 8) /* the library's threads block signals */
            dprintf(STDOUT_FILENO, "FOUND a crash, with the wait status %#x\n", status);
        if (status != 0)
            print_failed_call();
        findings += status != 0;
    }
    return findings;
}
