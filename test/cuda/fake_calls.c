/* What every call of the double goes through: counts, faults, the common rules, and the verdict. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "test/cuda/fake.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
fake_machine machine = {.devices = 1, .copy_time = MILLISECOND};
int live[REGISTRATION + 1];

static struct {
    const char *function;
    int64_t calls;
} counts[] = {
#define ENTRY(name, ...) {#name, 0},
    TRAINER_FUNCTIONS(ENTRY)
#undef ENTRY
};

static fake_fault fault;
static int64_t struck;
static int misuses, expected_misuses;
static int calls_under_way;
static bool gone;

static _Thread_local struct {
    const char *function;
    CUresult injected;
    bool locked;
} call;

void *allocate_zeroed(size_t size)
{
    void *data = calloc(1, size);
    if (!data)
        abort();
    return data;
}

CUresult misuse(CUresult result, const char *what)
{
    if (expected_misuses > 0) {
        expected_misuses--;
    } else {
        misuses++;
        fprintf(stderr, "the CUDA double: %s: %s\n", call.function, what);
    }
    return result;
}

void crash(const char *what)
{
    fprintf(stderr, "the CUDA double: %s: %s\n", call.function, what);
    abort();
}

/* It takes its time if anyone still holds a context, so that a thread of theirs is sure to show. */
void shut_down(void)
{
    if (is_forked())
        return;
    pthread_mutex_lock(&lock);
    gone = true;
    call.function = "exit";
    if (calls_under_way > 0)
        crash("a call is still under way as the driver goes");
    bool in_use = live[CONTEXT] > 0;
    pthread_mutex_unlock(&lock);
    if (in_use)
        poll_for(NULL, 0, 100 * MILLISECOND);
}

static bool is_named(const char *wanted, const char *function)
{
    return !wanted || strcmp(wanted, function) == 0;
}

static CUresult strike(const char *function)
{
    if ((!fault.error && !fault.hook) || !is_named(fault.function, function) || fault.skip-- > 0)
        return CUDA_SUCCESS;
    fake_fault striking = fault;
    struck++;
    if (!fault.lasting)
        fault = (fake_fault){0};
    if (striking.hook) {
        pthread_mutex_unlock(&lock);
        striking.hook();
        pthread_mutex_lock(&lock);
    }
    return striking.error;
}

CUresult begin_call(const char *function, unsigned rules)
{
    /* The lock may have been held at the fork, and the streams' thread is gone. */
    if (is_forked()) {
        call.injected = CUDA_SUCCESS;
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counts[i].calls += is_named(counts[i].function, function);
    call.function = function;
    if (gone)
        crash("called during exit, after the driver has gone");
    calls_under_way++;
    CUresult injected = strike(function);
    call.injected = injected;
    call.locked = true;
    if (injected && !(rules & EFFECTIVE))
        return injected;
    if (!(rules & BEFORE_INIT) && !is_initialised())
        return misuse(CUDA_ERROR_NOT_INITIALIZED, "called before cuInit");
    if (rules & IN_CONTEXT && !current_context())
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    if (rules & IN_CONTEXT && current_context()->references == 0)
        return misuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context was released");
    if (rules & UNSAFE && !unsafe_call_allowed())
        return misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "an unsafe call broke a capture");
    return CUDA_SUCCESS;
}

CUresult finish(CUresult result)
{
    if (call.locked) {
        calls_under_way--;
        pthread_mutex_unlock(&lock);
    }
    call.locked = false;
    return call.injected ? call.injected : result;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    BEGIN(BEFORE_INIT);
    *name = error == CUDA_SUCCESS ? "CUDA_SUCCESS" : NULL;
#define NAME(number, known, meaning)                                                               \
    if (error == (number))                                                                         \
        *name = "CUDA_ERROR_" #known;
    CUDA_ERRORS(NAME)
#undef NAME
    return finish(*name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

static fake_machine get_machine(void)
{
    pthread_mutex_lock(&lock);
    fake_machine copy = machine;
    pthread_mutex_unlock(&lock);
    return copy;
}

static void set_machine(fake_machine changed)
{
    pthread_mutex_lock(&lock);
    machine = changed;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
}

static void set_fault(fake_fault next)
{
    pthread_mutex_lock(&lock);
    fault = next;
    struck = 0;
    pthread_mutex_unlock(&lock);
}

static int64_t faults_struck(void)
{
    pthread_mutex_lock(&lock);
    int64_t count = struck;
    pthread_mutex_unlock(&lock);
    return count;
}

static int64_t calls(const char *function)
{
    int64_t total = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        total += is_named(function, counts[i].function) ? counts[i].calls : 0;
    pthread_mutex_unlock(&lock);
    return total;
}

static void expect_misuse(void)
{
    pthread_mutex_lock(&lock);
    expected_misuses++;
    pthread_mutex_unlock(&lock);
}

static const char *leaks(void)
{
    static const char *const names[] = {
        "context references", "streams",         "events",       "modules",
        "device buffers",     "staging buffers", "registrations"};
    static char text[256];
    int length = 0;
    text[0] = '\0';
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(live); i++)
        if (live[i])
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%s: %d",
                               length ? ", " : "", names[i], live[i]);
    pthread_mutex_unlock(&lock);
    return text;
}

__attribute__((visibility("default"))) const fake_control fake_cuda_control = {
    get_machine, set_machine, set_fault, faults_struck, calls, hold,
    read_later,  let_go,      peek,      expect_misuse, leaks};

/* A program that ends with a loader open leaks by right, so leaks fail it only on request. */
__attribute__((destructor)) static void give_verdict(void)
{
    if (is_forked())
        return;
    bool leaked = getenv("FAKE_CUDA_FAIL_LEAKS") && *leaks();
    if (leaked)
        fprintf(stderr, "the CUDA double: leaked %s\n", leaks());
    pthread_mutex_lock(&lock);
    if (expected_misuses)
        fprintf(stderr, "the CUDA double: an expected misuse went unnoticed\n");
    if (leaked || misuses || expected_misuses)
        _exit(EXIT_FAILURE);
    pthread_mutex_unlock(&lock);
}
