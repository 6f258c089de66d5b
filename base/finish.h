/* Finishing images: turning interleaved 8-bit levels into the floats that `normalize` and `output`
 * ask for. Under `finish: device` a GPU does it, and the code here defines what it must give. */
#ifndef STOKER_BASE_FINISH_H
#define STOKER_BASE_FINISH_H

#include "stoker.h"

enum { MAX_FINISH_CHANNELS = 3, MAX_FINISHED_FIELDS = 16 };

/* Channel c's level becomes level * scale[c] + bias[c], rounded after each operation. */
typedef struct pixel_ending {
    stoker_dtype dtype; /* float32, float16 or bfloat16 */
    int channels;
    int channels_first;
    int images_per_row; /* the frames of a clip, times the copies of a `count` */
    float scale[MAX_FINISH_CHANNELS], bias[MAX_FINISH_CHANNELS];
} pixel_ending;

/* One field of one batch. It is also the GPU kernel's argument, so its layout is fixed. */
typedef struct finish_job {
    const uint8_t *levels;
    void *values;
    const int64_t *indices; /* a row whose index is -1 is padding, and becomes zeros */
    int64_t rows;
    int64_t pixels; /* of one image */
    pixel_ending ending;
} finish_job;

void finish_pixels(const finish_job *job);

/* Where that field lies in every slot, which begins with the indices. */
typedef struct finish_order {
    pixel_ending ending;
    int64_t rows;
    size_t levels_offset;
    size_t values_offset; /* in the memory for finished values */
    size_t row_levels;    /* or the most, if the shape goes by the batch */
    size_t size_offset;   /* in that case the slot has their true number here; else 0 */
} finish_order;

/* A zeroed one has nothing to do. */
typedef struct finishing {
    int count;
    size_t slot_bytes; /* the orders read no more of a slot */
    size_t bytes;      /* of all finished values of a batch */
    finish_order orders[MAX_FINISHED_FIELDS];
} finishing;

/* The job for a filled slot. `copy` is where the job is to read that slot, and `values` where it is
 * to write. It stays inside the order's room, whatever the slot holds. */
finish_job finish_job_for(const finish_order *order, const uint8_t *slot, const void *copy,
                          void *values);

#endif
