/* A video's packets, and which of them gives each frame of a plain decode from the start. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_VIDEO_INDEX_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_VIDEO_INDEX_H

#include "transforms/video/module.h"
#include "transforms/video/module/container.h"

typedef struct indexed_packet {
    int64_t position, time; /* in the stream's ticks, at which its frame is shown */
    int32_t size;
    bool is_key;
    bool is_hidden;  /* it is only decoded for others, as before the start of an edit */
    bool is_corrupt; /* by the container's word */
    bool is_damaged; /* by the decoder's, in a survey */
} indexed_packet;

/* A zeroed one is empty. */
typedef struct frame_list {
    buffer packets; /* an int32_t for each frame, in the order in which they are shown */
    buffer times;   /* as a timeline's */
    double slack;
} frame_list;

typedef struct video_index {
    uint64_t stamp;
    buffer packets; /* of indexed_packet, in the order of decoding */
    int reordering; /* as container_decoder takes it */
    /* One frame for each packet, by their times; empty unless that is what the codec gives. */
    frame_list promised;
    /* What a decoder gave; empty until someone has decoded it all. */
    frame_list surveyed;
} video_index;

static inline int64_t packet_count(const video_index *index)
{
    return (int64_t)(index->packets.size / sizeof(indexed_packet));
}

static inline indexed_packet *packet_at(const video_index *index, int64_t number)
{
    return (indexed_packet *)index->packets.data + number;
}

static inline int64_t frame_count(const frame_list *frames)
{
    return (int64_t)(frames->packets.size / sizeof(int32_t));
}

static inline int64_t packet_of_frame(const frame_list *frames, int64_t number)
{
    return ((const int32_t *)frames->packets.data)[number];
}

static inline timeline timeline_of(const frame_list *frames)
{
    return (timeline){frame_count(frames), (const double *)frames->times.data, frames->slack};
}

static inline bool is_same_packet(const indexed_packet *known, const AVPacket *p)
{
    return known->position == p->pos && known->size == p->size && known->time == p->pts;
}

#define FAIL_TOO_MANY_FRAMES(err)                                                                  \
    FAIL(err, STOKER_ERROR_DATA, "the video has more than the limit of %d frames", MAX_VIDEO_FRAMES)

/* Reads a container that has just been opened to its end. `index` is zeroed; free it after a
 * failure too. */
stoker_status video_index_scan(video_index *index, container *c, bool allow_truncated,
                               stoker_error *err);

/* Gives times to a list that has its packets, of which there must be some. */
stoker_status frame_list_time(frame_list *frames, const video_index *index, const container *c,
                              stoker_error *err);

size_t video_index_bytes(const video_index *index);
void video_index_free(video_index *index); /* and zeroes it */

#endif
