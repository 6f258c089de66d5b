#include "storage/path_spelling.h"

#include <limits.h>
#include <stdio.h>

#include "base/text/unicode.h"
#include "storage/object.h"

static bool exists(span folder, span name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%.*s%.*s", (int)folder.size, (const char *)folder.data,
                    (int)name.size, (const char *)name.data) < PATH_MAX &&
           object_exists(path);
}

/* The name itself, unless only another form of it exists. */
static span spelling_in(span folder, span name, name_room *room)
{
    for (text_form form = FORM_COMPOSED; form <= FORM_DECOMPOSED; form++) {
        span other = name_in_form(name, form, room);
        if (!text_equals(other, name) && exists(folder, other) && !exists(folder, name))
            return other;
    }
    return name;
}

bool path_respell(char *path, size_t start, size_t capacity)
{
    bool changed = false;
    for (char *at = path + start; (at = strchr(at, '\\')); changed = true)
        *at = '/';
    for (char *at = path + start; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        name_room room;
        span folder = {(uint8_t *)path, (size_t)(at - path)};
        span name = {(uint8_t *)at, strcspn(at, "/")}, found = spelling_in(folder, name, &room);
        size_t after = strlen(at + name.size) + 1;
        if (found.data == name.data || folder.size + found.size + after > capacity)
            continue;
        memmove(at + found.size, at + name.size, after);
        memcpy(at, found.data, found.size);
        changed = true;
    }
    return changed;
}
