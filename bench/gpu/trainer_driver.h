/* The CUDA driver as a stand-in for a trainer calls it, in the GPU kit and in tests: the loader's
 * own functions, and those for contexts and graphs. */
#ifndef STOKER_BENCH_TRAINER_DRIVER_H
#define STOKER_BENCH_TRAINER_DRIVER_H

#include <dlfcn.h>
#include <stdbool.h>

#include "abi/cuda_api.h"

typedef struct CUgraph_st *cuda_graph;

enum { CUDA_CAPTURE_GLOBAL = 0, CUDA_POINTER_MEMORY_TYPE = 2, CUDA_MEMORY_PINNED = 1 };

#define TRAINER_FUNCTIONS(X)                                                                       \
    CUDA_FUNCTIONS(X)                                                                              \
    X(cuGetErrorName, cuda_result, const char **)                                                  \
    X(cuCtxSetCurrent, cuda_context)                                                               \
    X(cuPointerGetAttribute, void *, unsigned, cuda_address)                                       \
    X(cuStreamBeginCapture_v2, cuda_stream, unsigned)                                              \
    X(cuStreamEndCapture, cuda_stream, cuda_graph *)                                               \
    X(cuGraphDestroy, cuda_graph)

typedef struct trainer_driver {
    TRAINER_FUNCTIONS(CUDA_MEMBER)
} trainer_driver;

/* False if `library`, a handle from dlopen, lacks any of them. */
static inline bool trainer_driver_find(trainer_driver *driver, void *library)
{
    bool complete = true;
#define FIND(name, ...)                                                                            \
    driver->name = (__typeof__(driver->name))dlsym(library, #name);                                \
    complete &= driver->name != NULL;
    TRAINER_FUNCTIONS(FIND)
#undef FIND
    return complete;
}

#endif
