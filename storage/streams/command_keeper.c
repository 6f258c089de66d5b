/* All of this runs after a fork from a process that may have threads, so it only makes system
 * calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/streams/command.h"

#define PARENT_CHECK (250 * MILLISECOND)
#define REAP_LIMIT SECOND

enum { CONTROL = STDERR_FILENO + 1 };

static void report(command_outcome outcome)
{
    /* The reader takes the end for a failure, and would wait for ever for a lost report. */
    if (send(CONTROL, &outcome, sizeof outcome, MSG_NOSIGNAL) < 0)
        shutdown(CONTROL, SHUT_WR);
}

static _Noreturn void fail_to_start(void)
{
    report((command_outcome){.start_errno = errno});
    _exit(127);
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur && fd < (rlim_t)MIB; fd++)
        close((int)fd);
}

static void arrange_descriptors(const command *ends)
{
    dup2(ends->output, STDOUT_FILENO);
    dup2(ends->errors, STDERR_FILENO);
    dup2(ends->control, CONTROL);
    fcntl(CONTROL, F_SETFD, FD_CLOEXEC);
    close_from(CONTROL + 1);
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
        fail_to_start();
}

static _Noreturn void become_program(pid_t keeper, char *const *words, const char *directory)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper)
        _exit(1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!directory || chdir(directory) == 0)
        execvp(words[0], words);
    fail_to_start();
}

/* Leaves the program unreaped, so that no other process can get its id before the kill. */
static bool report_if_ended(pid_t program)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)program, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
        return false;
    report(info.si_code == CLD_EXITED ? (command_outcome){.status = info.si_status}
                                      : (command_outcome){.signal = info.si_status});
    return true;
}

static void wait_for_news(struct pollfd *child_signals, size_t count, int64_t timeout)
{
    struct signalfd_siginfo unused;
    if (poll_for(child_signals, count, timeout) > 0 && child_signals->revents)
        (void)!read(child_signals->fd, &unused, sizeof unused);
}

static _Noreturn void watch(pid_t program, pid_t parent)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct pollfd fds[] = {{signalfd(-1, &child, 0), POLLIN}, {CONTROL, POLLIN}};
    /* The parent's other children may hold its end of the socket open after its death. */
    for (bool ended = false; !fds[1].revents && getppid() == parent;) {
        ended = ended || report_if_ended(program);
        wait_for_news(fds, COUNT_OF(fds), PARENT_CHECK);
    }
    kill(-program, SIGKILL);
    kill(program, SIGKILL);
    int64_t deadline = clock_now() + REAP_LIMIT;
    while (waitpid(program, NULL, WNOHANG) == 0 && clock_now() < deadline)
        wait_for_news(fds, 1, PARENT_CHECK);
    _exit(0);
}

void command_keep(const command *child_ends, pid_t parent, char *const *words,
                  const char *directory)
{
    prctl(PR_SET_NAME, "stoker-pipe");
    /* Away from the terminal: Ctrl-C is the trainer's to handle, and a prompt for a password fails
     * instead of stopping the program for ever. */
    setsid();
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    arrange_descriptors(child_ends);
    pid_t keeper = getpid(), program = fork();
    if (program < 0)
        fail_to_start();
    if (program == 0)
        become_program(keeper, words, directory);
    setpgid(program, program);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    watch(program, parent);
}
