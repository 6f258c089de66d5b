/* Which source of a mix stands at each position, and at which of its own turns.
 *
 * A run follows the timeline of its config. Once it has loaded a state with other sources or
 * weights, it follows a second timeline that begins there, from the cursors that the state held. */
#ifndef STOKER_LOADER_ORDER_MIX_MIXER_H
#define STOKER_LOADER_ORDER_MIX_MIXER_H

#include "loader/order/mix/source_cursor.h"
#include "loader/order/mix/timeline.h"
#include "loader/order/order.h"

typedef struct mix_change {
    bool holds; /* not before a change, or after a seek to before it */
    int64_t pass, position;
    int64_t sample; /* of the run, there */
    int64_t units;  /* the groups that the run had taken there */
    timeline timeline;
    source_cursor *cursors;
} mix_change;

/* Zeroed, it mixes nothing. */
typedef struct mixer {
    int count;
    int64_t length, copies; /* as in the order */
    bool goes_on;           /* from pass to pass; else all passes are alike */
    timeline timeline;
    mix_change change;
} mixer;

/* A position whose sample is still to be handed over; the others are as in an owed_turn. */
typedef struct owed_position {
    int64_t position, first, end;
} owed_position;

/* Where a feed stands: all before `position` is handed over but what is owed, which rises. */
typedef struct standpoint {
    int64_t pass, position;
    const owed_position *owed;
    int64_t owed_count;
} standpoint;

/* Free it after a failure too. */
stoker_status mixer_open(mixer *m, const dataset_extras *mix, const order *o, stoker_error *err);
void mixer_free(mixer *m);
void mix_change_free(mix_change *c, int sources);

/* Whether a position comes at or after the change. */
bool mixer_is_changed_at(const mixer *m, int64_t pass, int64_t position);

/* The samples of the run before a position. */
int64_t mixer_sample_at(const mixer *m, int64_t pass, int64_t position);

int mixer_at(mixer *m, int64_t pass, int64_t position, owed_turn *turn);
const mixture *mixer_weights_at(const mixer *m, int64_t pass, int64_t position);

/* One for each source, for source_cursors_free; NULL when memory runs out. */
source_cursor *mixer_cursors(mixer *m, standpoint at);

#endif
