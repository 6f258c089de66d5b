/* Runs a job many times, and fails another of its allocations or system calls each time.
 *
 * This is a shared library that stands before the C library. It therefore also reaches the calls of
 * libcurl, jansson and the others, and can be preloaded into Python. test/python/faults has the
 * scenes. Each failure must end in the right results or in an error that tells the true cause, must
 * leave nothing behind, and must not harm the run after it. */
#ifndef STOKER_TEST_SWEEP_H
#define STOKER_TEST_SWEEP_H

#include "stoker.h"

/* Prints what it finds, and returns how many cases went wrong. Only the calls of files whose names
 * match the pattern `callers` fail. FAILING_CALLS chooses the cases:
 *
 *   places     the first call from each place, by itself and with all that follow of its kind
 *   a number   so many of those cases, drawn by a fixed seed
 *   all        all of those, and every call by itself
 *   every20    every 20th call by itself, or as another number says
 *
 * The folder XDG_CACHE_HOME is removed before each case. */
STOKER_API int sweep(void (*job)(void), const char *callers);

/* For the job. A key must always come with the same digest. */
STOKER_API void sweep_note_result(int64_t key, uint64_t digest);
STOKER_API void sweep_note_error(stoker_status status, const char *message);
STOKER_API void sweep_note_restart(const char *message);

#endif
