#include "loader/trace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "loader/schema/reply.h"
#include "storage/paths/paths.h"

#define FLUSH_BYTES (64 * KIB)
/* Perfetto's page opens no more, and a forgotten option should not fill the disk. */
#define MAX_BYTES (512 * MIB)

enum { TRAINER_TRACK = 1, PIN_TRACK, COPY_TRACK, FIRST_WORKER_TRACK };

struct trace {
    int fd; /* -1 once it has stopped */
    char *path;
    const stoker_hooks *hooks;
    int rank;
    int64_t origin, last_call_end, written;
    buffer text;
};

/* Each event but the first begins with a comma, and readers allow a missing last bracket; so the
 * file opens whenever the process ends. */
static void flush(trace *t, bool last)
{
    stoker_error err;
    t->written += (int64_t)t->text.size;
    bool full = t->written > MAX_BYTES;
    if (last || full)
        buffer_printf(&t->text, "\n]\n");
    stoker_status status = fd_write_exact(t->fd, t->text.data, t->text.size, &err);
    t->text.size = 0;
    if (!last && (status != STOKER_OK || full))
        log_message(t->hooks, STOKER_EVENT_WARNING, "the trace in %s ends here: %s", t->path,
                    status != STOKER_OK ? err.message : "it has reached the size limit");
    if (last || full || status != STOKER_OK)
        fd_close(&t->fd);
}

static void name_track(trace *t, int track, const char *name)
{
    buffer_printf(&t->text,
                  ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
                  "\"args\":{\"name\":\"%s\"}}",
                  t->rank + 1, track, name);
}

static stoker_status create(trace *t, const value *path, int workers, stoker_error *err)
{
    char *name = value_path(path);
    buffer whole = {0};
    bool named = name && buffer_printf(&whole, t->rank ? "%s.%d" : "%s", name, t->rank);
    free(name);
    t->path = (char *)whole.data;
    if (!named || !buffer_printf(&t->text,
                                 "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                                 "\"args\":{\"name\":\"stoker, rank %d\"}}",
                                 t->rank + 1, t->rank))
        return FAIL_MEMORY(err);
    t->fd = fd_above_stdio(open(t->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (t->fd < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot write the trace to %s", t->path);
    name_track(t, TRAINER_TRACK, "trainer");
    name_track(t, PIN_TRACK, "pin thread");
    name_track(t, COPY_TRACK, "copies to the GPU");
    for (int id = 0; id < max_i64(workers, 1); id++) {
        char label[32];
        snprintf(label, sizeof label, "worker %d", id);
        name_track(t, FIRST_WORKER_TRACK + id, label);
    }
    return STOKER_OK;
}

stoker_status trace_open(trace **out, const value *path, int rank, int workers,
                         const stoker_hooks *hooks, stoker_error *err)
{
    *out = NULL;
    if (!path)
        return STOKER_OK;
    if (path->type != VALUE_TEXT || path_check_local(path->text, NULL) != STOKER_OK)
        return FAIL_AT(path, err, "expected the path of a file on this machine");
    trace *t = malloc(sizeof *t);
    if (!t)
        return FAIL_MEMORY(err);
    *t = (trace){.fd = -1, .hooks = hooks, .rank = rank, .origin = clock_now()};
    stoker_status status = create(t, path, workers, err);
    if (status == STOKER_OK)
        *out = t;
    else
        trace_close(t);
    return status;
}

void trace_close(trace *t)
{
    if (!t)
        return;
    if (t->fd >= 0)
        flush(t, true);
    buffer_free(&t->text);
    free(t->path);
    free(t);
}

/* `details` are the members of a JSON object. */
static void add_span(trace *t, int track, const char *name, int64_t start, int64_t end,
                     const char *details)
{
    if (t->fd < 0 || start == 0 || end == 0)
        return;
    start -= t->origin;
    int64_t length = end - t->origin - start;
    buffer_printf(&t->text,
                  ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64
                  ".%03d,\"dur\":%" PRId64 ".%03d,\"args\":{%s}}",
                  name, t->rank + 1, track, start / 1000, (int)(start % 1000), length / 1000,
                  (int)(length % 1000), details);
    if ((int64_t)t->text.size >= FLUSH_BYTES)
        flush(t, false);
}

void trace_job(trace *t, job *j, int64_t epoch, int64_t step)
{
    if (!t)
        return;
    char batch[64], details[256];
    snprintf(batch, sizeof batch, "\"epoch\":%" PRId64 ",\"step\":%" PRId64, epoch, step);
    span reply = job_get_result(j).reply;
    for (const task_note *r; (r = reply_next(&reply, NOTE_TASK, sizeof *r));) {
        snprintf(details, sizeof details,
                 "%s,\"first_row\":%" PRId64 ",\"rows\":%" PRId64 ",\"read_us\":%" PRId64
                 ",\"decode_us\":%" PRId64 ",\"transform_us\":%" PRId64,
                 batch, r->first, r->count, (r->time - r->steps_time) / MICROSECOND,
                 r->decode_time / MICROSECOND, (r->steps_time - r->decode_time) / MICROSECOND);
        add_span(t, FIRST_WORKER_TRACK + (int)r->worker, "fill", r->start, r->start + r->time,
                 details);
    }
    pin_moments pin = job_pin_moments(j);
    add_span(t, PIN_TRACK, "pin", pin.begun, pin.sent, batch);
    add_span(t, COPY_TRACK, "copy", pin.copy_begun, pin.landed, batch);
}

void trace_call(trace *t, int64_t start, int64_t end)
{
    if (!t)
        return;
    add_span(t, TRAINER_TRACK, "train", t->last_call_end, start, "");
    add_span(t, TRAINER_TRACK, "next", start, end, "");
    t->last_call_end = end;
}
