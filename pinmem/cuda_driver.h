/* Loading the CUDA driver, and calling it. */
#ifndef STOKER_PINMEM_CUDA_DRIVER_H
#define STOKER_PINMEM_CUDA_DRIVER_H

#include "abi/cuda_api.h"
#include "pinmem/exit_gate.h"
#include "stoker.h"

/* The errors that a loader may meet: number, name after CUDA_ERROR_, and what it means for the
 * user. They are our own because the toolkit's stub library cannot even name its error. */
#define CUDA_ERRORS(X)                                                                             \
    X(1, INVALID_VALUE, "an argument was refused")                                                 \
    X(2, OUT_OF_MEMORY, "out of memory; a lower `prefetch` needs less")                            \
    X(3, NOT_INITIALIZED, "CUDA cannot be used in a process that was forked after it started")     \
    X(4, DEINITIALIZED, "the process is exiting, and the driver is shutting down")                 \
    X(34, STUB_LIBRARY, "libcuda.so.1 is the toolkit's stub, not a driver")                        \
    X(46, DEVICE_UNAVAILABLE, "the GPU is reserved for another process")                           \
    X(100, NO_DEVICE, "no GPU is visible; see CUDA_VISIBLE_DEVICES")                               \
    X(101, INVALID_DEVICE, "there is no such GPU")                                                 \
    X(201, INVALID_CONTEXT, "the context is not usable")                                           \
    X(214, ECC_UNCORRECTABLE, "the GPU's memory is faulty")                                        \
    X(218, INVALID_PTX, "the driver cannot translate the kernel")                                  \
    X(221, JIT_COMPILER_NOT_FOUND, "the driver's libnvidia-ptxjitcompiler is missing")             \
    X(223, JIT_COMPILATION_DISABLED, "CUDA_DISABLE_PTX_JIT is set")                                \
    X(304, OPERATING_SYSTEM, "a system call failed inside the driver")                             \
    X(400, INVALID_HANDLE, "a stream is not of its GPU's primary context")                         \
    X(700, ILLEGAL_ADDRESS, "a kernel used a bad address, and this process has lost the GPU")      \
    X(709, CONTEXT_IS_DESTROYED, "the GPU was reset while the loader was open")                    \
    X(710, ASSERT, "a kernel's assertion failed, and this process has lost the GPU")               \
    X(712, HOST_MEMORY_ALREADY_REGISTERED, "the memory is pinned already")                         \
    X(719, LAUNCH_FAILED, "a kernel crashed, and this process has lost the GPU")                   \
    X(800, NOT_PERMITTED, "this system does not permit it")                                        \
    X(801, NOT_SUPPORTED, "this system does not support it")                                       \
    X(802, SYSTEM_NOT_READY, "a service that the driver needs is not running")                     \
    X(803, SYSTEM_DRIVER_MISMATCH, "libcuda.so.1 does not match the kernel's driver")              \
    X(900, STREAM_CAPTURE_UNSUPPORTED, "not allowed while a graph is being captured")              \
    X(906, STREAM_CAPTURE_IMPLICIT, "the default stream is unusable during this graph capture")    \
    X(999, UNKNOWN, "the driver gives no cause")

typedef struct cuda_driver {
    CUDA_FUNCTIONS(CUDA_MEMBER)
} cuda_driver;

/* Finds every function in libcuda.so.1, which then stays loaded for good. Calls none of them. */
stoker_status cuda_driver_load(cuda_driver *driver, stoker_error *err);

/* STOKER_OK for CUDA_OK, and otherwise an error that names `function` and the cause. */
stoker_status cuda_check(cuda_result result, const char *function, stoker_error *err);

static inline cuda_result cuda_leave_gate(cuda_result result)
{
    exit_gate_leave();
    return result;
}

static inline stoker_status cuda_refuse_at_exit(const char *function, stoker_error *err)
{
    cuda_check(CUDA_DEINITIALIZED, function, err);
    return STOKER_ERROR_DEVICE;
}

/* Every call goes through one of these two, so that none is made while the process exits. */
#define CUDA_GATED(call) (exit_gate_enter() ? cuda_leave_gate(call) : CUDA_DEINITIALIZED)
#define CUDA_CALL(driver, err, function, ...)                                                      \
    (exit_gate_enter()                                                                             \
         ? cuda_check(cuda_leave_gate((driver)->function(__VA_ARGS__)), #function, err)            \
         : cuda_refuse_at_exit(#function, err))

#endif
