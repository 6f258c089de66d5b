/* The double's streams and graph captures. */
#include <string.h>

#include "test/cuda/fake.h"

static _Thread_local CUstreamCaptureMode thread_mode;
static _Thread_local cuda_stream per_thread_stream;

static bool is_relaxed(CUstreamCaptureMode mode)
{
    return (unsigned)mode == CUDA_CAPTURE_RELAXED;
}

bool unsafe_call_allowed(void)
{
    bool allowed = true;
    for (cuda_stream s = streams; s && !is_relaxed(thread_mode); s = s->next) {
        bool binds_us =
            (unsigned)s->capture_mode == CUDA_CAPTURE_GLOBAL ||
            (!is_relaxed(s->capture_mode) && pthread_equal(s->capturer, pthread_self()));
        if (s->capturing && binds_us) {
            s->capture_broken = true;
            allowed = false;
        }
    }
    return allowed;
}

void break_captures(void)
{
    for (cuda_stream s = streams; s; s = s->next)
        s->capture_broken |= s->capturing;
}

static void resolve(cuda_stream *stream)
{
    cuda_context context = current_context();
    if (!*stream || *stream == CUDA_LEGACY_STREAM) {
        *stream = context->legacy;
    } else if (*stream == CUDA_PER_THREAD_STREAM) {
        if (!per_thread_stream || per_thread_stream->context != context)
            per_thread_stream = new_stream(context, true);
        *stream = per_thread_stream;
    } else if ((*stream)->destroyed) {
        crash("the stream was destroyed");
    }
}

static bool is_shut_out(cuda_stream stream)
{
    for (cuda_stream s = streams; s; s = s->next)
        if (s->capturing && s->blocking && s->context->legacy == stream)
            return true;
    return false;
}

CUresult use_stream(cuda_stream *stream)
{
    resolve(stream);
    if (!is_shut_out(*stream))
        return CUDA_SUCCESS;
    break_captures();
    return misuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream broke a capture");
}

CUresult cuStreamCreate(cuda_stream *stream, unsigned flags)
{
    BEGIN(IN_CONTEXT);
    *stream = new_stream(current_context(), !(flags & CUDA_STREAM_NON_BLOCKING));
    live[STREAM]++;
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamDestroy_v2(cuda_stream stream)
{
    BEGIN(IN_CONTEXT | EFFECTIVE);
    resolve(&stream);
    stream->destroyed = true;
    live[STREAM]--;
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(cuda_stream stream)
{
    BEGIN(IN_CONTEXT | UNSAFE | EFFECTIVE);
    CUresult result = use_stream(&stream);
    if (result != CUDA_SUCCESS)
        return finish(result);
    if (stream->capturing) {
        stream->capture_broken = true;
        return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    }
    wait_for(enqueue(stream, (job){0}));
    return finish(CUDA_SUCCESS);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    BEGIN(is_relaxed(*mode) ? 0 : EFFECTIVE);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamGetCtx(cuda_stream stream, cuda_context *context)
{
    BEGIN(IN_CONTEXT);
    resolve(&stream);
    *context = stream->context;
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamIsCapturing(cuda_stream stream, CUstreamCaptureStatus *status)
{
    BEGIN(IN_CONTEXT);
    resolve(&stream);
    if (is_shut_out(stream))
        return finish(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *status = stream->capturing ? 1 + stream->capture_broken : 0;
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamBeginCapture_v2(cuda_stream stream, CUstreamCaptureMode mode)
{
    BEGIN(IN_CONTEXT);
    resolve(&stream);
    if (stream == stream->context->legacy || stream->capturing)
        return refuse(CUDA_ERROR_ILLEGAL_STATE, "this stream cannot begin a capture");
    stream->capturing = true;
    stream->capture_broken = false;
    stream->capture_mode = mode;
    stream->capturer = pthread_self();
    return finish(CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(cuda_stream stream, cuda_graph *graph)
{
    BEGIN(IN_CONTEXT);
    resolve(&stream);
    if (!stream->capturing)
        return refuse(CUDA_ERROR_ILLEGAL_STATE, "this stream is not capturing");
    stream->capturing = false;
    *graph = stream->capture_broken ? NULL : (cuda_graph)stream;
    return finish(*graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

CUresult cuGraphDestroy(cuda_graph graph)
{
    BEGIN(EFFECTIVE);
    return graph ? finish(CUDA_SUCCESS) : refuse(CUDA_ERROR_INVALID_VALUE, "no graph");
}
