/* The part of the CUDA driver API that we use, declared here so that building needs no toolkit.
 * test/pinmem/test_cuda_driver.c holds it against cuda.h. */
#ifndef STOKER_ABI_CUDA_API_H
#define STOKER_ABI_CUDA_API_H

#include <stddef.h>

/* The driver's enums have no negative values, which makes them unsigned. */
typedef unsigned cuda_result;
typedef unsigned long long cuda_address;
typedef struct CUctx_st *cuda_context;
typedef struct CUstream_st *cuda_stream;
typedef struct CUevent_st *cuda_event;
typedef struct CUmod_st *cuda_module;
typedef struct CUfunc_st *cuda_kernel;

enum {
    CUDA_OK = 0,
    CUDA_DEINITIALIZED = 4,
    CUDA_NOT_READY = 600,
    CUDA_CAPTURE_IMPLICIT = 906,

    CUDA_PORTABLE = 1, /* for both registering and allocating host memory */
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_EVENT_BLOCKING = 1, /* a thread that waits for it sleeps, and does not spin */
    CUDA_EVENT_NO_TIMING = 2,
    CUDA_CAPTURE_NONE = 0,
    CUDA_CAPTURE_RELAXED = 2,
    CUDA_ATTRIBUTE_HOST_NUMA_ID = 134
};

#define CUDA_LEGACY_STREAM ((cuda_stream)1)
#define CUDA_PER_THREAD_STREAM ((cuda_stream)2)

/* The names are exact. Without its _v2, a function here has 32-bit sizes or other old semantics;
 * with one, cuCtxSynchronize and cuCtxGetDevice take another argument. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, unsigned)                                                                            \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetAttribute, int *, unsigned, int)                                                  \
    X(cuDeviceGetPCIBusId, char *, int, int)                                                       \
    X(cuDevicePrimaryCtxRetain, cuda_context *, int)                                               \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuDevicePrimaryCtxGetState, int, unsigned *, int *)                                          \
    X(cuCtxGetCurrent, cuda_context *)                                                             \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuCtxPushCurrent_v2, cuda_context)                                                           \
    X(cuCtxPopCurrent_v2, cuda_context *)                                                          \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuThreadExchangeStreamCaptureMode, unsigned *)                                               \
    X(cuMemHostRegister_v2, void *, size_t, unsigned)                                              \
    X(cuMemHostUnregister, void *)                                                                 \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemAlloc_v2, cuda_address *, size_t)                                                       \
    X(cuMemFree_v2, cuda_address)                                                                  \
    X(cuMemcpyHtoDAsync_v2, cuda_address, const void *, size_t, cuda_stream)                       \
    X(cuMemcpyDtoHAsync_v2, void *, cuda_address, size_t, cuda_stream)                             \
    X(cuStreamCreate, cuda_stream *, unsigned)                                                     \
    X(cuStreamDestroy_v2, cuda_stream)                                                             \
    X(cuStreamSynchronize, cuda_stream)                                                            \
    X(cuStreamGetCtx, cuda_stream, cuda_context *)                                                 \
    X(cuStreamIsCapturing, cuda_stream, unsigned *)                                                \
    X(cuStreamWaitEvent, cuda_stream, cuda_event, unsigned)                                        \
    X(cuEventCreate, cuda_event *, unsigned)                                                       \
    X(cuEventDestroy_v2, cuda_event)                                                               \
    X(cuEventRecord, cuda_event, cuda_stream)                                                      \
    X(cuEventSynchronize, cuda_event)                                                              \
    X(cuEventQuery, cuda_event)                                                                    \
    X(cuModuleLoadData, cuda_module *, const void *)                                               \
    X(cuModuleUnload, cuda_module)                                                                 \
    X(cuModuleGetFunction, cuda_kernel *, cuda_module, const char *)                               \
    X(cuLaunchKernel, cuda_kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
      unsigned, cuda_stream, void **, void **)

#define CUDA_MEMBER(name, ...) cuda_result (*(name))(__VA_ARGS__);

#endif
