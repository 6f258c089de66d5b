/* Writing a clip: each frame goes once through the steps for images, to all its places. */
#ifndef STOKER_TRANSFORMS_VIDEO_CLIP_WRITER_H
#define STOKER_TRANSFORMS_VIDEO_CLIP_WRITER_H

#include "transforms/image/codecs/image_input.h"
#include "transforms/pipeline.h"
#include "transforms/video/module.h"

#define MAX_CLIP_BYTES (4 * GIB)

/* It starts zeroed, and must not move. It keeps its memory from clip to clip. */
typedef struct clip_writer {
    pipeline *steps; /* an image pipeline */
    image_input in_hand;
    uint64_t seed;
    cell *output;
    buffer places;      /* of clip_place, by number */
    buffer distinct;    /* the numbers, each once */
    size_t written;     /* of the places */
    buffer first;       /* a frame that is made before the clip's shape is known */
    extent source;      /* the size of that frame before the steps */
    stoker_field frame; /* as the steps leave it */
    size_t frame_bytes;
} clip_writer;

/* `frame` describes the frames that will come. Free the writer after a failure too. */
stoker_status clip_writer_open(clip_writer *w, const stoker_field *frame, step_list steps,
                               stoker_error *err);

/* `numbers` are the frame for each place. The choice lasts until the next call. */
stoker_status clip_writer_begin(clip_writer *w, const int64_t *numbers, int64_t count,
                                frame_choice *choice, stoker_error *err);

/* Takes the next frame of that choice. */
stoker_status clip_writer_put(clip_writer *w, const image_input *frame, stoker_error *err);

void clip_writer_free(clip_writer *w);

#endif
