/* The device operations on NVIDIA's driver, in the primary context that frameworks use too. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "pinmem/cuda_kernel.h"
#include "pinmem/device.h"
#include "pinmem/topology.h"

typedef struct cuda_device {
    device base;
    cuda_driver driver;
    int handle;
    cuda_context context;
    pthread_mutex_t reaching;
    struct cuda_device *next; /* the other GPUs that were reached from the first */
} cuda_device;

static const cuda_driver *driver_of(const device *d)
{
    return &((const cuda_device *)d)->driver;
}

#define CALL(d, err, ...) CUDA_CALL(driver_of(d), err, __VA_ARGS__)
#define UNDO(d, call) ((void)CUDA_GATED(driver_of(d)->call))

/* While a graph is being captured, most calls from any thread break the capture, unless that thread
 * is in relaxed mode. */
static stoker_status relax_capture_mode(device *d, device_scope *scope, stoker_error *err)
{
    scope->saved = CUDA_CAPTURE_RELAXED;
    return CALL(d, err, cuThreadExchangeStreamCaptureMode, &scope->saved);
}

static void restore_capture_mode(device *d, device_scope scope)
{
    UNDO(d, cuThreadExchangeStreamCaptureMode(&scope.saved));
}

/* Pinned host batches are fenced on the caller's streams, so they follow the device that the caller
 * is using, if there is one yet. */
static stoker_status choose_index(device *d, const pin_options *options, stoker_error *err)
{
    TRY(CALL(d, err, cuDeviceGetCount, &d->count));
    if (d->count == 0)
        return FAIL(err, STOKER_ERROR_DEVICE, "the CUDA driver shows no GPU");
    if (options->device_index >= d->count)
        return FAIL(err, STOKER_ERROR_DEVICE, "there is no cuda:%d: the driver shows %d GPU%s",
                    options->device_index, d->count, d->count == 1 ? "" : "s");
    if (options->device_index != PIN_LOCAL_DEVICE) {
        d->index = options->device_index;
        return STOKER_OK;
    }
    d->index = options->local_rank > 0 ? options->local_rank % d->count : 0;
    cuda_context current = NULL;
    if (!options->to_device)
        TRY(CALL(d, err, cuCtxGetCurrent, &current));
    return current ? CALL(d, err, cuCtxGetDevice, &d->index) : STOKER_OK;
}

/* Older drivers lack the attribute, but the kernel knows where the PCI slot is. */
static int find_numa_node(const cuda_driver *driver, int index)
{
    int handle, node;
    char bus_id[32];
    if (CUDA_GATED(driver->cuDeviceGet(&handle, index)) != CUDA_OK)
        return -1;
    if (CUDA_GATED(driver->cuDeviceGetAttribute(&node, CUDA_ATTRIBUTE_HOST_NUMA_ID, handle)) ==
            CUDA_OK &&
        node >= 0)
        return node;
    if (CUDA_GATED(driver->cuDeviceGetPCIBusId(bus_id, sizeof bus_id, handle)) != CUDA_OK)
        return -1;
    return topology_pci_node(TOPOLOGY_ROOT, bus_id);
}

/* Takes the other ranks to be on the devices of their numbers, as far as those are visible. */
static void locate(device *d, int local_ranks)
{
    d->numa_node = find_numa_node(driver_of(d), d->index);
    d->ranks_on_node = 1;
    for (int other = 0; other < local_ranks && other < d->count; other++)
        if (other != d->index && d->ranks_on_node < local_ranks)
            d->ranks_on_node += find_numa_node(driver_of(d), other) == d->numa_node;
}

static stoker_status describe(cuda_device *c, stoker_error *err)
{
    char name[96];
    int version;
    TRY(CALL(&c->base, err, cuDeviceGetName, name, sizeof name, c->handle));
    TRY(CALL(&c->base, err, cuDriverGetVersion, &version));
    snprintf(c->base.description, sizeof c->base.description, "%s, driver for CUDA %d.%d", name,
             version / 1000, version % 1000 / 10);
    return STOKER_OK;
}

static stoker_status retain_context(cuda_device *c, const pin_options *options, stoker_error *err)
{
    TRY(choose_index(&c->base, options, err));
    TRY(CALL(&c->base, err, cuDeviceGet, &c->handle, c->base.index));
    TRY(describe(c, err));
    locate(&c->base, options->local_ranks);
    return CALL(&c->base, err, cuDevicePrimaryCtxRetain, &c->context, c->handle);
}

static stoker_status start_driver(cuda_device *c, const pin_options *options, stoker_error *err)
{
    device_scope scope;
    TRY(cuda_driver_load(&c->driver, err));
    TRY(CALL(&c->base, err, cuInit, 0));
    TRY(relax_capture_mode(&c->base, &scope, err));
    stoker_status status = retain_context(c, options, err);
    restore_capture_mode(&c->base, scope);
    exit_gate_arm();
    return status;
}

static stoker_status open_device(device **out, const pin_options *options, stoker_error *err)
{
    cuda_device *c = calloc(1, sizeof *c);
    if (!c)
        return FAIL_MEMORY(err);
    c->base.ops = &cuda_device_ops;
    pthread_mutex_init(&c->reaching, NULL);
    stoker_status status = start_driver(c, options, err);
    if (status == STOKER_OK)
        *out = &c->base;
    else
        free(c);
    return status;
}

static void close_device(device *d)
{
    cuda_device *c = (cuda_device *)d;
    device_scope scope;
    bool relaxed = relax_capture_mode(d, &scope, NULL) == STOKER_OK;
    for (cuda_device *other; (other = c->next); free(other)) {
        c->next = other->next;
        UNDO(d, cuDevicePrimaryCtxRelease_v2(other->handle));
    }
    UNDO(d, cuDevicePrimaryCtxRelease_v2(c->handle));
    if (relaxed)
        restore_capture_mode(d, scope);
    pthread_mutex_destroy(&c->reaching);
    free(c);
}

static stoker_status enter(device *d, device_scope *scope, stoker_error *err)
{
    TRY(relax_capture_mode(d, scope, err));
    stoker_status status = CALL(d, err, cuCtxPushCurrent_v2, ((cuda_device *)d)->context);
    if (status != STOKER_OK)
        restore_capture_mode(d, *scope);
    return status;
}

static void leave(device *d, device_scope scope)
{
    cuda_context ours;
    UNDO(d, cuCtxPopCurrent_v2(&ours));
    restore_capture_mode(d, scope);
}

static stoker_status register_host(device *d, void *data, size_t size, stoker_error *err)
{
    return CALL(d, err, cuMemHostRegister_v2, data, size, CUDA_PORTABLE);
}

static void unregister_host(device *d, void *data)
{
    UNDO(d, cuMemHostUnregister(data));
}

static stoker_status allocate_host(device *d, void **data, size_t size, stoker_error *err)
{
    void *made;
    TRY(CALL(d, err, cuMemHostAlloc, &made, size, CUDA_PORTABLE));
    *data = made;
    return STOKER_OK;
}

static void free_host(device *d, void *data)
{
    UNDO(d, cuMemFreeHost(data));
}

static stoker_status allocate_on_device(device *d, void **data, size_t size, stoker_error *err)
{
    cuda_address made;
    TRY(CALL(d, err, cuMemAlloc_v2, &made, size));
    *data = (void *)(uintptr_t)made;
    return STOKER_OK;
}

static void free_on_device(device *d, void *data)
{
    UNDO(d, cuMemFree_v2((uintptr_t)data));
}

static stoker_status create_stream(device *d, stoker_stream *stream, stoker_error *err)
{
    cuda_stream made;
    TRY(CALL(d, err, cuStreamCreate, &made, CUDA_STREAM_NON_BLOCKING));
    *stream = made;
    return STOKER_OK;
}

static void destroy_stream(device *d, stoker_stream stream)
{
    UNDO(d, cuStreamDestroy_v2(stream));
}

static stoker_status copy_in(device *d, void *to, const void *from, size_t size,
                             stoker_stream stream, stoker_error *err)
{
    return CALL(d, err, cuMemcpyHtoDAsync_v2, (uintptr_t)to, from, size, stream);
}

static stoker_status copy_out(device *d, void *to, const void *from, size_t size,
                              stoker_stream stream, stoker_error *err)
{
    return CALL(d, err, cuMemcpyDtoHAsync_v2, to, (uintptr_t)from, size, stream);
}

static stoker_status finish_stream(device *d, stoker_stream stream, stoker_error *err)
{
    return CALL(d, err, cuStreamSynchronize, stream);
}

static stoker_status finish_all(device *d, stoker_error *err)
{
    return cuda_check(CUDA_GATED(driver_of(d)->cuCtxSynchronize()), "cuCtxSynchronize", err);
}

static stoker_status load_kernel(device *d, device_kernel *kernel, stoker_error *err)
{
    cuda_module made;
    TRY(CALL(d, err, cuModuleLoadData, &made, cuda_finish_ptx));
    *kernel = made;
    return STOKER_OK;
}

static void unload_kernel(device *d, device_kernel kernel)
{
    UNDO(d, cuModuleUnload(kernel));
}

static stoker_status run_kernel(device *d, device_kernel kernel, finish_job job,
                                stoker_stream stream, stoker_error *err)
{
    return cuda_kernel_run(driver_of(d), kernel, job, stream, err);
}

static stoker_status find_gpu(device *d, stoker_stream stream, int *gpu, stoker_error *err)
{
    cuda_context ours = ((cuda_device *)d)->context, theirs = ours;
    int found = d->index;
    if (d->count > 1)
        TRY(CALL(d, err, cuStreamGetCtx, stream, &theirs));
    if (theirs != ours) {
        TRY(CALL(d, err, cuCtxPushCurrent_v2, theirs));
        stoker_status status = CALL(d, err, cuCtxGetDevice, &found);
        UNDO(d, cuCtxPopCurrent_v2(&theirs));
        TRY(status);
    }
    *gpu = found;
    return STOKER_OK;
}

/* Retaining a context that nobody has started would start it, at a cost in the GPU's memory. */
static stoker_status add_if_started(cuda_device *c, int gpu, cuda_device **out, stoker_error *err)
{
    int handle, started;
    unsigned flags;
    TRY(CALL(&c->base, err, cuDeviceGet, &handle, gpu));
    TRY(CALL(&c->base, err, cuDevicePrimaryCtxGetState, handle, &flags, &started));
    if (!started)
        return STOKER_OK;
    cuda_device *other = malloc(sizeof *other);
    if (!other)
        return FAIL_MEMORY(err);
    *other = (cuda_device){{c->base.ops, gpu, c->base.count}, c->driver, handle, .next = c->next};
    stoker_status status = CALL(&c->base, err, cuDevicePrimaryCtxRetain, &other->context, handle);
    if (status == STOKER_OK)
        *out = c->next = other;
    else
        free(other);
    return status;
}

static stoker_status reach(device *d, int gpu, device **out, stoker_error *err)
{
    cuda_device *c = (cuda_device *)d, *found = c;
    pthread_mutex_lock(&c->reaching);
    while (found && found->base.index != gpu)
        found = found->next;
    stoker_status status = found ? STOKER_OK : add_if_started(c, gpu, &found, err);
    pthread_mutex_unlock(&c->reaching);
    if (status == STOKER_OK)
        *out = (device *)found;
    return status;
}

static stoker_status is_capturing(device *d, stoker_stream stream, bool *capturing,
                                  stoker_error *err)
{
    unsigned state = CUDA_CAPTURE_NONE;
    cuda_result result = CUDA_GATED(driver_of(d)->cuStreamIsCapturing(stream, &state));
    /* That error is the legacy stream's answer while a stream that it waits for is captured. */
    if (result != CUDA_CAPTURE_IMPLICIT)
        TRY(cuda_check(result, "cuStreamIsCapturing", err));
    *capturing = result == CUDA_CAPTURE_IMPLICIT || state != CUDA_CAPTURE_NONE;
    return STOKER_OK;
}

/* The legacy stream waits for every thread's per-thread stream. */
static stoker_stream for_any_thread(stoker_stream stream)
{
    return !stream || stream == CUDA_PER_THREAD_STREAM ? CUDA_LEGACY_STREAM : stream;
}

static stoker_status create_event(device *d, device_event *e, stoker_error *err)
{
    cuda_event made;
    TRY(CALL(d, err, cuEventCreate, &made, CUDA_EVENT_NO_TIMING | CUDA_EVENT_BLOCKING));
    *e = made;
    return STOKER_OK;
}

static void destroy_event(device *d, device_event e)
{
    UNDO(d, cuEventDestroy_v2(e));
}

static stoker_status record_event(device *d, device_event e, stoker_stream stream,
                                  stoker_error *err)
{
    return CALL(d, err, cuEventRecord, e, stream);
}

static stoker_status stream_wait(device *d, stoker_stream stream, device_event e, stoker_error *err)
{
    return CALL(d, err, cuStreamWaitEvent, stream, e, 0);
}

static stoker_status query_event(device *d, device_event e, stoker_error *err)
{
    cuda_result result = CUDA_GATED(driver_of(d)->cuEventQuery(e));
    return result == CUDA_NOT_READY ? STOKER_AGAIN : cuda_check(result, "cuEventQuery", err);
}

static stoker_status finish_event(device *d, device_event e, stoker_error *err)
{
    return CALL(d, err, cuEventSynchronize, e);
}

const device_ops cuda_device_ops = {
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .register_host = register_host,
    .unregister_host = unregister_host,
    .allocate_host = allocate_host,
    .free_host = free_host,
    .allocate = allocate_on_device,
    .free = free_on_device,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .finish_stream = finish_stream,
    .finish_all = finish_all,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .run_kernel = run_kernel,
    .find_gpu = find_gpu,
    .reach = reach,
    .is_capturing = is_capturing,
    .for_any_thread = for_any_thread,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .stream_wait = stream_wait,
    .query_event = query_event,
    .finish_event = finish_event,
};
