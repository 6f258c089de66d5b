/* `normalize` and `output`, which close an image's or an array's list of steps, in either order. */
#ifndef STOKER_TRANSFORMS_ENDING_H
#define STOKER_TRANSFORMS_ENDING_H

#include "transforms/step_list.h"

enum { LAYOUT_HWC, LAYOUT_CHW };

typedef struct ending {
    const value *normalize, *output; /* their items in the list, or NULL */
    const value *mean, *std;
    stoker_dtype dtype; /* 0 unless given */
    int layout;
} ending;

step_table ending_steps;

bool is_ending_step(const value *item);

/* Adds an item to `end`, which starts zeroed. Any other step is an unknown one. */
stoker_status ending_read(ending *end, const value *item, stoker_error *err);

/* What comes out: the dtype given, or float32 after normalize, or else `input`. */
stoker_dtype ending_dtype(const ending *end, stoker_dtype input);

#endif
