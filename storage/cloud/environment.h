/* The variables and files in which users keep their settings for a cloud. */
#ifndef STOKER_STORAGE_CLOUD_ENVIRONMENT_H
#define STOKER_STORAGE_CLOUD_ENVIRONMENT_H

#include <limits.h>

#include "base/buffer.h"

/* The first of the variables, as in "AWS_REGION AWS_DEFAULT_REGION", that is set and not empty; or
 * NULL. */
const char *variable(const char *names);
bool variable_is_true(const char *names);

/* Writes the path that a variable holds, or else `usual`, with a leading "~" as the home folder. */
void path_from_variable(const char *names, const char *usual, char out[PATH_MAX]);

/* Gives the text without a byte order mark, and with a terminator. STOKER_END if there is no such
 * file. Free `out` after a failure too. */
stoker_status settings_file_read(const char *path, buffer *out, stoker_error *err);

#endif
