/* The double's kernels. It runs no PTX: the C twin stands in for the loader's `finish`, and any
 * other kernel is taken for the GPU kit's spin(nanoseconds). */
#include <stdio.h>
#include <string.h>

#include "test/cuda/fake.h"

static const char finish_name[] = "finish";

CUresult cuModuleLoadData(cuda_module *module, const void *image)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    *module = (cuda_module)image;
    live[MODULE] += strstr(image, ".entry finish(") != NULL;
    return finish(CUDA_SUCCESS);
}

CUresult cuModuleUnload(cuda_module module)
{
    BEGIN(IN_CONTEXT | UNSAFE | EFFECTIVE);
    live[MODULE] -= strstr((const char *)module, ".entry finish(") != NULL;
    return finish(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(cuda_kernel *kernel, cuda_module module, const char *name)
{
    BEGIN(IN_CONTEXT);
    char entry[64];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *kernel = strcmp(name, finish_name) == 0 ? (cuda_kernel)finish_name : (cuda_kernel)module;
    return finish(strstr((const char *)module, entry) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

static CUresult queue_finishing(cuda_stream stream, finish_job work, unsigned images)
{
    const pixel_ending *end = &work.ending;
    size_t levels = (size_t)images * (size_t)work.pixels * (size_t)end->channels;
    work.levels = device_bytes(work.levels, levels);
    work.values = device_bytes(work.values, levels * (end->dtype == STOKER_FLOAT32 ? 4 : 2));
    work.indices = device_bytes(work.indices, (size_t)work.rows * sizeof *work.indices);
    if (images != work.rows * end->images_per_row || !work.levels || !work.values || !work.indices)
        return misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "the kernel would leave its buffers");
    work.ending.scale[0] *= machine.kernel_broken ? 1.01F : 1;
    enqueue(stream, (job){.duration = machine.copy_time, .finish = work});
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(cuda_kernel kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        cuda_stream stream, void **parameters, void **extra)
{
    BEGIN(IN_CONTEXT);
    if (!kernel || !grid_x || !grid_y || !grid_z || block_x * block_y * block_z == 0 ||
        shared_bytes || !parameters || extra)
        return refuse(CUDA_ERROR_INVALID_VALUE, "not a launch of a known kernel");
    CUresult result = use_stream(&stream);
    if (result == CUDA_SUCCESS && kernel == (cuda_kernel)finish_name)
        result = queue_finishing(stream, *(finish_job *)parameters[0], grid_x);
    else if (result == CUDA_SUCCESS)
        enqueue(stream, (job){.duration = *(int64_t *)parameters[0]});
    return finish(result);
}
