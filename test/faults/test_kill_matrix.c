/* {worker, fork server, trainer} x {KILL, TERM, SEGV, STOP} x each point of the protocol
 * x {map, stream} x {pinned or not}. The trainer is a child of the test, which adopts its orphans.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "test/faults/intercept.h"
#include "test/support/fake_cuda.h"
#include "test/support/toy.h"

typedef enum point {
    WORKER_FORKED,
    HELLO_RECEIVED,
    IN_INIT_HOOK,
    TICKET_SENT,
    TICKET_RECEIVED,
    IN_SAMPLE,
    SLOT_GROWING,
    BEFORE_RESULT,
    RESULT_SENT,
    RESULT_RECEIVED,
    BATCH_IN_HAND,
    IN_EXIT_HOOK,
    POINTS
} point;

enum { BATCHES = 14, SIGNALS = 4, DATASETS = 2, PINNINGS = 2 };
static const int signals[SIGNALS] = {SIGKILL, SIGTERM, SIGSEGV, SIGSTOP};

static struct {
    atomic_int pids[ROLES];
    atomic_bool struck, sampled;
    atomic_int batches; /* that the trainer got, all of them right */
    atomic_llong restarts;
    stoker_error error;
} * shared;

static role victim;
static int weapon;
static point chosen_point;
static int short_grace_ms; /* for a close that has to wait it out */
static uint64_t digests[BATCHES];

static void reach(point p, role r)
{
    if (p != chosen_point || atomic_exchange(&shared->struck, true))
        return;
    if (r == ROLE_WORKER)
        await(shared->pids[ROLE_SERVER]); /* the trainer may not have noted it yet */
    kill(r == victim ? getpid() : shared->pids[victim], weapon);
}

static bool on_call(call c, role r)
{
    if (r == ROLE_WORKER && c == CALL_MEMFD_CREATE)
        reach(SLOT_GROWING, r);
    if (r == ROLE_WORKER && c == CALL_SENDMSG)
        reach(BEFORE_RESULT, r);
    return false;
}

static void after(call c, role r, pid_t child, bool carried_fds)
{
    static int received;
    (void)carried_fds;
    if (c == CALL_FORK)
        shared->pids[r + 1] = child;
    if (r == ROLE_SERVER && c == CALL_FORK)
        reach(WORKER_FORKED, r);
    if (r == ROLE_WORKER && c == CALL_RECVMSG)
        reach(received++ == 0 ? HELLO_RECEIVED : TICKET_RECEIVED, r);
    if (r == ROLE_WORKER && c == CALL_SENDMSG)
        reach(RESULT_SENT, r);
    if (r == ROLE_TRAINER && shared->sampled)
        reach(c == CALL_SENDMSG ? TICKET_SENT : RESULT_RECEIVED, r);
}

static stoker_status in_init(void *user, const stoker_worker_info *info, stoker_error *error)
{
    (void)user, (void)info, (void)error;
    reach(IN_INIT_HOOK, ROLE_WORKER);
    return STOKER_OK;
}

static void in_exit(void *user, const stoker_worker_info *info)
{
    (void)user, (void)info;
    reach(IN_EXIT_HOOK, ROLE_WORKER);
}

static stoker_status in_sample(int64_t number, stoker_error *error)
{
    (void)error;
    shared->sampled = true;
    if (number == 9)
        reach(IN_SAMPLE, ROLE_WORKER);
    return STOKER_OK;
}

/* Goes on until the victim's end has shown, so that no case passes by being over too soon. */
static bool has_seen_enough(stoker_loader *loader)
{
    shared->restarts = stoker_get_stats(loader)->restarts;
    if (shared->batches < BATCHES)
        return false;
    if (chosen_point == IN_EXIT_HOOK || (victim != ROLE_WORKER && weapon == SIGSTOP))
        return true;
    sleep_ms(1);
    return victim == ROLE_WORKER && shared->restarts > 0;
}

static void train(toy *t, bool pinned)
{
    signal(SIGSEGV, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (pinned)
        use_fake_cuda();
    shared->pids[ROLE_TRAINER] = getpid();
    t->trap = in_sample;
    t->hooks = (stoker_hooks){.worker_init = in_init, .worker_exit = in_exit};
    before_call = on_call;
    after_call = after;
    /* Only a stopped worker needs a timeout, and a busy machine could trip it in other cases. */
    stoker_loader *loader =
        open_toy(t, text("workers=2 batch_size=4 status_interval=10ms shutdown_grace=%dms pin=%s "
                         "sample_timeout=%s",
                         weapon == SIGSTOP && victim != ROLE_TRAINER ? short_grace_ms : 10000,
                         pinned ? "register" : "off",
                         weapon == SIGSTOP && victim == ROLE_WORKER ? "300ms" : "off"));
    while (!has_seen_enough(loader)) {
        stoker_batch *batch;
        if (shared->batches % BATCHES == 0)
            assert_ok(stoker_seek(loader, 0, 0, &err));
        stoker_status status = stoker_next(loader, &batch, &shared->error);
        if (status < 0)
            break;
        if (status == STOKER_END)
            continue;
        if (shared->batches == 2)
            reach(BATCH_IN_HAND, ROLE_TRAINER);
        require(batch_digest(batch) == digests[shared->batches++ % BATCHES]);
        stoker_batch_release(batch);
    }
    stoker_close(loader);
}

/* Returns the trainer's wait status, once every process is gone. */
static int see_out(pid_t trainer)
{
    int status;
    while (waitpid(trainer, &status, WUNTRACED) == trainer && WIFSTOPPED(status)) {
        sleep_ms(30);
        kill(trainer, SIGCONT);
    }
    await(waitpid(-1, NULL, WNOHANG) < 0);
    return status;
}

static int run_trainer(toy *t, bool pinned)
{
    shared = shared_memory(sizeof *shared);
    pid_t trainer = fork();
    if (trainer == 0) {
        train(t, pinned);
        exit(0);
    }
    return see_out(trainer);
}

/* It shares no factor with the matrix's sides, so a part still meets every value of each. */
static int stride(void)
{
    return wants_fewer_cases() ? 5 : 1;
}

START_TEST(the_right_bytes_or_a_clear_error_and_no_process_left)
{
    int rest = _i * stride();
    chosen_point = rest % POINTS;
    weapon = signals[(rest /= POINTS) % SIGNALS];
    victim = (rest /= SIGNALS) % ROLES;
    toy t = {40, .text_scale = 20000, .lanes = 2 * ((rest /= ROLES) % DATASETS), .tells = true};
    bool pinned = rest / DATASETS;
    stoker_loader *reference = open_toy(&t, "workers=0 batch_size=4");
    for (int i = 0; i < BATCHES; i++) {
        stoker_batch *batch = next_batch(reference);
        digests[i] = batch_digest(batch);
        stoker_batch_release(batch);
    }
    stoker_close(reference);

    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    short_grace_ms = 200;
    int status = run_trainer(&t, pinned);
    if (chosen_point == IN_EXIT_HOOK && !shared->struck && status == 0) {
        short_grace_ms = 10000; /* a busy machine has kept the workers from their hook */
        status = run_trainer(&t, pinned);
    }
    ck_assert(shared->struck);
    if (victim == ROLE_TRAINER && weapon != SIGSTOP) {
        ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == weapon);
        return;
    }
    ck_assert_int_eq(status, 0);
    if (victim == ROLE_SERVER && weapon != SIGSTOP && chosen_point != IN_EXIT_HOOK) {
        ck_assert_int_eq(shared->error.status, STOKER_ERROR_WORKER);
        ck_assert_msg(strstr(shared->error.message, "the fork server") &&
                          strstr(shared->error.message, sigabbrev_np(weapon)),
                      "%s", shared->error.message);
    } else {
        ck_assert_msg(shared->error.status == STOKER_OK, "%s", shared->error.message);
        ck_assert_int_ge(shared->batches, BATCHES);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_right_bytes_or_a_clear_error_and_no_process_left, 0,
                        POINTS * SIGNALS * ROLES * DATASETS * PINNINGS / stride());
}
