/* Noticing a size whose unit was forgotten. It would work, and leave a cache or a shuffle empty. */
#ifndef STOKER_LOADER_CONFIG_BARE_SIZES_H
#define STOKER_LOADER_CONFIG_BARE_SIZES_H

#include "base/config/value.h"

/* Looks at a config, its dataset, and the sources of a mix. */
void bare_sizes_warn(const value *config, const stoker_hooks *hooks);

#endif
