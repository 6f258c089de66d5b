#include "transforms/video/module/memory_watch.h"

#include <stddef.h>

#include "base/error.h"

/* malloc also leaves ENOMEM when it cannot grow its heap and finds room elsewhere. That room is
 * still there on the second try. */
enum { TRIES = 2 };

bool memory_ran_out(memory_watch *watch)
{
    return watch->has_run_out |= errno == ENOMEM;
}

static stoker_status read_bytes(file_source *self, int64_t offset, void *data, size_t size,
                                stoker_error *err)
{
    memory_watch *watch = (memory_watch *)self;
    if (memory_ran_out(watch))
        return FAIL_MEMORY(err);
    stoker_status status = watch->real_file->read(watch->real_file, offset, data, size, err);
    errno = 0; /* the status says all */
    return status;
}

static void will_stream(file_source *self, int64_t end)
{
    memory_watch *watch = (memory_watch *)self;
    if (!memory_ran_out(watch))
        watch->real_file->will_stream(watch->real_file, end);
    errno = 0;
}

static memory_watch *watch_of(frame_taker *taker)
{
    return (memory_watch *)(void *)((char *)taker - offsetof(memory_watch, taker));
}

static stoker_status choose(frame_taker *self, timeline video, frame_choice *choice,
                            stoker_error *err)
{
    memory_watch *watch = watch_of(self);
    return memory_ran_out(watch) ? FAIL_MEMORY(err)
                                 : watch->real_taker->choose(watch->real_taker, video, choice, err);
}

/* The mark stays afterwards, since FFmpeg converts the frame during this call. */
static stoker_status take(frame_taker *self, const video_frame *frame, stoker_error *err)
{
    memory_watch *watch = watch_of(self);
    return memory_ran_out(watch) ? FAIL_MEMORY(err)
                                 : watch->real_taker->take(watch->real_taker, frame, err);
}

stoker_status run_watching_memory(watched_job *job, void *user, file_source *file,
                                  frame_taker *taker, stoker_error *err)
{
    for (int i = 0; i < TRIES; i++) {
        memory_watch watch = {*file, {choose, take}, file, taker};
        watch.file.read = read_bytes;
        watch.file.will_stream = will_stream;
        errno = 0;
        stoker_status status = job(&watch, user, err);
        if (!memory_ran_out(&watch) || status == STOKER_INTERRUPTED)
            return status;
    }
    return FAIL_MEMORY(err);
}
