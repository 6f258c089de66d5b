#include "storage/paths/path_spelling.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/text/unicode.h"
#include "storage/object.h"

/* `why` is left as it is, unless a look fails. */
static bool exists(span folder, span name, stoker_error *why)
{
    char path[PATH_MAX];
    object_info info;
    return !error_is_mishap(why) &&
           snprintf(path, sizeof path, "%.*s%.*s", (int)folder.size, (const char *)folder.data,
                    (int)name.size, (const char *)name.data) < PATH_MAX &&
           (object_look(path, &info, why) == STOKER_OK || info.is_link);
}

/* The name itself, unless only another form of it exists. */
static span spelling_in(span folder, span name, name_room *room, stoker_error *why)
{
    for (text_form form = FORM_COMPOSED; form <= FORM_DECOMPOSED; form++) {
        span other = name_in_form(name, form, room);
        if (!text_equals(other, name) && exists(folder, other, why) && !exists(folder, name, why))
            return other;
    }
    return name;
}

stoker_status path_respell(char *path, size_t start, size_t capacity, bool *changed,
                           stoker_error *err)
{
    stoker_error why = {0};
    *changed = false;
    for (char *at = path + start; (at = strchr(at, '\\')); *changed = true)
        *at = '/';
    for (char *at = path + start; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        name_room room;
        span folder = {(uint8_t *)path, (size_t)(at - path)};
        span name = {(uint8_t *)at, strcspn(at, "/")},
             found = spelling_in(folder, name, &room, &why);
        size_t after = strlen(at + name.size) + 1;
        if (found.data == name.data || folder.size + found.size + after > capacity)
            continue;
        memmove(at + found.size, at + name.size, after);
        memcpy(at, found.data, found.size);
        *changed = true;
    }
    return error_is_mishap(&why) ? error_copy(err, &why) : STOKER_OK;
}
