#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/printable.h"
#include "base/text/secrets.h"

enum { MESSAGE_SIZE = sizeof((stoker_error *)0)->message };

static void store_message(stoker_error *err, char *text)
{
    hide_url_secrets(text);
    printable_copy(err->message, MESSAGE_SIZE, text);
}

STOKER_PRINTF(3, 0)
static void set_error(stoker_error *err, stoker_status status, const char *format, va_list args)
{
    char text[8 * MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, args);
    *err = (stoker_error){.status = status, .sample = -1, .worker = -1};
    store_message(err, text);
}

stoker_status stoker_fail(stoker_error *err, stoker_status status, const char *format, ...)
{
    if (err) {
        va_list args;
        va_start(args, format);
        set_error(err, status, format, args);
        va_end(args);
    }
    return status;
}

void error_set_errno(stoker_error *err, stoker_status status, int number, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    set_error(err, status_for_errno(number, status), format, args);
    va_end(args);
    char scratch[128];
    error_append(err, ": %s", strerror_r(number, scratch, sizeof scratch));
    if (number == EMFILE)
        error_append(err, "; raise `ulimit -n`");
    errno = err->system_errno = number;
}

void error_prefix(stoker_error *err, const char *format, ...)
{
    if (!err)
        return;
    char text[8 * MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text - MESSAGE_SIZE - 2, format, args);
    va_end(args);
    size_t length = strlen(text);
    snprintf(text + length, sizeof text - length, ": %s", err->message);
    store_message(err, text);
}

void error_append(stoker_error *err, const char *format, ...)
{
    if (!err)
        return;
    char text[8 * MESSAGE_SIZE];
    size_t length = strlen(err->message);
    memcpy(text, err->message, length);
    va_list args;
    va_start(args, format);
    vsnprintf(text + length, sizeof text - length, format, args);
    va_end(args);
    store_message(err, text);
}

bool error_mentions(const stoker_error *err, const char *name)
{
    stoker_error shown;
    stoker_fail(&shown, STOKER_OK, "%s", name);
    return strstr(err->message, shown.message) != NULL;
}

stoker_status error_copy(stoker_error *err, const stoker_error *cause)
{
    if (err)
        *err = *cause;
    return cause->status;
}

stoker_status error_adopt(stoker_error *err, stoker_status returned, const char *callback)
{
    char said[MESSAGE_SIZE];
    snprintf(said, sizeof said, "%.*s", MESSAGE_SIZE - 1, err->message);
    store_message(err, said);
    if (!err->message[0])
        snprintf(err->message, MESSAGE_SIZE, "%s returned %d with no message", callback, returned);
    err->status = returned < 0 ? returned : STOKER_ERROR_DATA;
    if (returned == STOKER_ERROR_TIMEOUT) /* which would promise that nothing is lost */
        err->status = STOKER_ERROR_IO;
    err->status = status_for_errno(err->system_errno, err->status);
    err->sample = -1;
    err->worker = -1;
    return err->status;
}
