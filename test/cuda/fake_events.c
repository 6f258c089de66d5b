/* The double's events. They are never freed, so that a use after destruction can be told. */
#include "test/cuda/fake.h"

struct CUevent_st {
    cuda_event next;
    cuda_context context;
    bool blocking, destroyed;
    mark point; /* long past until the event is recorded */
    cuda_stream captured_in;
};

static cuda_event events;

/* Whether the event marks real work that the host can ask about. */
static CUresult check_real(cuda_event event)
{
    if (!event || event->destroyed)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "not a live event");
    if (!event->captured_in)
        return CUDA_SUCCESS;
    event->captured_in->capture_broken = true;
    return misuse(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
}

CUresult cuEventCreate(cuda_event *event, unsigned flags)
{
    BEGIN(IN_CONTEXT);
    if ((flags & ~CUDA_EVENT_BLOCKING) != CUDA_EVENT_NO_TIMING)
        return refuse(CUDA_ERROR_INVALID_VALUE, "only events without timing are modelled");
    cuda_event made = allocate_zeroed(sizeof *made);
    *made = (struct CUevent_st){events, current_context(), flags & CUDA_EVENT_BLOCKING};
    *event = events = made;
    live[EVENT]++;
    return finish(CUDA_SUCCESS);
}

CUresult cuEventDestroy_v2(cuda_event event)
{
    BEGIN(IN_CONTEXT | EFFECTIVE);
    if (!event || event->destroyed)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "not a live event");
    event->destroyed = true;
    live[EVENT]--;
    return finish(CUDA_SUCCESS);
}

CUresult cuEventRecord(cuda_event event, cuda_stream stream)
{
    BEGIN(IN_CONTEXT);
    CUresult result = use_stream(&stream);
    if (result != CUDA_SUCCESS)
        return finish(result);
    if (!event || event->destroyed || event->context != stream->context)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "not a live event of the stream's context");
    event->captured_in = stream->capturing ? stream : NULL;
    event->point = enqueue(stream, (job){0});
    return finish(CUDA_SUCCESS);
}

CUresult cuEventQuery(cuda_event event)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    CUresult result = check_real(event);
    if (result == CUDA_SUCCESS && !is_reached(event->point))
        result = CUDA_ERROR_NOT_READY;
    return finish(result);
}

CUresult cuEventSynchronize(cuda_event event)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    CUresult result = check_real(event);
    if (result != CUDA_SUCCESS)
        return finish(result);
    if (!event->blocking)
        misuse(CUDA_SUCCESS, "a wait for this event spins on a CPU");
    wait_for(event->point);
    return finish(check_real(event));
}

CUresult cuStreamWaitEvent(cuda_stream stream, cuda_event event, unsigned flags)
{
    BEGIN(IN_CONTEXT);
    CUresult result = flags ? misuse(CUDA_ERROR_INVALID_VALUE, "unknown flags") : check_real(event);
    if (result == CUDA_SUCCESS)
        result = use_stream(&stream);
    if (result != CUDA_SUCCESS)
        return finish(result);
    if (stream->capturing) {
        stream->capture_broken = true;
        return refuse(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture waited for outside work");
    }
    enqueue(stream, (job){.after = event->point});
    return finish(CUDA_SUCCESS);
}
