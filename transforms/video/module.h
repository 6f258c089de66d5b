/* What the library asks of the FFmpeg module, which is built from module/. Nothing here names a
 * type of FFmpeg's, so one library works with a module for any version of it. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_H

#include "base/file_source.h"
#include "transforms/audio/sound.h"
#include "transforms/image/picture.h"

enum { MAX_VIDEO_FRAMES = 1 << 24, MAX_FRAME_PIXELS = 1 << 26 };

/* When the frames of a plain decode from the start are shown. */
typedef struct timeline {
    int64_t count;       /* at least 1 */
    const double *times; /* in seconds, rising from 0; one more tells when the last frame ends */
    double slack;        /* by how much the container may have rounded them */
} timeline;

typedef struct video_frame {
    extent size;     /* as stored */
    int orientation; /* as EXIF numbers them */
    /* Gives `sink` the RGB pixels of `part`, exactly as converting the whole frame would. */
    stoker_status (*send)(const struct video_frame *self, region part, row_sink *sink,
                          stoker_error *err);
} video_frame;

typedef struct frame_choice {
    const int64_t *numbers; /* rising */
    int64_t count;
} frame_choice;

/* `choose` comes first, and then `take` for each number in turn. If the timeline proves wrong on
 * the way, or memory runs short, all begins again. Their failures are passed on as they are. */
typedef struct frame_taker {
    stoker_status (*choose)(struct frame_taker *self, timeline video, frame_choice *choice,
                            stoker_error *err);
    stoker_status (*take)(struct frame_taker *self, const video_frame *frame, stoker_error *err);
} frame_taker;

/* What is kept from one video to the next. It never changes a result. */
typedef struct video_reader video_reader;

typedef stoker_status error_setter(stoker_error *err, stoker_status status, const char *format,
                                   ...);

typedef struct ffmpeg_module {
    const char *stoker_version;              /* first, since the rest may differ in another */
    const char *(*start)(error_setter *set); /* comes first; gives FFmpeg's version */
    video_reader *(*reader_new)(bool allow_truncated);
    void (*reader_free)(video_reader *reader);
    stoker_status (*read_video)(video_reader *reader, file_source *file, frame_taker *taker,
                                stoker_error *err);
    /* Gives only the size and the orientation, as the container states them. */
    stoker_status (*read_header)(file_source *file, video_frame *out, stoker_error *err);
    stoker_status (*read_sound)(file_source *file, sound *out, stoker_error *err);
} ffmpeg_module;

/* The one symbol that the module exports. */
#define FFMPEG_MODULE_SYMBOL "stoker_ffmpeg_module"

#endif
