/* Reading the samples of one lane. A worker keeps its lanes open from batch to batch. When one is
 * not where a plan needs it, it is opened again at a checkpoint and read on to that point; so
 * recovering, resuming and rewinding are all the same thing. */
#ifndef STOKER_LOADER_FILL_LANE_READER_H
#define STOKER_LOADER_FILL_LANE_READER_H

#include "loader/fill/rows.h"
#include "loader/order/job_sources.h"

typedef enum lane_fault {
    LANE_SOUND,
    LANE_NOT_OPENED,
    LANE_HELD_UP, /* by a shortage or an outage */
    LANE_BARRED   /* by a read that kills its worker, or since it cannot be read twice */
} lane_fault;

/* Set the first three members, and zero the rest. */
typedef struct lane_reader {
    rows *rows;
    job_source *source;
    bool is_job_wide; /* else it is one of a rank's own */

    lane_name name;
    bool in_use; /* the rest describes a lane that was opened */
    bool open, ended;
    lane_fault fault; /* after an error: LANE_SOUND if that was only a bad sample's */
    void *cursor;
    int64_t asked_ahead; /* of an indexed source: how many of the pass's samples */
    int64_t count;       /* samples read */
    int64_t index;       /* of the last */
    checkpoint latest;   /* always in the current pass */
    int64_t empty_passes;
} lane_reader;

/* Makes sample number `count` the next, reading any before it into row 0 and forgetting all staged
 * values but a packed batch's. `known` is not past it. STOKER_END if the lane ends sooner. */
stoker_status lane_move_to(lane_reader *lane, lane_name name, const checkpoint *known,
                           int64_t count, stoker_error *err);

/* The first gives STOKER_END at the end of a pass, and the second if no pass follows. The third
 * calls both, and so gives it only at the lane's end. */
stoker_status lane_read_in_pass(lane_reader *lane, int64_t row, stoker_error *err);
stoker_status lane_start_next_pass(lane_reader *lane, stoker_error *err);
stoker_status lane_read(lane_reader *lane, int64_t row, stoker_error *err);

/* Runs the stages on the sample just read. */
stoker_status lane_commit(lane_reader *lane, int64_t row, stoker_error *err);
/* The same for one that was put back, which was the lane's sample `number`. */
stoker_status lane_commit_earlier(lane_reader *lane, int64_t row, int64_t number, int64_t index,
                                  stoker_error *err);

/* Reads and commits a row, and applies `on_error`. */
stoker_status lane_fill_row(lane_reader *lane, int64_t row, stoker_error *err);

/* Brings `latest` up to date, if the dataset can tell where it is. */
void lane_ask_position(lane_reader *lane);

/* Closes it until the next move, and passes the error on. */
stoker_status lane_fail(lane_reader *lane, lane_fault fault, stoker_error *err);

/* Puts the worker and the lane before the message of a fault. */
void lane_name_fault(const lane_reader *lane, stoker_error *err);

void lane_close(lane_reader *lane);

#endif
