/* Telling the machine's failures from the data's. */
#ifndef STOKER_BASE_MISHAP_H
#define STOKER_BASE_MISHAP_H

#include "base/error.h"

/* A shortage, or a failure of a disk or a file server. Another rank or run would not meet it, so
 * nothing may be concluded from it: not that a file is absent, and not a size or a schema. */
static inline bool error_is_mishap(const stoker_error *err)
{
    return error_is_shortage(err) || err->system_errno == EIO || err->system_errno == ESTALE;
}

/* Most decoders report a failed allocation as damaged data, but malloc leaves its mark in errno.
 * Clear errno before such a call, and pass its status through this. */
static inline stoker_status unless_out_of_memory(stoker_status status, stoker_error *err)
{
    return status == STOKER_ERROR_DATA && errno == ENOMEM ? FAIL_MEMORY(err) : status;
}

#endif
