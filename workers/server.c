#include "workers/server.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/io.h"
#include "ipc/channel.h"
#include "workers/exit_queue.h"
#include "workers/launcher.h"
#include "workers/process.h"
#include "workers/worker.h"

/* Together well under a second: how late the host's death may be seen, and the grace after it. */
#define HOST_CHECK_INTERVAL (250 * MILLISECOND)
#define ORPHAN_GRACE (200 * MILLISECOND)

/* How long forking goes on for a host that has begun to close. */
#define LATE_FORKS (10 * MILLISECOND)
#define SLOW_CLEARING (25 * MILLISECOND)

typedef struct server {
    server_setup setup;
    const worker_body *body;
    channel channel;
    int child_signals;
    pid_t pids[MAX_WORKERS]; /* 0 unless unreaped, so a pid here is never someone else's */
    int alive;
    bool stopping;
    int64_t grace;
    exit_queue exits;
    int64_t fork_cost; /* the least processor time that a fork has taken */
    int most_alive;
    int64_t unwanted_since; /* when a worker to come was first seen to have been dropped; or 0 */
} server;

/* The channel's end is not enough: a fork of the host may hold it open. */
static bool host_is_gone(const server *s)
{
    return getppid() != s->setup.host_pid;
}

static void begin_stopping(server *s, int64_t grace)
{
    if (!s->stopping)
        s->grace = grace;
    s->stopping = true;
}

static void tell(server *s, worker_change change, int id, int detail)
{
    if (s->stopping)
        return;
    worker_news news = {change, id, detail};
    stoker_status status = STOKER_ERROR_MEMORY;
    if (buffer_append(&channel_compose(&s->channel, SERVER_NEWS)->body, &news, sizeof news))
        while ((status = channel_flush(&s->channel, NULL)) == STOKER_AGAIN && !host_is_gone(s))
            poll_for(&(struct pollfd){s->channel.fd, POLLOUT, 0}, 1, HOST_CHECK_INTERVAL);
    if (status != STOKER_OK)
        begin_stopping(s, ORPHAN_GRACE);
}

/* The child is tied to the server before the host's hook runs in it, since that may hang. */
static pid_t fork_tied(void)
{
    pid_t server_pid = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    signal(SIGCONT, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != server_pid) /* it died before the line above */
        _exit(1);
    return 0;
}

static _Noreturn void become_worker(server *s, int id, int channel_fd)
{
    fd_close(&s->exits.server_fd);
    fd_close(&s->channel.fd);
    fd_close(&s->child_signals);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int status = worker_main(channel_fd, s->body);
    fflush(stdout);
    if (status == 0)
        exit_queue_wait(&s->exits, id);
    process_leave(status);
}

static int64_t processor_time(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return timespec_to_ns(used);
}

static bool is_too_late_for(server *s, int channel_fd)
{
    if (poll_for(&(struct pollfd){channel_fd, POLLRDHUP}, 1, 0) == 0)
        s->unwanted_since = 0;
    else if (!s->unwanted_since)
        s->unwanted_since = clock_now();
    return s->unwanted_since && clock_now() - s->unwanted_since > LATE_FORKS;
}

static void start_worker(server *s, int id, int channel_fd)
{
    if (is_too_late_for(s, channel_fd)) {
        fd_close(&channel_fd);
        tell(s, WORKER_UNBORN, id, ECANCELED);
        return;
    }
    process_exit_if_orphaned((pid_t)s->setup.host_pid);
    int64_t before = processor_time();
    pid_t pid = process_fork(fork_tied, s->body->fork_hooks);
    if (pid == 0)
        become_worker(s, id, channel_fd);
    int reason = errno;
    signal(SIGCONT, SIG_DFL); /* from here an orphaned server gives its workers their grace */
    fd_close(&channel_fd);
    if (pid < 0) {
        tell(s, WORKER_UNBORN, id, reason);
        return;
    }
    s->pids[id] = pid;
    int64_t cost = processor_time() - before;
    s->fork_cost = s->most_alive > 0 ? min_i64(s->fork_cost, cost) : cost;
    s->most_alive = (int)max_i64(s->most_alive, ++s->alive);
    tell(s, WORKER_STARTED, id, pid);
}

static void obey(server *s, message *m)
{
    int id;
    int64_t grace;
    if (m->type == SERVER_STOP && message_read(m, &grace, sizeof grace))
        begin_stopping(s, grace);
    else if (!message_read(m, &id, sizeof id) || id < 0 || id >= MAX_WORKERS)
        begin_stopping(s, ORPHAN_GRACE);
    else if (m->type == SERVER_START && !s->pids[id])
        start_worker(s, id, message_take_fd(m, 0));
    else if (m->type == SERVER_KILL && s->pids[id])
        kill(s->pids[id], SIGKILL);
}

static void reap(server *s)
{
    struct signalfd_siginfo drained;
    while (read(s->child_signals, &drained, sizeof drained) > 0)
        continue;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (int id = 0; id < MAX_WORKERS; id++) {
            if (s->pids[id] == pid) {
                s->pids[id] = 0;
                s->alive--;
                tell(s, WORKER_ENDED, id, status);
            }
        }
    }
}

static void serve(server *s)
{
    while (!s->stopping && !host_is_gone(s)) {
        struct pollfd fds[] = {{s->channel.fd, POLLIN, 0}, {s->child_signals, POLLIN, 0}};
        poll_for(fds, COUNT_OF(fds), min_i64(s->setup.status_interval, HOST_CHECK_INTERVAL));
        reap(s);
        stoker_status status = channel_receive(&s->channel, NULL);
        if (status == STOKER_OK)
            obey(s, &s->channel.in);
        else if (status != STOKER_AGAIN)
            break;
    }
    begin_stopping(s, ORPHAN_GRACE);
}

/* An exit costs the kernel somewhat more than the fork did. A few copies of the host are waited for
 * however large it is, so that a usual close leaves no process behind. */
static bool is_slow_to_clear(const server *s)
{
    enum { FEW_WORKERS = 8 };
    int64_t copy = s->most_alive > FEW_WORKERS ? s->fork_cost * 3 / 2 : 0;
    return (s->most_alive + 1) * (copy + s->body->unmapping_time) > SLOW_CLEARING;
}

static void let_workers_exit(server *s)
{
    exit_queue_serve(&s->exits, s->pids);
    if (s->exits.finished == s->alive && is_slow_to_clear(s))
        shutdown(s->channel.fd, SHUT_WR);
}

static void signal_and_wait(server *s, int number, int64_t patience)
{
    for (int id = 0; id < MAX_WORKERS; id++)
        if (s->pids[id])
            kill(s->pids[id], number);
    int64_t deadline = clock_now() + patience;
    for (int64_t now; s->alive > 0 && (now = clock_now()) < deadline; reap(s)) {
        if (host_is_gone(s))
            deadline = min_i64(deadline, now + ORPHAN_GRACE);
        let_workers_exit(s);
        struct pollfd fds[] = {{s->child_signals, POLLIN}, {s->exits.server_fd, POLLIN}};
        poll_for(fds, COUNT_OF(fds), min_i64(deadline - now, HOST_CHECK_INTERVAL));
    }
}

void server_run(int channel_fd, const server_setup *setup, const worker_body *body)
{
    prctl(PR_SET_NAME, "stoker-server");
    /* Wakes a stopped server when the host dies. A deadly signal would not do here: it also comes
     * when just the thread that forked us ends. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    process_disown_host();
    process_reset_signals(setup->survived_signals);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_SETMASK, &children, NULL);
    server s = {.setup = *setup, .body = body, .channel = channel_from_fd(channel_fd)};
    s.child_signals = fd_above_stdio(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
    if (s.child_signals < 0 || !exit_queue_open(&s.exits))
        _exit(1);
    serve(&s);
    signal_and_wait(&s, SIGCONT, s.grace);
    signal_and_wait(&s, SIGTERM, SIGNAL_GRACE);
    signal_and_wait(&s, SIGKILL, SIGNAL_GRACE);
    let_workers_exit(&s);
    if (s.exits.finished == s.alive)
        signal_and_wait(&s, SIGKILL, CLEARING_LIMIT);
    _exit(0);
}

static stoker_status prepare_spawned(channel *c, body_maker make_body, server_setup *setup,
                                     worker_body *body, stoker_error *err)
{
    if (channel_receive_waiting(c, -1, NULL) != STOKER_OK)
        _exit(1);
    span recipe = message_span(&c->in);
    if (!span_read(&recipe, setup, sizeof *setup) || strcmp(setup->version, STOKER_VERSION) != 0)
        return FAIL(err, STOKER_ERROR_SYSTEM, "it is of another version, " STOKER_VERSION);
    if (getppid() != setup->host_pid)
        _exit(1);
    return make_body(recipe, body, err);
}

void server_run_spawned(body_maker make_body)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* safe while the spawning thread waits for SERVER_READY */
    process_close_descriptors(SPAWNED_SERVER_FD, false);
    channel c = channel_from_fd(SPAWNED_SERVER_FD);
    server_setup setup;
    worker_body body;
    stoker_error err;
    stoker_status status = prepare_spawned(&c, make_body, &setup, &body, &err);
    prctl(PR_SET_PDEATHSIG, 0);
    message *ready = channel_compose(&c, SERVER_READY);
    if (!buffer_append(&ready->body, &err, status == STOKER_OK ? 0 : sizeof err) ||
        channel_flush_waiting(&c, -1, NULL) != STOKER_OK || status != STOKER_OK)
        _exit(1);
    server_run(c.fd, &setup, &body);
}
