#include "workers/server_launcher.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/io.h"
#include "base/system/thread.h"
#include "ipc/channel.h"
#include "ipc/fork_gate.h"
#include "workers/process.h"
#include "workers/server.h"

/* On top of the grace, this keeps a close within 200 ms even if the server itself is stuck. */
#define SERVER_PATIENCE (2 * SIGNAL_GRACE + 20 * MILLISECOND)
#define REAP_PATIENCE (40 * MILLISECOND)

/* For a server that has never said a word. Even a huge host forks in a few seconds. */
#define FIRST_NEWS_PATIENCE (30 * SECOND)

enum { MAX_FAILED_KILLS = 4 };

typedef struct server_launcher {
    launcher base;
    channel channel;
    pid_t pid;
    bool reaped; /* by us or by the host; from then on the pid may be anyone's */
    bool status_known;
    int wait_status;
    bool has_spoken;
    int64_t first_silence;
    int failed_kills; /* in a row */
    stoker_error kill_error;
    int64_t exit_deadline; /* while closing */
} server_launcher;

static bool is_running(server_launcher *s)
{
    if (!s->reaped) {
        pid_t found = waitpid(s->pid, &s->wait_status, WNOHANG);
        s->status_known = found == s->pid;
        s->reaped = found != 0;
    }
    return !s->reaped;
}

static void send_signal(server_launcher *s, int number)
{
    if (is_running(s))
        kill(s->pid, number);
}

/* A process closes its descriptors a moment before it can be reaped. */
static void wait_for_exit(server_launcher *s, int64_t patience)
{
    int64_t deadline = clock_now() + patience;
    while (is_running(s) && clock_now() < deadline)
        if (poll_for(&(struct pollfd){s->channel.fd, POLLRDHUP, 0}, 1, 5 * MILLISECOND) > 0)
            poll_for(NULL, 0, 50 * MICROSECOND);
}

static stoker_status fail_server_gone(server_launcher *s, stoker_error *err)
{
    wait_for_exit(s, REAP_PATIENCE);
    return FAIL(err, STOKER_ERROR_WORKER, "the fork server (pid %d) %s", s->pid,
                s->status_known ? process_describe_end(s->wait_status).text
                                : "died, and the host program reaped it or ignores SIGCHLD");
}

/* Requests are one packet, so each goes wholly or not at all. */
static stoker_status request(server_launcher *s, uint32_t type, span body, int fd,
                             stoker_error *err)
{
    message *m = channel_compose(&s->channel, type);
    if (!buffer_append(&m->body, body.data, body.size) || (fd >= 0 && message_add_fd(m, fd) < 0))
        return FAIL_MEMORY(err);
    stoker_status status = channel_flush(&s->channel, err);
    return status == STOKER_END ? STOKER_AGAIN : status; /* next_news will tell why */
}

static stoker_status start_worker(launcher *l, int id, int channel_fd, stoker_error *err)
{
    return request((server_launcher *)l, SERVER_START, (span){(uint8_t *)&id, sizeof id},
                   channel_fd, err);
}

static void kill_worker(launcher *l, int id)
{
    server_launcher *s = (server_launcher *)l;
    bool failed =
        request(s, SERVER_KILL, (span){(uint8_t *)&id, sizeof id}, -1, &s->kill_error) < 0;
    s->failed_kills = failed ? s->failed_kills + 1 : 0;
}

static stoker_status next_news(launcher *l, worker_news *news, stoker_error *err)
{
    server_launcher *s = (server_launcher *)l;
    stoker_status status = channel_receive(&s->channel, err);
    if (status == STOKER_END)
        return fail_server_gone(s, err);
    s->has_spoken = s->has_spoken || status == STOKER_OK;
    if (status == STOKER_OK && !message_read(&s->channel.in, news, sizeof *news))
        return FAIL(err, STOKER_ERROR_SYSTEM, "the fork server sent a message that cannot be read");
    return status;
}

static stoker_status check_server(launcher *l, int64_t awaited, stoker_error *err)
{
    server_launcher *s = (server_launcher *)l;
    if (!is_running(s))
        return fail_server_gone(s, err);
    if (s->failed_kills >= MAX_FAILED_KILLS)
        return FAIL(err, STOKER_ERROR_WORKER, "the fork server cannot be reached: %s",
                    s->kill_error.message);
    if (!s->has_spoken && (s->first_silence += awaited) > FIRST_NEWS_PATIENCE)
        return FAIL(err, STOKER_ERROR_WORKER,
                    "the fork server (pid %d) has not answered in %s. Another thread may have held "
                    "a lock at the fork; open the loader earlier, or use `start: spawn`",
                    s->pid, format_duration(FIRST_NEWS_PATIENCE).text);
    if (awaited > 0) /* if it alone was stopped; Ctrl-Z stops this thread too */
        send_signal(s, SIGCONT);
    return STOKER_OK;
}

/* On a busy machine, even a killed process takes a while to end. */
static void reap_late(void *user)
{
    wait_for_exit(user, CLEARING_LIMIT);
    free(user);
}

static void finish_closing(void *user)
{
    server_launcher *s = user;
    wait_for_exit(s, s->exit_deadline - clock_now());
    send_signal(s, SIGKILL); /* its workers die with it */
    wait_for_exit(s, REAP_PATIENCE);
    if (is_running(s))
        thread_free_later(reap_late, s);
    else
        free(s);
}

/* Returns false once the server is gone or overdue, and true if it says that we need not wait. */
static bool wait_for_leave(server_launcher *s)
{
    struct pollfd end = {s->channel.fd, POLLRDHUP, 0};
    while (is_running(s) && clock_now() < s->exit_deadline) {
        if (poll_for(&end, 1, 5 * MILLISECOND) > 0 && !(end.revents & POLLHUP))
            return true;
        if (end.revents)
            wait_for_exit(s, s->exit_deadline - clock_now());
    }
    return false;
}

static void close_server(launcher *l, int64_t grace)
{
    server_launcher *s = (server_launcher *)l;
    s->exit_deadline = clock_now() + grace + SERVER_PATIENCE;
    if (request(s, SERVER_STOP, (span){(uint8_t *)&grace, sizeof grace}, -1, NULL) != STOKER_OK)
        shutdown(s->channel.fd, SHUT_WR);
    send_signal(s, SIGCONT);
    bool may_go = wait_for_leave(s);
    channel_close(&s->channel);
    if (may_go) {
        s->exit_deadline += CLEARING_LIMIT;
        thread_free_later(finish_closing, s);
    } else {
        finish_closing(s);
    }
}

static stoker_status launcher_new(server_launcher **out, int *server_fd, stoker_error *err)
{
    server_launcher *s = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    stoker_status status = channel_open_pair(&s->channel, server_fd, err);
    if (status != STOKER_OK) {
        free(s);
        return status;
    }
    s->base =
        (launcher){s->channel.fd, start_worker, kill_worker, next_news, check_server, close_server};
    s->reaped = true; /* there is no process yet */
    *out = s;
    return STOKER_OK;
}

static server_setup setup_for_this_host(int64_t status_interval)
{
    return (server_setup){STOKER_VERSION, getpid(), process_survived_signals(), status_interval};
}

static stoker_status finish_launch(server_launcher *s, stoker_status status, launcher **out)
{
    if (status == STOKER_OK)
        *out = &s->base;
    else
        close_server(&s->base, 0);
    return status;
}

static pid_t fork_server(void)
{
    pid_t host = getpid(), pid = fork_through_gate();
    if (pid == 0)
        process_exit_if_orphaned(host);
    return pid;
}

stoker_status server_launcher_fork(launcher **out, const worker_body *body, bool keep_descriptors,
                                   int64_t status_interval, stoker_error *err)
{
    server_launcher *s;
    int server_fd;
    TRY(launcher_new(&s, &server_fd, err));
    server_setup setup = setup_for_this_host(status_interval);
    /* No handler of the host's may run in the child before they are reset. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    s->pid = process_fork(fork_server, body->fork_hooks);
    if (s->pid == 0) {
        fd_close(&s->channel.fd);
        process_close_descriptors(server_fd, keep_descriptors);
        server_run(server_fd, &setup, body);
    }
    s->reaped = s->pid < 0;
    stoker_status status = STOKER_OK;
    if (s->pid < 0)
        status = FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot fork (`start: spawn` needs no fork)");
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    fd_close(&server_fd);
    return finish_launch(s, status, out);
}

static int spawn_blocked(pid_t *pid, const char *program, int server_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn_file_actions_adddup2(&actions, server_fd, SPAWNED_SERVER_FD);
    if (!failure)
        failure = posix_spawn(pid, program, &actions, &attributes,
                              (char *[]){(char *)program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static stoker_status set_up_spawned(server_launcher *s, span recipe, int64_t status_interval,
                                    stoker_error *err)
{
    server_setup setup = setup_for_this_host(status_interval);
    message *m = channel_compose(&s->channel, SERVER_SETUP);
    if (!buffer_append(&m->body, &setup, sizeof setup) ||
        !buffer_append(&m->body, recipe.data, recipe.size))
        return FAIL_MEMORY(err);
    stoker_status status = channel_flush_waiting(&s->channel, -1, err);
    if (status == STOKER_OK)
        status = channel_receive_waiting(&s->channel, -1, err);
    if (status == STOKER_END)
        return fail_server_gone(s, err);
    stoker_error refusal;
    if (status == STOKER_OK && message_read(&s->channel.in, &refusal, sizeof refusal)) {
        error_prefix(&refusal, "the spawned fork server");
        return error_copy(err, &refusal);
    }
    return status;
}

stoker_status server_launcher_spawn(launcher **out, const char *program, span recipe,
                                    int64_t status_interval, stoker_error *err)
{
    server_launcher *s;
    int server_fd;
    TRY(launcher_new(&s, &server_fd, err));
    errno = spawn_blocked(&s->pid, program, server_fd);
    s->reaped = errno != 0;
    fd_close(&server_fd);
    stoker_status status = s->reaped
                               ? FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot start %s", program)
                               : set_up_spawned(s, recipe, status_interval, err);
    return finish_launch(s, status, out);
}
