/* One stream of a file, as packets. FFmpeg reads only through the file_source, and opens nothing.
 */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_CONTAINER_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_CONTAINER_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "base/file_source.h"
#include "transforms/video/module/complaints.h"

/* Set `file` and `type`, and zero the rest. It must not move while it is open. */
typedef struct container {
    file_source *file;
    enum AVMediaType type;

    AVFormatContext *format;
    AVStream *stream;
    AVPacket *packet; /* the last that was read */
    int64_t next;     /* the number of the next in the stream; or LOST after a seek */
    bool has_sought;  /* since it was opened, so its packets' times may be off */
    bool is_mp4;
    bool can_glance; /* nothing in FFmpeg looks into the packets before they are decoded */

    AVIOContext *io;
    int64_t position;
    int64_t unread_start, unread_end;
    stoker_error failure; /* the file_source's first, which outranks what FFmpeg makes of it */
    complaints heard;
} container;

enum { LOST = -1 };

/* Opens it at its first packet, and may open it again. Close it after a failure too. */
stoker_status container_open(container *c, stoker_error *err);
void container_close(container *c);

/* Gives STOKER_END after the last packet, and STOKER_ERROR_DATA if the file is cut short or its
 * structure is damaged. */
stoker_status container_read(container *c, stoker_error *err);

/* The same, but the packet's bytes may be left unread, and are then arbitrary. */
stoker_status container_glance(container *c, stoker_error *err);

/* Goes to a key packet at about this time or before. False if it cannot; then open it again. */
bool container_seek(container *c, int64_t time);

/* The error for a call of FFmpeg's that gave `code`. `what` begins the message. */
stoker_status container_fail(const container *c, int code, const char *what, stoker_error *err);

/* A decoder for the stream, which starts no thread. Free it after a failure too. `reordering` is
 * the most frames that may be decoded before one and shown after it. */
stoker_status container_decoder(container *c, int reordering, AVCodecContext **out,
                                stoker_error *err);

#endif
