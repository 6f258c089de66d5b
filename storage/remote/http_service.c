/* Plain web servers, where a path is a URL already. */
#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "storage/remote/service.h"

static bool is_escape(const char *at)
{
    return at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
}

/* A URL may come encoded, or end in a file's name as a table spells it. So what is valid stays, and
 * the rest is encoded; a "#" too, since a fragment could mean nothing here. */
static stoker_status prepare(void **state, const remote_ask *ask, http_request *out,
                             stoker_error *err)
{
    (void)state;
    const char *at = strstr(ask->path, "://") + strlen("://");
    at += strcspn(at, "/?");
    bool ok = buffer_printf(&out->url, "%.*s", (int)(at - ask->path), ask->path);
    for (; ok && *at; at++)
        ok = http_append_encoded(&out->url, (char[]){*at, '\0'},
                                 is_escape(at) ? "%" : "/?:@!$&'()*+,;=");
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

const remote_service http_service = {REMOTE_STORE("http://", false), prepare};
const remote_service https_service = {REMOTE_STORE("https://", false), prepare};
