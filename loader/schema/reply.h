/* What a worker reports back with a batch. */
#ifndef STOKER_LOADER_SCHEMA_REPLY_H
#define STOKER_LOADER_SCHEMA_REPLY_H

#include "base/buffer.h"

/* A point from which a lane can be opened. Samples are counted from the lane's very first. */
typedef struct checkpoint {
    int64_t count;
    int64_t pass, pass_start; /* the pass that it lies in, and the count at which that began */
    uint64_t position_size;   /* 0 at the start of a pass */
    uint8_t position[STOKER_POSITION_MAX];
} checkpoint;

/* A reply is a run of notes. A batch of fixed shape from a map dataset has none, normally. */
typedef enum note_type {
    NOTE_TENSORS = 1, /* a tensor_location for every tensor */
    NOTE_SHAPES,      /* the same, with only the shapes of the stacked ones that go by the batch */
    NOTE_REPLACED,    /* a replaced_note */
    NOTE_LANE,        /* a lane_note */
    NOTE_CELLS,       /* a cells_note */
    NOTE_ODD_LABELS,  /* the index of a document whose labels are not its tokens */
    NOTE_FILTERED,    /* a filtered_note */
    NOTE_PROGRESS,    /* of job-wide lanes; see lane_plan.h */
    NOTE_TASK         /* for the trace */
} note_type;

typedef struct replaced_note {
    int64_t row, sample; /* in a packed batch, `row` counts pieces */
    int32_t worker;
    char message[sizeof((stoker_error *)0)->message + 4];
} replaced_note;

/* To add to the statistics. */
typedef struct cells_note {
    int64_t cells, padding;
} cells_note;

typedef struct filtered_note {
    int64_t rows;    /* that the batch has now */
    int64_t samples; /* that were taken out */
} filtered_note;

typedef struct lane_note {
    int64_t samples, rows;
    uint64_t ended;
    checkpoint latest;
} lane_note;

typedef struct task_note {
    int64_t worker, first, count;
    int64_t start, time, steps_time, decode_time;
} task_note;

/* `size` is a multiple of 8. NULL when memory runs out. */
void *reply_add(buffer *reply, note_type type, size_t size);

/* Moves `reply` past the next note of a type, and returns it; NULL if there is none of `size`. */
const void *reply_next(span *reply, note_type type, size_t size);

#endif
