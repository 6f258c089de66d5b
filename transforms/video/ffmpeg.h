/* Loading the FFmpeg module, which happens once in a process, and only when it is needed. */
#ifndef STOKER_TRANSFORMS_VIDEO_FFMPEG_H
#define STOKER_TRANSFORMS_VIDEO_FFMPEG_H

#include "transforms/video/module.h"

/* Fails with what to install. `need` begins that message: "decoding video". */
stoker_status ffmpeg_load(const char *need, const ffmpeg_module **module, stoker_error *err);

/* Appends a line on FFmpeg's version, or on why there is none. */
bool ffmpeg_describe(buffer *out);

/* Whether a file's first bytes are those of MP4 or M4A, Matroska or WebM, bare AAC, or WMA. */
bool ffmpeg_takes_sound(span head);

/* Gives the file's part, at its own rate and with its own channels; or less if it ends early.
 * `format` names the file's, for messages. */
stoker_status ffmpeg_decode_sound(file_source *file, const char *format, sound *out,
                                  stoker_error *err);

#endif
