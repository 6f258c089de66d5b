/* Telling the machine's failures from the data's. */
#ifndef STOKER_BASE_MISHAP_H
#define STOKER_BASE_MISHAP_H

#include "base/error.h"

/* A shortage, or a failure of a disk or a file server. Another rank or run would not meet it, so
 * nothing may be concluded from it: not that a file is absent, and not a size or a schema. */
static inline bool error_is_mishap(const stoker_error *err)
{
    return error_is_shortage(err) || error_is_of_disk(err);
}

/* A disk's error is normally a bad sample. Where that would move or drop other samples, this makes
 * it a failure of the machine, which no reader moves past. */
static inline stoker_status blame_the_disk(stoker_status status, stoker_error *err)
{
    return status == STOKER_ERROR_IO && error_is_of_disk(err) ? (err->status = STOKER_ERROR_SYSTEM)
                                                              : status;
}

/* Most decoders report a failed allocation as damaged data, but malloc leaves its mark in errno.
 * Clear errno before such a call, and pass its status through this. */
static inline stoker_status unless_out_of_memory(stoker_status status, stoker_error *err)
{
    return status == STOKER_ERROR_DATA && errno == ENOMEM ? FAIL_MEMORY(err) : status;
}

#endif
