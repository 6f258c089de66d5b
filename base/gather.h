/* Copying scattered rows into a batch, at the speed of memory. */
#ifndef STOKER_BASE_GATHER_H
#define STOKER_BASE_GATHER_H

#include "stoker.h"

/* Writes `count` rows of `bytes` each, one after another. */
void gather_rows(const uint8_t *const *rows, size_t count, size_t bytes, uint8_t *out);

#endif
