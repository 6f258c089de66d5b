/* The file that the `trace` option names: a timeline in the Trace Event format, which Perfetto and
 * Chrome open. Only the caller's thread writes it. */
#ifndef STOKER_LOADER_TRACE_H
#define STOKER_LOADER_TRACE_H

#include "base/config/value.h"
#include "engine/engine.h"

typedef struct trace trace;

/* `*out` is NULL if `path` is. Every other call then does nothing. */
stoker_status trace_open(trace **out, const value *path, int rank, int workers,
                         const stoker_hooks *hooks, stoker_error *err);
void trace_close(trace *t);

/* The filling, pinning and copying of a job that was just taken. */
void trace_job(trace *t, job *j, int64_t epoch, int64_t step);

/* One call for a batch. The time since the last is the trainer's own. */
void trace_call(trace *t, int64_t start, int64_t end);

#endif
