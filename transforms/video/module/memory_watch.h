/* Noticing that an allocation of FFmpeg's has failed.
 *
 * FFmpeg often carries on after one, with other pixels or fewer packets, or calls the file damaged.
 * The only sign is the ENOMEM that malloc leaves in errno. The library's callbacks may change
 * errno, so a watch stands between them and the module, and looks before each. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_MEMORY_WATCH_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_MEMORY_WATCH_H

#include "transforms/video/module.h"

typedef struct memory_watch {
    file_source file; /* a job uses these two */
    frame_taker taker;

    file_source *real_file;
    frame_taker *real_taker;
    bool has_run_out;
} memory_watch;

typedef stoker_status watched_job(memory_watch *watch, void *user, stoker_error *err);

/* If memory runs out, the job runs once more, and then fails with STOKER_ERROR_MEMORY. */
stoker_status run_watching_memory(watched_job *job, void *user, file_source *file,
                                  frame_taker *taker, stoker_error *err);

/* If so, the job must keep nothing that it has learnt. */
bool memory_ran_out(memory_watch *watch);

#endif
