/* A lane's checkpoint, as saved states hold it. */
#ifndef STOKER_LOADER_FEED_CHECKPOINT_JSON_H
#define STOKER_LOADER_FEED_CHECKPOINT_JSON_H

#include <jansson.h>

#include "loader/schema/reply.h"

#define MAX_LANE_COUNT ((int64_t)1 << 48)

/* An object, or NULL when memory runs out. */
json_t *checkpoint_save(const checkpoint *point);

/* False unless the object holds a sound one. It may have other keys too. */
bool checkpoint_load(checkpoint *point, json_t *saved);

#endif
