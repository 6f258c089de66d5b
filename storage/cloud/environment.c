#include "storage/cloud/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/text/text.h"

const char *variable(const char *names)
{
    while (*names) {
        char name[64];
        size_t size = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)size, names);
        const char *text = getenv(name);
        if (text && *text)
            return text;
        names += size + (names[size] == ' ');
    }
    return NULL;
}

bool variable_is_true(const char *names)
{
    const char *text = variable(names);
    return text && text_is_among(text_trimmed(text_of(text)), "1 on yes true");
}

void path_from_variable(const char *names, const char *usual, char out[PATH_MAX])
{
    const char *path = variable(names) ?: usual, *home = variable("HOME");
    bool at_home = home && path[0] == '~' && path[1] == '/';
    snprintf(out, PATH_MAX, "%s%s", at_home ? home : "", path + at_home);
}

stoker_status settings_file_read(const char *path, buffer *out, stoker_error *err)
{
    stoker_error why;
    if (access(path, F_OK) != 0) {
        error_set_errno(&why, STOKER_ERROR_IO, errno, "%s", path);
        return error_is_mishap(&why) ? error_copy(err, &why) : STOKER_END;
    }
    TRY(file_read_all(path, 16 * MIB, out, err));
    span text = text_without_mark((span){out->data, out->size});
    if (text_has(text, '\0'))
        return FAIL(err, STOKER_ERROR_CONFIG, "%s looks like UTF-16; save it as UTF-8", path);
    memmove(out->data, text.data, text.size + 1);
    out->size = text.size;
    return STOKER_OK;
}
