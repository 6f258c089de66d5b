/* What the GPU kit's checks and benchmarks share. Each runs in a process of its own, which the
 * first failure ends, so nothing here returns an error. */
#ifndef STOKER_BENCH_KIT_H
#define STOKER_BENCH_KIT_H

#include "bench/gpu/trainer_driver.h"
#include "stoker.h"

extern trainer_driver driver;
extern cuda_stream stream; /* the trainer's; non-blocking, as a framework's are */
extern stoker_error err;

/* A brief run only shows that the kit works. */
typedef struct kit_scale {
    size_t row_bytes;
    int batch_size;
    int table_rows;
    double seconds; /* for one measurement */
} kit_scale;

extern kit_scale scale;

/* Makes the GPU current, and `stream` one of its own. */
void start_gpu(int gpu);

/* A line of the table: "ok", "FAILED", "met", "missed" or "-" for a finding, and the details. */
void report(const char *verdict, const char *name, const char *format, ...) STOKER_PRINTF(3, 4);
_Noreturn void give_up(const char *format, ...) STOKER_PRINTF(1, 2);

/* As "CUDA_ERROR_OUT_OF_MEMORY (2)". Valid until the next call. */
const char *result_name(cuda_result result);
void must_cuda(cuda_result result, const char *function);
#define CUDA(function, ...) must_cuda(driver.function(__VA_ARGS__), #function)
#define MUST(call) ((call) == STOKER_OK ? (void)0 : give_up("%s: %s", #call, err.message))

double seconds_now(void);
void *allocate_pinned(size_t size);
cuda_address allocate_on_gpu(size_t size);

/* Queues a kernel that runs for so long. */
void spin(cuda_stream on, double seconds);

/* A loader of shuffled rows in the field "x". Each is copied from a table in memory and stamped
 * with its index; or only stamped, which leaves nothing for the workers to do. */
typedef enum row_source { COPIED_ROWS, STAMPED_ROWS } row_source;
stoker_loader *open_rows(row_source source, const char *device, const char *pin,
                         const char *prefetch);
stoker_batch *next_batch(stoker_loader *loader);
size_t batch_bytes(void);
bool is_right_row(const uint8_t *row, int64_t index);
/* Says on stderr what the first few wrong rows held instead. */
void describe_wrong_row(const uint8_t *row, int64_t index);

/* checks.c. Each takes one of the variants before it, or else 0. */
void check_registration(int variant);
enum { MODE_AUTO, MODE_STAGING, MODE_OFF };
void check_mode(int variant);
void check_host_batches(int variant);
enum { LATE_SIDE_STREAM, LATE_DEFAULT_STREAM, LATE_DLPACK, LATE_PINNED, LATE_CONTROL };
void check_late_read(int variant);
void check_other_gpu(int variant);
void check_capture(int variant);
void check_exit(int variant);

/* benchmarks.c */
enum { RATE_DEFAULT, RATE_IDLE_WORKERS, RATE_SHALLOW, RATE_DEEP, RATE_STAGING, RATE_PAGEABLE };
void measure_rate(int variant);
void measure_waiting(int variant);

#endif
