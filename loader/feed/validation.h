/* Warning of a validation that would mislead: one that keeps training's habits, reads training's
 * samples, or numbers its classes differently. */
#ifndef STOKER_LOADER_FEED_VALIDATION_H
#define STOKER_LOADER_FEED_VALIDATION_H

#include "loader/schema/setup.h"

/* `s` was opened from `config`. It does nothing for a loader that trains. Where the `validation`
 * block names a dataset, this opens training's too, if it can. */
stoker_status validation_warn(const setup *s, const stoker_config *config, stoker_error *err);

#endif
