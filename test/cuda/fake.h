/* What the parts of the double share. One lock guards all of it. */
#ifndef STOKER_TEST_CUDA_FAKE_H
#define STOKER_TEST_CUDA_FAKE_H

#include <pthread.h>

#include "base/finish.h"
#include "test/cuda/api.h"
#include "test/cuda/control.h"

/* ---- Calls (fake_calls.c) -------------------------------------------------------------------- */

extern pthread_mutex_t lock;
extern pthread_cond_t progress; /* after any change that a stream or a caller may wait for */
extern fake_machine machine;

enum call_rules {
    BEFORE_INIT = 1,
    IN_CONTEXT = 2,
    UNSAFE = 4,    /* breaks a capture, unless the thread is in relaxed mode */
    EFFECTIVE = 8, /* does its work even when a fault makes it fail */
};

/* Every function of the API starts with BEGIN, which takes the lock, and returns through finish or
 * refuse, which drop it. */
#define BEGIN(rules)                                                                               \
    do {                                                                                           \
        CUresult refusal_ = begin_call(__func__, rules);                                           \
        if (refusal_ != CUDA_SUCCESS)                                                              \
            return finish(refusal_);                                                               \
    } while (0)

CUresult begin_call(const char *function, unsigned rules);
CUresult finish(CUresult result);
CUresult misuse(CUresult result, const char *what);
_Noreturn void crash(const char *what);
/* The driver's exit handler. */
void shut_down(void);
#define refuse(result, what) finish(misuse(result, what))

typedef enum resource {
    CONTEXT,
    STREAM,
    EVENT,
    MODULE,
    DEVICE_MEMORY,
    STAGING,
    REGISTRATION
} resource;
extern int live[REGISTRATION + 1];

void *allocate_zeroed(size_t size);

/* ---- Contexts (fake_contexts.c) -------------------------------------------------------------- */

struct CUctx_st {
    int references;
    cuda_stream legacy;
};

bool is_initialised(void);
bool is_forked(void);
cuda_context current_context(void);

/* ---- Streams (fake_streams.c, fake_queue.c) -------------------------------------------------- */

/* The point at which a stream has done its first `count` jobs. With no stream, it is long past. */
typedef struct mark {
    cuda_stream stream;
    int64_t count;
} mark;

typedef struct job {
    struct job *next;
    mark after;
    int64_t duration;
    int64_t gate;     /* waits until let_go has been called so many times */
    bool to_device;   /* waits while copies are held */
    void *to;         /* in the double's own memory, for a device address */
    const void *from; /* NULL for zeros */
    size_t size;
    finish_job finish; /* with rows, and in the double's own memory, for that kernel */
} job;

struct CUstream_st {
    cuda_stream next;
    cuda_context context;
    bool blocking, destroyed;
    job *first, *last;
    int64_t queued, done;
    int64_t busy_until; /* 0 until the first job has started */
    bool capturing, capture_broken;
    CUstreamCaptureMode capture_mode;
    pthread_t capturer;
};

extern cuda_stream streams; /* all that were ever made */

cuda_stream new_stream(cuda_context context, bool blocking);
/* Turns a handle into a stream that may take work now. Crashes on one that was destroyed. */
CUresult use_stream(cuda_stream *stream);
/* Queues the job, unless the stream is capturing, and returns the point after it. */
mark enqueue(cuda_stream stream, job work);
bool is_reached(mark point);
void wait_for(mark point);
bool is_in_use(const void *data, size_t size);
/* Whether the calling thread may make an unsafe call; if not, the capture is broken. */
bool unsafe_call_allowed(void);
void break_captures(void);

void hold(void *stream);
void let_go(void);

/* ---- Memory (fake_memory.c) ------------------------------------------------------------------ */

/* Where the bytes lie; NULL unless they are all inside one device buffer. */
void *device_bytes(const void *address, size_t size);
void read_later(void *stream, void *to, const void *from, size_t size);
void peek(void *to, const void *from, size_t size);

#endif
