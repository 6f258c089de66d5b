/* Finding out whether a set's images are all of one size, so that they can be stacked although no
 * transform fixes it. */
#ifndef STOKER_LOADER_SCHEMA_IMAGE_SIZES_H
#define STOKER_LOADER_SCHEMA_IMAGE_SIZES_H

#include "loader/schema/setup.h"

/* Reads the headers of samples spread over a map dataset. If all that can be read agree, `output`
 * gets their shape. */
stoker_status image_sizes_find_common(const setup *s, const stage *maker, stoker_field *output,
                                      stoker_error *err);

#endif
