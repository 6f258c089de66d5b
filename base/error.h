/* Filling a stoker_error. Nothing here allocates, and every `err` may be NULL. Messages are kept
 * printable, so any text may go into one. */
#ifndef STOKER_BASE_ERROR_H
#define STOKER_BASE_ERROR_H

#include <errno.h>

#include "stoker.h"

/* Returns from the calling function unless `call` gives STOKER_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        stoker_status try_status_ = (call);                                                        \
        if (try_status_ != STOKER_OK)                                                              \
            return try_status_;                                                                    \
    } while (0)

/* A lack of memory or descriptors says nothing of the data or the config, whoever meets it. */
static inline stoker_status status_for_errno(int number, stoker_status status)
{
    if (status != STOKER_ERROR_IO && status != STOKER_ERROR_DATA && status != STOKER_ERROR_CONFIG)
        return status;
    if (number == ENOMEM)
        return STOKER_ERROR_MEMORY;
    return number == EMFILE || number == ENFILE || number == ENOBUFS ? STOKER_ERROR_SYSTEM : status;
}

/* Each of these fills `err` and gives the status. They are macros so that static analysis sees
 * which status that is. FAIL_ERRNO appends errno's text, and goes by status_for_errno. */
#define FAIL(err, status, ...) (stoker_fail(err, status, __VA_ARGS__), status)
#define FAIL_ERRNO(err, status, ...)                                                               \
    (error_set_errno(err, status, errno, __VA_ARGS__), status_for_errno(errno, status))
#define FAIL_MEMORY(err) FAIL(err, STOKER_ERROR_MEMORY, "out of memory")

void error_set_errno(stoker_error *err, stoker_status status, int number, const char *format, ...)
    STOKER_PRINTF(4, 5);

/* Puts "<context>: " before the message, or text after it. */
void error_prefix(stoker_error *err, const char *format, ...) STOKER_PRINTF(2, 3);
void error_append(stoker_error *err, const char *format, ...) STOKER_PRINTF(2, 3);

/* Passes `status` on, with `name` before the message if it is an error. */
static inline stoker_status error_name(stoker_status status, const char *name, stoker_error *err)
{
    if (status < 0)
        error_prefix(err, "%s", name);
    return status;
}

bool error_mentions(const stoker_error *err, const char *name); /* `err` is not NULL here */

/* Whether a store was down, or refused a read, as it does once credentials have expired. No reader
 * may move past what it was denied. */
static inline bool error_holds_up(const stoker_error *err)
{
    return err->status == STOKER_ERROR_UNAVAILABLE ||
           (err->status == STOKER_ERROR_SYSTEM && err->system_errno == EREMOTEIO);
}

/* Whether a disk or a file server failed. */
static inline bool error_is_of_disk(const stoker_error *err)
{
    return err->system_errno == EIO || err->system_errno == ESTALE;
}

/* Whether a store held a read up, or the wait for one was interrupted, or memory, descriptors or
 * processes ran out, or base/mishap.h blamed a disk, so that another try might succeed. */
static inline bool error_is_shortage(const stoker_error *err)
{
    return err->status == STOKER_ERROR_MEMORY || error_holds_up(err) ||
           err->status == STOKER_INTERRUPTED ||
           (err->status == STOKER_ERROR_SYSTEM &&
            (err->system_errno == EAGAIN || error_is_of_disk(err) ||
             status_for_errno(err->system_errno, STOKER_ERROR_IO) != STOKER_ERROR_IO));
}

/* Errors that say nothing about the sample, and would not come again on another run. */
static inline bool is_runtime_failure(stoker_status status)
{
    return status == STOKER_ERROR_MEMORY || status == STOKER_ERROR_ARGUMENT ||
           status == STOKER_ERROR_SYSTEM || status == STOKER_ERROR_WORKER ||
           status == STOKER_ERROR_UNAVAILABLE;
}

/* Copies `cause` and returns its status. */
stoker_status error_copy(stoker_error *err, const stoker_error *cause);

/* Around a user's callback, which may fail without a word or with a status that is no error:
 * `error_adopt` leaves a complete error in `err` (not NULL here) and returns its status. */
static inline void error_clear(stoker_error *err)
{
    err->message[0] = '\0';
    err->system_errno = 0;
}
stoker_status error_adopt(stoker_error *err, stoker_status returned, const char *callback);

#endif
