/* Feeding a video's packets to its decoder by their numbers, and the two ways to a clip's frames.
 */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_DECODING_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_DECODING_H

#include "transforms/video/module/pixels.h"
#include "transforms/video/module/video_index.h"

/* One video on its way to a taker. Set the first four and zero the rest. */
typedef struct decoding {
    container *container;
    video_index *index;
    rgb_frame *rgb;
    frame_taker *taker;

    AVCodecContext *decoder;
    AVFrame *frame;
    int64_t fed; /* the last packet */
} decoding;

/* Hears what comes of the packets, by their numbers. A failure ends the feeding. */
typedef struct listener {
    stoker_status (*frame)(struct listener *self, int64_t packet, const AVFrame *frame,
                           stoker_error *err);
    void (*damage)(struct listener *self, int64_t packet);
} listener;

/* Starts with a new decoder. End it after a failure too. */
stoker_status decoding_begin(decoding *d, stoker_error *err);
void decoding_end(decoding *d);

/* Decodes one packet, and goes to it first if it is not the next. If it `may_skip`, it does so only
 * if other frames refer to it. */
stoker_status decoding_feed(decoding *d, int64_t packet, bool may_skip, listener *l,
                            stoker_error *err);

/* Gives the frames that the decoder still holds, and readies it to start at any key packet. */
stoker_status decoding_drain(decoding *d, listener *l, stoker_error *err);

/* `cause` may be "". */
stoker_status fail_damaged(const frame_list *frames, int64_t packet, const char *cause,
                           stoker_error *err);

/* Goes by the promised frames, and decodes only what the clip needs. Gives STOKER_END if the
 * promise proves false. */
stoker_status decode_by_seeking(decoding *d, stoker_error *err);

/* Trusts nothing: surveys the frames unless that has been done, and decodes from the start. */
stoker_status decode_from_start(decoding *d, stoker_error *err);

#endif
