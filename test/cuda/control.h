/* What a test can do to the double of libcuda.so.1, beyond the driver's own API.
 *
 * The double is stricter than a real driver, so that luck cannot pass a test: every copy is slow
 * and reads its source only when its turn comes, freeing waits for nothing, and touching device
 * memory from the host is a crash. A misuse gets the driver's error, is printed, and makes the
 * process exit with a failure. What a driver need not survive is a crash: a destroyed stream, and a
 * call after the exit handler that cuInit installs.
 *
 * It shows how stoker calls a driver, and nothing about any hardware.
 */
#ifndef STOKER_TEST_CUDA_CONTROL_H
#define STOKER_TEST_CUDA_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct fake_machine {
    int devices;
    int devices_per_node;     /* or 0 if the driver knows of no nodes */
    int64_t copy_time;        /* in nanoseconds */
    bool copies_held;         /* no copy to the device ends while this is set */
    bool registration_broken; /* copies from registered memory succeed, and deliver zeros */
    bool staging_refused;
    bool kernel_broken; /* the finishing kernel succeeds, and is slightly wrong */
} fake_machine;

/* Strikes one call, or all from that one on. Calls that undo something, or wait, have their effect
 * even as they fail, as they would on a lost context. */
typedef struct fake_fault {
    const char *function; /* counts calls of this one only; NULL counts all */
    int64_t skip;         /* so many pass first */
    bool lasting;
    unsigned error;     /* or 0, to carry on after the hook */
    void (*hook)(void); /* optional: runs in the call, which it may stall, with no lock held */
} fake_fault;

typedef struct fake_control {
    fake_machine (*machine)(void);
    void (*set_machine)(fake_machine machine);

    void (*set_fault)(fake_fault fault);    /* a zeroed one is none */
    int64_t (*faults_struck)(void);         /* since set_fault */
    int64_t (*calls)(const char *function); /* so far; NULL counts all */

    /* Each stands for a kernel on a stream of the current context, and meets no fault. The first
     * runs until let_go. The second copies device or host memory into `to`. */
    void (*hold)(void *stream);
    void (*read_later)(void *stream, void *to, const void *from, size_t size);
    void (*let_go)(void);
    /* Copies device or host memory as it is now, whatever is queued. */
    void (*peek)(void *to, const void *from, size_t size);

    /* Makes the next misuse the expected thing. */
    void (*expect_misuse)(void);
    /* What was made and not undone, or "". Valid until the next call. */
    const char *(*leaks)(void);
} fake_control;

#endif
