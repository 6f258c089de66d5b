/* What stoker assumes of a driver, and what it promises a trainer, tried on the real thing. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/dlpack.h"
#include "bench/gpu/kit.h"

enum { MARK = 0x5a };

static const char *verdict(bool good)
{
    return good ? "ok" : "FAILED";
}

/* ---- Shared memory, with no loader ----------------------------------------------------------- */

static uint8_t *map_shared(int fd, size_t size)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        give_up("cannot map shared memory: %s", strerror(errno));
    return data;
}

static int wait_status(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        give_up("cannot run a child: %s", strerror(errno));
    return status;
}

static void write_from_child(int fd, size_t size)
{
    pid_t child = fork();
    if (child == 0) {
        memset(map_shared(fd, size), MARK, size);
        _exit(0);
    }
    int status = wait_status(child);
    if (status != 0)
        give_up("a child could not write to shared memory: wait status %#x", status);
}

static void report_inheritance(const volatile uint8_t *registered)
{
    pid_t child = fork();
    if (child == 0)
        _exit(*registered != MARK);
    int status = wait_status(child);
    report("-", "fork after registering", "the child %s the mapping (wait status %#x)",
           status == 0 ? "keeps" : "loses", status);
}

void check_registration(int variant)
{
    (void)variant;
    size_t size = 8 * batch_bytes();
    int fd = memfd_create("gpu-kit", MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        give_up("cannot make sealed shared memory: %s", strerror(errno));
    uint8_t *shared = map_shared(fd, size), *back = allocate_pinned(size);
    cuda_address on_gpu = allocate_on_gpu(size);

    double start = seconds_now();
    CUDA(cuMemHostRegister_v2, shared, size, CUDA_PORTABLE);
    double registering = seconds_now() - start;
    write_from_child(fd, size);
    start = seconds_now();
    CUDA(cuMemcpyHtoDAsync_v2, on_gpu, shared, size, stream);
    CUDA(cuStreamSynchronize, stream);
    double copying = seconds_now() - start;
    CUDA(cuMemcpyDtoHAsync_v2, back, on_gpu, size, stream);
    CUDA(cuStreamSynchronize, stream);

    double gigabytes = (double)size / 1e9;
    size_t right = 0;
    while (right < size && back[right] == MARK)
        right++;
    if (right < size)
        fprintf(stderr, "byte %zu of %zu is %#x, not %#x\n", right, size, back[right], MARK);
    report(verdict(right == size), "a worker's bytes in a registered memfd",
           "registering %.3f s/GB, first copy %.1f GB/s", registering / gigabytes,
           gigabytes / copying);
    report_inheritance(shared);
    int node;
    cuda_result result = driver.cuDeviceGetAttribute(&node, CUDA_ATTRIBUTE_HOST_NUMA_ID, 0);
    if (result == CUDA_OK)
        report("-", "the driver's NUMA attribute", "%d", node);
    else
        report("-", "the driver's NUMA attribute", "%s", result_name(result));
}

/* ---- Batches that a slow trainer reads after it has let them go ------------------------------ */

enum { READS = 40 };

#define LATENESS_SECONDS 0.1

typedef enum ending { RELEASE_ON, DLPACK_DELETER, PLAIN_RELEASE } ending;

/* What the GPU saw of the first row of each batch, and which sample that was to be. */
typedef struct readings {
    uint8_t *rows;
    int64_t indices[READS];
    cuda_address scratch;
} readings;

static readings new_readings(void)
{
    return (readings){.rows = allocate_pinned(READS * scale.row_bytes),
                      .scratch = allocate_on_gpu(scale.row_bytes)};
}

static void queue_reading(readings *r, int n, const stoker_batch *batch, cuda_stream on)
{
    const stoker_tensor *x = stoker_batch_get(batch, "x");
    cuda_address source = (uintptr_t)x->data;
    if (x->device == STOKER_DEVICE_CPU) {
        CUDA(cuMemcpyHtoDAsync_v2, r->scratch, x->data, scale.row_bytes, on);
        source = r->scratch;
    }
    CUDA(cuMemcpyDtoHAsync_v2, r->rows + n * scale.row_bytes, source, scale.row_bytes, on);
    r->indices[n] = stoker_batch_indices(batch)[0];
}

static bool is_wrong(const uint8_t *row, int64_t index, bool is_expected)
{
    bool wrong = !is_right_row(row, index);
    if (wrong && !is_expected)
        describe_wrong_row(row, index);
    return wrong;
}

static int count_wrong(const readings *r, cuda_stream on, bool is_control)
{
    int wrong = 0;
    CUDA(cuStreamSynchronize, on);
    for (int n = 0; n < READS; n++)
        wrong += is_wrong(r->rows + n * scale.row_bytes, r->indices[n], is_control);
    return wrong;
}

/* Closes the loader. */
static void read_late(const char *name, stoker_loader *loader, cuda_stream on, ending how)
{
    readings r = new_readings();
    if (how != PLAIN_RELEASE)
        stoker_set_stream(loader, on);
    for (int n = 0; n < READS; n++) {
        stoker_batch *batch = next_batch(loader);
        struct DLManagedTensorVersioned *exported = NULL;
        if (how == DLPACK_DELETER)
            MUST(stoker_batch_to_dlpack(batch, "x", on, &exported, &err));
        if (n % 10 == 0)
            spin(on, LATENESS_SECONDS);
        queue_reading(&r, n, batch, on);
        if (how == RELEASE_ON)
            MUST(stoker_batch_release_on(batch, on, &err));
        else
            stoker_batch_release(batch);
        if (exported)
            exported->deleter(exported);
    }
    int wrong = count_wrong(&r, on, how == PLAIN_RELEASE);
    bool is_control = how == PLAIN_RELEASE;
    report(is_control ? "-" : verdict(wrong == 0), name, "%d of %d wrong%s", wrong, READS,
           is_control ? " (a control: 0 would make the lines above weak)" : "");
    stoker_close(loader);
}

void check_late_read(int variant)
{
    const struct {
        const char *name, *device;
        cuda_stream on;
        ending how;
    } cases[] = {[LATE_SIDE_STREAM] = {"late read, side stream", "cuda:0", stream, RELEASE_ON},
                 [LATE_DEFAULT_STREAM] = {"late read, default stream", "cuda:0", NULL, RELEASE_ON},
                 [LATE_DLPACK] = {"late read, through DLPack", "cuda:0", stream, DLPACK_DELETER},
                 [LATE_PINNED] = {"late read, pinned host batch", "cpu", stream, RELEASE_ON},
                 [LATE_CONTROL] = {"late read, with no fence", "cuda:0", stream, PLAIN_RELEASE}};
    stoker_loader *loader = open_rows(COPIED_ROWS, cases[variant].device, "auto", "auto");
    read_late(cases[variant].name, loader, cases[variant].on, cases[variant].how);
}

void check_other_gpu(int variant)
{
    (void)variant;
    const char *name = "late read, from another GPU";
    int gpus;
    CUDA(cuDeviceGetCount, &gpus);
    if (gpus < 2) {
        report("skipped", name, "there is one GPU");
        return;
    }
    stoker_loader *loader = open_rows(COPIED_ROWS, "cpu", "auto", "auto");
    start_gpu(1);
    read_late(name, loader, stream, DLPACK_DELETER);
}

/* ---- Modes, graphs and exit ------------------------------------------------------------------ */

static int count_wrong_rows(const stoker_batch *batch, uint8_t *back)
{
    int wrong = 0;
    CUDA(cuMemcpyDtoHAsync_v2, back, (uintptr_t)stoker_batch_get(batch, "x")->data, batch_bytes(),
         stream);
    CUDA(cuStreamSynchronize, stream);
    for (int row = 0; row < scale.batch_size; row++)
        wrong += is_wrong(back + row * scale.row_bytes, stoker_batch_indices(batch)[row], false);
    return wrong;
}

void check_mode(int variant)
{
    static const char *const pins[] = {
        [MODE_AUTO] = "auto", [MODE_STAGING] = "staging", [MODE_OFF] = "off"};
    char name[64];
    snprintf(name, sizeof name, "device batches, pin: %s", pins[variant]);
    uint8_t *back = allocate_pinned(batch_bytes());
    int wrong = 0;
    stoker_loader *loader = open_rows(COPIED_ROWS, "cuda:0", pins[variant], "auto");
    for (int n = 0; n < READS; n++) {
        if (n == READS / 2)
            stoker_set_stream(loader, stream);
        stoker_batch *batch = next_batch(loader);
        wrong += count_wrong_rows(batch, back);
        stoker_batch_release(batch);
    }
    const stoker_info *info = stoker_get_info(loader);
    report(verdict(wrong == 0), name, "%d rows wrong; %s: %s", wrong, info->pin_name,
           info->pin_reason);
    stoker_close(loader);
}

void check_host_batches(int variant)
{
    (void)variant;
    stoker_loader *loader = open_rows(COPIED_ROWS, "cpu", "auto", "auto");
    stoker_batch *batch = next_batch(loader);
    const stoker_info *info = stoker_get_info(loader);
    unsigned type = 0;
    cuda_result result = driver.cuPointerGetAttribute(
        &type, CUDA_POINTER_MEMORY_TYPE, (uintptr_t)stoker_batch_get(batch, "x")->data);
    if (type != CUDA_MEMORY_PINNED)
        fprintf(stderr, "cuPointerGetAttribute gave %s and type %u\n", result_name(result), type);
    report(verdict(type == CUDA_MEMORY_PINNED), "host batches are pinned", "%s: %s; NUMA: %s",
           info->pin_name, info->pin_reason, info->numa_reason);
    stoker_batch_release(batch);
    stoker_close(loader);
}

void check_capture(int variant)
{
    (void)variant;
    spin(stream, 0); /* loads the kernel, which a capture would not allow */
    stoker_loader *loader = open_rows(COPIED_ROWS, "cuda:0", "auto", "auto");
    stoker_set_stream(loader, stream);
    stoker_batch *batch = next_batch(loader);
    struct DLManagedTensorVersioned *exported;
    MUST(stoker_batch_to_dlpack(batch, "x", stream, &exported, &err));
    stoker_batch_release(batch);

    CUDA(cuStreamBeginCapture_v2, stream, CUDA_CAPTURE_GLOBAL);
    exported->deleter(exported);
    for (int n = 0; n < READS; n++) {
        spin(stream, 0);
        stoker_batch_release(next_batch(loader));
    }
    cuda_graph graph;
    cuda_result result = driver.cuStreamEndCapture(stream, &graph);
    report(verdict(result == CUDA_OK), "graph capture in global mode",
           "%d batches meanwhile; the capture gave %s", READS, result_name(result));
    stoker_close(loader);
}

/* The check is how the process ends, which the script sees. */
void check_exit(int variant)
{
    (void)variant;
    stoker_loader *loader = open_rows(COPIED_ROWS, "cuda:0", "auto", "auto");
    stoker_set_stream(loader, stream);
    spin(stream, LATENESS_SECONDS);
    MUST(stoker_batch_release_on(next_batch(loader), stream, &err));
    next_batch(loader);
    next_batch(loader);
}
