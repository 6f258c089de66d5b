#include "storage/streams/command.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/text/text.h"

enum { PIPE_BYTES = 256 << 10 };

static bool split_pair(int made, const int pair[2], int *ours, int *theirs)
{
    if (made != 0)
        return false;
    *ours = fd_above_stdio(pair[0]);
    *theirs = fd_above_stdio(pair[1]);
    return *ours >= 0 && *theirs >= 0 && fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool connect_ends(command *ours, command *theirs)
{
    int pair[2];
    return split_pair(pipe2(pair, O_CLOEXEC), pair, &ours->output, &theirs->output) &&
           split_pair(pipe2(pair, O_CLOEXEC), pair, &ours->errors, &theirs->errors) &&
           split_pair(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), pair,
                      &ours->control, &theirs->control);
}

static void close_ends(command *c)
{
    fd_close(&c->output);
    fd_close(&c->errors);
    fd_close(&c->control);
}

/* Signals are blocked so that none of the host's handlers runs in the child. */
static pid_t fork_keeper(const command *theirs, char *const *words, const char *directory)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), keeper = fork();
    if (keeper == 0)
        command_keep(theirs, parent, words, directory);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return keeper;
}

stoker_status command_start(command *c, char *const *words, const char *directory,
                            stoker_error *err)
{
    command theirs = {.output = -1, .errors = -1, .control = -1};
    *c = theirs;
    pid_t keeper = connect_ends(c, &theirs) ? fork_keeper(&theirs, words, directory) : -1;
    close_ends(&theirs);
    if (keeper < 0) {
        close_ends(c);
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot start the command");
    }
    c->keeper = keeper;
    fcntl(c->output, F_SETPIPE_SZ, PIPE_BYTES);
    return STOKER_OK;
}

/* Reads without waiting, and closes the descriptor at its end. */
static size_t read_ready(int *fd, void *data, size_t size)
{
    ssize_t count = *fd < 0 ? 0 : read(*fd, data, size);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        fd_close(fd);
    return count > 0 ? (size_t)count : 0;
}

/* Takes what one pipe can hold at most, so that endless chatter cannot keep us here. */
static void collect_errors(command *c)
{
    char fresh[sizeof c->last_errors];
    for (size_t total = 0, count; total < PIPE_BYTES; total += count) {
        if ((count = read_ready(&c->errors, fresh, sizeof fresh)) == 0)
            return;
        size_t kept = (size_t)min_i64(c->last_errors_size, sizeof fresh - count);
        memmove(c->last_errors, c->last_errors + c->last_errors_size - kept, kept);
        for (size_t i = 0; i < count; i++)
            c->last_errors[kept + i] = (uint8_t)fresh[i] < ' ' ? ' ' : fresh[i];
        c->last_errors_size = kept + count;
    }
}

static void collect_outcome(command *c)
{
    ssize_t count = recv(c->control, &c->outcome, sizeof c->outcome, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    c->ended = true;
    if (count != sizeof c->outcome) /* the keeper was killed, and the program goes with it */
        c->outcome = (command_outcome){.signal = SIGKILL};
}

static bool has_failed(const command *c)
{
    return c->outcome.start_errno || c->outcome.signal || c->outcome.status;
}

/* A system error, since it says nothing of the data, and no stand-in should cover for it. */
static stoker_status explain_failure(command *c, stoker_error *err)
{
    if (c->outcome.start_errno)
        error_set_errno(err, STOKER_ERROR_SYSTEM, c->outcome.start_errno,
                        "the command cannot be run");
    else if (c->outcome.signal)
        stoker_fail(err, STOKER_ERROR_SYSTEM, "the command was killed by signal %d (%s)",
                    c->outcome.signal, strsignal(c->outcome.signal));
    else
        stoker_fail(err, STOKER_ERROR_SYSTEM, "the command failed with exit status %d",
                    c->outcome.status);
    collect_errors(c);
    span said = text_trimmed((span){(uint8_t *)c->last_errors, c->last_errors_size});
    if (said.size > 0)
        error_append(err, "; it said: %.*s", (int)said.size, (const char *)said.data);
    return STOKER_ERROR_SYSTEM;
}

stoker_status command_read(command *c, void *data, size_t size, int cancel_fd, size_t *got,
                           stoker_error *err)
{
    for (*got = 0;;) {
        struct pollfd fds[] = {{cancel_fd, POLLIN},
                               {c->errors, POLLIN},
                               {c->ended ? -1 : c->control, POLLIN},
                               {c->output, POLLIN}};
        /* A child of a program that failed may keep the output open; do not wait for it. */
        bool over = c->ended && (c->output < 0 || has_failed(c));
        poll_for(fds, COUNT_OF(fds), over ? 0 : SECOND);
        if (fds[0].revents)
            return FAIL(err, STOKER_ERROR_IO, "the loader is closing");
        if (fds[1].revents)
            collect_errors(c);
        if (fds[2].revents)
            collect_outcome(c);
        if ((*got = read_ready(&c->output, data, size)) > 0)
            return STOKER_OK;
        if (over)
            return has_failed(c) ? explain_failure(c, err) : STOKER_OK;
    }
}

void command_close(command *c)
{
    if (!c->keeper)
        return;
    shutdown(c->control, SHUT_RDWR);
    close_ends(c);
    while (waitpid(c->keeper, NULL, 0) < 0 && errno == EINTR)
        continue;
    c->keeper = 0;
}
