/* Hearing FFmpeg's log, which would otherwise be printed, and is often the only sign of damage. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_COMPLAINTS_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_COMPLAINTS_H

/* The first error that was logged since `speaker` was last cleared. */
typedef struct complaints {
    const void *speaker; /* the context that logged it; NULL if there was none */
    char text[160];
} complaints;

/* Once in a process. */
void complaints_start(void);

/* From now on this thread's errors go there, and the rest of its log nowhere. With NULL, as in
 * other threads, the log goes where FFmpeg sends it by default. */
void complaints_listen(complaints *heard);

#endif
