#include "test/support/fake_cuda.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/system/clock.h"
#include "test/support/support.h"

const fake_control *fake;
trainer_driver cuda;

static atomic_bool stalling;

void use_fake_cuda(void)
{
    /* A library that is loaded answers to its soname, so stoker's own dlopen finds this one. */
    void *library = dlopen(build_path("test/fake-cuda/libcuda.so.1"), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        test_abort(__FILE__, __LINE__, "%s", dlerror());
    fake = dlsym(library, "fake_cuda_control");
    require(fake && trainer_driver_find(&cuda, library));
    setenv("FAKE_CUDA_FAIL_LEAKS", "1", 1);
}

cuda_stream begin_trainer(int device)
{
    cuda_context context;
    cuda_stream stream;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, device));
    assert_cuda(cuCtxSetCurrent(context));
    assert_cuda(cuStreamCreate(&stream, CUDA_STREAM_NON_BLOCKING));
    return stream;
}

void end_trainer(cuda_stream stream)
{
    int device;
    assert_cuda(cuCtxSynchronize());
    assert_cuda(cuStreamDestroy_v2(stream));
    assert_cuda(cuCtxGetDevice(&device));
    assert_cuda(cuCtxSetCurrent(NULL));
    assert_cuda(cuDevicePrimaryCtxRelease_v2(device));
}

void begin_capture(cuda_stream stream)
{
    assert_cuda(cuStreamBeginCapture_v2(stream, CUDA_CAPTURE_GLOBAL));
}

void end_capture(cuda_stream stream)
{
    cuda_graph graph;
    assert_cuda(cuStreamEndCapture(stream, &graph));
    assert_cuda(cuGraphDestroy(graph));
}

static void stall(void)
{
    while (stalling)
        poll_for(NULL, 0, MILLISECOND);
}

void stall_driver(const char *function)
{
    stalling = true;
    fake->set_fault((fake_fault){.function = function, .hook = stall});
}

void await_fault(void)
{
    while (fake->faults_struck() == 0)
        poll_for(NULL, 0, MILLISECOND);
}

void end_stall(void)
{
    stalling = false;
}
