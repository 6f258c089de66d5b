/* The API that the double implements: the toolkit's own header where there is one. */
#ifndef STOKER_TEST_CUDA_API_H
#define STOKER_TEST_CUDA_API_H

#include "bench/gpu/trainer_driver.h"
#include "pinmem/cuda_driver.h"

#pragma GCC visibility push(default)
#ifdef HAVE_CUDA_H
#include <cuda.h>
#else
typedef unsigned CUresult, CUdevice_attribute, CUpointer_attribute;
typedef unsigned CUstreamCaptureMode, CUstreamCaptureStatus;

enum {
#define ERROR_NAME(number, name, meaning) CUDA_ERROR_##name = (number),
    CUDA_ERRORS(ERROR_NAME) CUDA_SUCCESS = 0,
    CUDA_ERROR_ILLEGAL_STATE = 401,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED = 713,
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901,
    CUDA_ERROR_STREAM_CAPTURE_ISOLATION = 905,
    CUDA_ERROR_CAPTURED_EVENT = 907
};

#define PROTOTYPE(name, ...) CUresult name(__VA_ARGS__);
TRAINER_FUNCTIONS(PROTOTYPE)
#endif
#pragma GCC visibility pop

#endif
