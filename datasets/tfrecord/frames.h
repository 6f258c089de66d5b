/* The records of a TFRecord file, each behind its length. Callers add the file's name to errors. */
#ifndef STOKER_DATASETS_TFRECORD_FRAMES_H
#define STOKER_DATASETS_TFRECORD_FRAMES_H

#include "storage/streams/byte_stream.h"

enum { FRAME_HEADER_SIZE = 12 };

/* Zero it, and open `bytes`. Free it in any case. */
typedef struct frame_reader {
    byte_stream bytes;
    int64_t start;  /* of the frame last read */
    span content;   /* valid until the next call */
    bool is_intact; /* else `content` does not match its checksum */
    buffer memory;
} frame_reader;

bool is_frame_header(span start);

/* STOKER_END after the last. A damaged length is an error, since no later frame can be found. */
stoker_status frame_next(frame_reader *r, stoker_error *err);
void frame_reader_free(frame_reader *r);

/* Whether the file begins with a frame, once it is unpacked; or is named as if it did. */
stoker_status is_tfrecord_file(const data_file *file, bool *yes, stoker_error *err);

#endif
