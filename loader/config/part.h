/* The options `part` and `validation`: one config for training and for validation. */
#ifndef STOKER_LOADER_CONFIG_PART_H
#define STOKER_LOADER_CONFIG_PART_H

#include "loader/config/config.h"
#include "loader/config/settings.h"

/* Whether `part: validation` is set, and not applied yet. */
bool config_awaits_validation(const stoker_config *config);

/* If so, rewrites the config as its `validation` block says, and keeps what it was in `training`.
 * After a failure the config is only good for freeing. */
stoker_status config_apply_part(stoker_config *config, stoker_error *err);

#endif
