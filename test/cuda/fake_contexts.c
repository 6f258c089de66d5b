/* The double's devices and their primary contexts. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/cuda/fake.h"

enum { MAX_DEVICES = 16, MAX_DEPTH = 8 };

static _Atomic pid_t owner;
static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local cuda_context stack[MAX_DEPTH];
static _Thread_local int depth;

bool is_initialised(void)
{
    return owner != 0;
}

bool is_forked(void)
{
    return owner != 0 && owner != getpid();
}

cuda_context current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static bool exists(int device)
{
    return device >= 0 && device < machine.devices && device < MAX_DEVICES;
}

CUresult cuInit(unsigned flags)
{
    BEGIN(BEFORE_INIT);
    if (flags != 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (machine.devices == 0)
        return finish(CUDA_ERROR_NO_DEVICE);
    if (!owner && atexit(shut_down) != 0)
        abort();
    owner = getpid();
    return finish(CUDA_SUCCESS);
}

CUresult cuDriverGetVersion(int *version)
{
    BEGIN(BEFORE_INIT);
    *version = 12040;
    return finish(CUDA_SUCCESS);
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN(0);
    *count = machine.devices;
    return finish(CUDA_SUCCESS);
}

CUresult cuDeviceGet(int *device, int ordinal)
{
    BEGIN(0);
    if (!exists(ordinal))
        return refuse(CUDA_ERROR_INVALID_DEVICE, "no such device");
    *device = ordinal;
    return finish(CUDA_SUCCESS);
}

CUresult cuDeviceGetName(char *name, int capacity, int device)
{
    BEGIN(0);
    snprintf(name, (size_t)capacity, "TEST DOUBLE %d (not a GPU)", device);
    return finish(CUDA_SUCCESS);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, int device)
{
    BEGIN(0);
    if (!exists(device) || (unsigned)attribute != CUDA_ATTRIBUTE_HOST_NUMA_ID)
        return refuse(CUDA_ERROR_INVALID_VALUE, "an unknown device or attribute");
    *value = machine.devices_per_node ? device / machine.devices_per_node : -1;
    return finish(CUDA_SUCCESS);
}

CUresult cuDeviceGetPCIBusId(char *id, int capacity, int device)
{
    BEGIN(0);
    snprintf(id, (size_t)capacity, "FA4E:%02X:00.0", device);
    return finish(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRetain(cuda_context *context, int device)
{
    BEGIN(UNSAFE);
    if (!exists(device))
        return refuse(CUDA_ERROR_INVALID_DEVICE, "no such device");
    *context = &contexts[device];
    if (!contexts[device].legacy)
        contexts[device].legacy = new_stream(*context, false);
    contexts[device].references++;
    live[CONTEXT]++;
    return finish(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease_v2(int device)
{
    BEGIN(UNSAFE | EFFECTIVE);
    if (!exists(device) || contexts[device].references == 0)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "released more often than retained");
    contexts[device].references--;
    live[CONTEXT]--;
    return finish(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
    BEGIN(0);
    if (!exists(device))
        return refuse(CUDA_ERROR_INVALID_DEVICE, "no such device");
    *flags = 0;
    *active = contexts[device].references > 0;
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxGetCurrent(cuda_context *context)
{
    BEGIN(0);
    *context = current_context();
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxGetDevice(int *device)
{
    BEGIN(IN_CONTEXT);
    *device = (int)(current_context() - contexts);
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxSetCurrent(cuda_context context)
{
    BEGIN(0);
    depth -= depth > 0;
    if (context)
        stack[depth++] = context;
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxPushCurrent_v2(cuda_context context)
{
    BEGIN(0);
    if (!context || context->references == 0 || depth == MAX_DEPTH)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "not a live context, or pushed without popping");
    stack[depth++] = context;
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxPopCurrent_v2(cuda_context *context)
{
    BEGIN(IN_CONTEXT | EFFECTIVE);
    *context = stack[--depth];
    return finish(CUDA_SUCCESS);
}

CUresult cuCtxSynchronize(void)
{
    BEGIN(IN_CONTEXT | EFFECTIVE);
    break_captures();
    for (cuda_stream s = streams; s; s = s->next)
        if (s->context == current_context())
            wait_for((mark){s, s->queued});
    return finish(CUDA_SUCCESS);
}
