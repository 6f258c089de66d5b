/* The options `part` and `validation`: one config for training and for validation. */
#ifndef STOKER_LOADER_CONFIG_PART_H
#define STOKER_LOADER_CONFIG_PART_H

#include "loader/config/config.h"
#include "loader/config/settings.h"

/* Under `part: validation`, rewrites the config's tree as its `validation` block says, and warns
 * through its hooks of what is unfit for validating. A second call does nothing. After a failure
 * the config is only good for freeing. */
stoker_status config_apply_part(stoker_config *config, stoker_error *err);

#endif
