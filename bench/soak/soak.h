/* `make soak`: long runs and timings behind docs/reference/guarantees.md, too slow or too noisy for
 * tests. */
#ifndef STOKER_BENCH_SOAK_H
#define STOKER_BENCH_SOAK_H

#include <stoker.h>

/* Samples of `bytes` seeded bytes, which take `delay_us` each, or for ever if that is negative. */
typedef struct workload {
    int64_t length, bytes;
    int delay_us;
    bool ragged, stream;
    stoker_field field;
} workload;

/* `options` is "key=value key=value". These exit on any error. */
stoker_loader *open_workload(workload *w, const char *options);
uint64_t digest_of_next(stoker_loader *loader, uint64_t digest);
void check(stoker_status status);
extern stoker_error err;

double milliseconds_now(void);
double resident_mib(void);

/* Prints a figure, and notes whether it kept its promise. */
void report(bool kept, const char *format, ...) STOKER_PRINTF(2, 3);

void soak_kills(void);
void soak_cycles(void);
void time_promises(void);

#endif
