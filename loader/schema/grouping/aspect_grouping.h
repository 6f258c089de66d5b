/* The part of a grouping that is particular to buckets by aspect ratio. */
#ifndef STOKER_LOADER_SCHEMA_GROUPING_ASPECT_GROUPING_H
#define STOKER_LOADER_SCHEMA_GROUPING_ASPECT_GROUPING_H

#include "loader/schema/grouping/grouping.h"

/* For grouping_read, which has set `aspects`. With only one shape, it leaves no grouping. */
stoker_status aspect_grouping_read(grouping *g, const settings *s, const stages *steps,
                                   stoker_error *err);

/* The packed size of an image's cell, upright; -1 if its header is bad. So too if the cell holds
 * only the start of a file, and the rest could say otherwise. */
int64_t aspect_grouping_size(const cell *image);

/* As grouping_check_size. */
stoker_status aspect_grouping_check(const grouping *g, const stoker_sample *sample, int64_t planned,
                                    stoker_error *err);

#endif
