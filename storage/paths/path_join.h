/* Naming a file below a folder, in whichever store that lies. */
#ifndef STOKER_STORAGE_PATHS_PATH_JOIN_H
#define STOKER_STORAGE_PATHS_PATH_JOIN_H

#include "base/text/text.h"

/* An http:// or https:// URL, which alone has a query and percent escapes. */
static inline bool is_web_address(const char *path)
{
    return text_starts_with(text_of(path), "http://") ||
           text_starts_with(text_of(path), "https://");
}

/* Whether a name that data holds is a URL of some store. */
bool name_is_url(span name);

/* Writes "folder/name", cut short if need be. Below a URL it does what a file system would with "."
 * and "..", and escapes what a web address cannot hold. */
void path_join(char *out, size_t capacity, span folder, span name);

#endif
