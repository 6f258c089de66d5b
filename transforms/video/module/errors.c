#include "transforms/video/module/errors.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

static error_setter *set_error;

void errors_start(error_setter *set)
{
    set_error = set;
}

stoker_status stoker_fail(stoker_error *err, stoker_status status, const char *format, ...)
{
    char text[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return set_error(err, status, "%s", text);
}

stoker_status error_copy(stoker_error *err, const stoker_error *cause)
{
    if (err)
        *err = *cause;
    return cause->status;
}
