/* What a state says of the data and the options that it was saved with. */
#ifndef STOKER_LOADER_STATE_ORIGIN_H
#define STOKER_LOADER_STATE_ORIGIN_H

#include "loader/loader.h"

/* Adds those keys to a state that has its `place`. False when memory runs out. */
bool state_origin_write(stoker_loader *l, json_t *state);

/* Fails, saying what differs, unless this loader can go on in the state's order. */
stoker_status state_origin_check(const stoker_loader *l, const json_t *state, stoker_error *err);

/* Appends to a refusal the options that differ from the state's, with both values. */
void state_origin_add_differences(const stoker_loader *l, const json_t *state, stoker_error *err);

#endif
