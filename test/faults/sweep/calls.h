/* The calls that can fail, in all processes of a job. */
#ifndef STOKER_TEST_SWEEP_CALLS_H
#define STOKER_TEST_SWEEP_CALLS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_FRAMES = 40, MOST_CALLS = 1 << 20 };

typedef struct call {
    const char *name;
    const void *caller;
    int error;      /* the errno that it would fail with */
    int actor;      /* which generation of process made it, and whether on its main thread */
    uint64_t place; /* a hash of the call stack */
} call;

typedef struct stack {
    void *frames[MOST_FRAMES];
    int depth;
} stack;

/* In memory that all processes share. */
typedef struct plan {
    enum { PLAN_IDLE, PLAN_RECORD, PLAN_FAIL } mode;

    /* Threads make a plain count vary, so the victim is the nth call of one caller and actor. */
    call victim;
    int nth;
    bool lasting;
    atomic_int seen, failures;
    stack failed_at;
    atomic_bool left_the_machine; /* a connection to any address but the loopback was refused */

    int cases_begun, cases_missed;
    atomic_int recorded;
    call calls[MOST_CALLS];
} plan;

extern plan *the_plan;
extern atomic_long live_allocations; /* of this process, with each mapped page as one */

/* Maps the plan, and chooses among the files that are loaded now. */
void calls_set_up(const char *callers);
void calls_become_trainer(void);

/* Sets errno if it returns true. */
bool call_fails(const char *name, int error, const void *caller);

static inline bool same_caller(const call *a, const call *b)
{
    return a->caller == b->caller && a->actor == b->actor;
}

#endif
