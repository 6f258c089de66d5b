#include "bench/gpu/kit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

trainer_driver driver;
cuda_stream stream;
stoker_error err;
kit_scale scale = {.row_bytes = 3 * 224 * 224, .batch_size = 256, .table_rows = 4096, .seconds = 4};

/* As text, so that the kit needs no compiler. The driver translates it for any GPU. */
static const char spin_ptx[] = ".version 6.3\n"
                               ".target sm_60\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 nanoseconds)\n"
                               "{\n"
                               "    .reg .u64 %now, %end;\n"
                               "    .reg .pred %early;\n"
                               "    ld.param.u64 %end, [nanoseconds];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %end, %end, %now;\n"
                               "again:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %early, %now, %end;\n"
                               "    @%early bra again;\n"
                               "    ret;\n"
                               "}\n";

static uint8_t *table;

void report(const char *verdict, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("%s\t%s\t", verdict, name);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout);
}

void give_up(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

const char *result_name(cuda_result result)
{
    static char text[96];
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    snprintf(text, sizeof text, "%s (%u)", name ? name : "a result with no name", result);
    return text;
}

void must_cuda(cuda_result result, const char *function)
{
    if (result != CUDA_OK)
        give_up("%s gave %s", function, result_name(result));
}

void start_gpu(int gpu)
{
    cuda_context context;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || !trainer_driver_find(&driver, library))
        give_up("no usable CUDA driver: %s", library ? "it lacks a function" : dlerror());
    CUDA(cuInit, 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, gpu);
    CUDA(cuCtxSetCurrent, context);
    CUDA(cuStreamCreate, &stream, CUDA_STREAM_NON_BLOCKING);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void *allocate_pinned(size_t size)
{
    void *data;
    CUDA(cuMemHostAlloc, &data, size, 0);
    return data;
}

cuda_address allocate_on_gpu(size_t size)
{
    cuda_address address;
    CUDA(cuMemAlloc_v2, &address, size);
    return address;
}

void spin(cuda_stream on, double seconds)
{
    static cuda_kernel kernel;
    if (!kernel) {
        cuda_module module;
        CUDA(cuModuleLoadData, &module, spin_ptx);
        CUDA(cuModuleGetFunction, &kernel, module, "spin");
    }
    uint64_t nanoseconds = (uint64_t)(seconds * 1e9);
    CUDA(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, on, (void *[]){&nanoseconds}, NULL);
}

size_t batch_bytes(void)
{
    return scale.row_bytes * (size_t)scale.batch_size;
}

static const uint8_t *table_row(int64_t index)
{
    return table + (size_t)(index % scale.table_rows) * scale.row_bytes;
}

bool is_right_row(const uint8_t *row, int64_t index)
{
    size_t stamp = sizeof index;
    return memcmp(row, &index, stamp) == 0 &&
           memcmp(row + stamp, table_row(index) + stamp, scale.row_bytes - stamp) == 0;
}

void describe_wrong_row(const uint8_t *row, int64_t index)
{
    static int described;
    int64_t stamp;
    memcpy(&stamp, row, sizeof stamp);
    if (described++ < 3)
        fprintf(stderr, "sample %" PRId64 " came with the stamp %" PRId64 ", and %s\n", index,
                stamp,
                stamp >= 0 && is_right_row(row, stamp) ? "is that sample" : "is no whole sample");
}

static stoker_status stamp_row(void *user, int64_t index, stoker_sample *sample, stoker_error *e)
{
    (void)user, (void)e;
    memcpy(stoker_sample_data(sample, 0), &index, sizeof index);
    return STOKER_OK;
}

static stoker_status copy_row(void *user, int64_t index, stoker_sample *sample, stoker_error *e)
{
    memcpy(stoker_sample_data(sample, 0), table_row(index), scale.row_bytes);
    return stamp_row(user, index, sample, e);
}

static void make_table(void)
{
    size_t words = scale.row_bytes * (size_t)scale.table_rows / sizeof(uint64_t);
    uint64_t *data = malloc(words * sizeof *data);
    if (!data)
        give_up("out of memory");
    for (size_t i = 0; i < words; i++)
        data[i] = i * 0x9e3779b97f4a7c15;
    table = (uint8_t *)data;
}

stoker_loader *open_rows(row_source source, const char *device, const char *pin,
                         const char *prefetch)
{
    static stoker_field field = {sizeof field, "x", STOKER_UINT8, 1};
    field.shape[0] = (int64_t)scale.row_bytes;
    if (!table)
        make_table();
    stoker_dataset rows = {.struct_size = sizeof rows,
                           .fields = &field,
                           .field_count = 1,
                           .length = (int64_t)1 << 32,
                           .fill = source == COPIED_ROWS ? copy_row : stamp_row};
    char batch_size[16];
    snprintf(batch_size, sizeof batch_size, "%d", scale.batch_size);
    const char *const options[][2] = {{"batch_size", batch_size}, {"shuffle", "true"},
                                      {"device", device},         {"pin", pin},
                                      {"prefetch", prefetch},     {"timeout", "20s"}};
    stoker_config *config;
    stoker_loader *loader;
    MUST(stoker_config_new(&config, &err));
    MUST(stoker_config_set_dataset(config, &rows, &err));
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        MUST(stoker_config_set(config, options[i][0], options[i][1], &err));
    MUST(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    return loader;
}

stoker_batch *next_batch(stoker_loader *loader)
{
    stoker_batch *batch;
    MUST(stoker_next(loader, &batch, &err));
    return batch;
}
