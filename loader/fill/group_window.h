/* Packing and bucketing as a lane is read. A window is a run of the lane's samples, kept as their
 * stages left them and grouped by their sizes. Images that are bucketed by aspect ratio are kept as
 * they were read, and their stages run when their batch is written.
 * Where it ends depends only on where it starts, so a
 * lane's place is the start of a window. What these functions choose is part of the order format.
 */
#ifndef STOKER_LOADER_FILL_GROUP_WINDOW_H
#define STOKER_LOADER_FILL_GROUP_WINDOW_H

#include "loader/fill/lane_reader.h"
#include "loader/order/planner/groups.h"

/* A zeroed one is empty. */
typedef struct group_window {
    bool is_whole; /* the rest describes a window of the reader's lane */
    lane_place start, next;
    buffer store;   /* of samples; a piece's `position` is where its sample starts */
    buffer samples; /* a piece for each */
    group_list groups;
    piece rest; /* under `split`: what the rows leave of the last sample, if it has a count */
} group_window;

/* Makes the window hold the lane's unit `next`; STOKER_END if there is none. Every error is a fault
 * of the lane. */
stoker_status group_window_move_to(group_window *w, lane_reader *lane, const lane_entry *wanted,
                                   stoker_error *err);

/* Write a unit that the window holds: a packed row, or the rows of a bucket, which are counted in
 * `given->samples`. Both leave bad samples out, or fail for them, as `on_error` says; but a bad
 * image keeps its row, which is not valid. */
stoker_status group_window_write_row(const group_window *w, rows *r, int64_t row,
                                     lane_progress *given, stoker_error *err);
stoker_status group_window_write_bucket(const group_window *w, lane_reader *lane, int64_t epoch,
                                        lane_progress *given, stoker_error *err);

void group_window_free(group_window *w);

#endif
