#include "storage/http/message.h"

#include <strings.h>

#include "base/error.h"
#include "base/text/text.h"

/* Headers of both kinds are kept as "Name: value", each with a terminator. */
stoker_status http_add_header(http_request *r, const char *name, const char *value,
                              stoker_error *err)
{
    for (const char *at = value; *at; at++)
        if ((uint8_t)*at < ' ' || *at == '\x7f')
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "the value for the header %s holds a line break or another control "
                        "character",
                        name);
    if (!buffer_printf(&r->headers, "%s: %s", name, value))
        return FAIL_MEMORY(err);
    r->headers.size++;
    return STOKER_OK;
}

static bool is_unreserved(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           strchr("-._~", c);
}

bool http_append_encoded(buffer *out, const char *text, const char *kept)
{
    if (!buffer_reserve(out, out->size + 3 * strlen(text) + 1))
        return false;
    for (const char *at = text; *at; at++) {
        if (is_unreserved(*at) || strchr(kept, *at))
            out->data[out->size++] = (uint8_t)*at;
        else
            buffer_printf(out, "%%%02X", (uint8_t)*at);
    }
    out->data[out->size] = '\0';
    return true;
}

const char *http_header(const http_reply *r, const char *name)
{
    size_t length = strlen(name);
    for (size_t at = 0; at < r->headers.size;) {
        const char *line = (const char *)r->headers.data + at;
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
        at += strlen(line) + 1;
    }
    return NULL;
}

void http_request_free(http_request *r)
{
    buffer_free(&r->url);
    buffer_free(&r->headers);
    buffer_free(&r->body);
    *r = (http_request){0};
}

void http_reply_free(http_reply *r)
{
    buffer_free(&r->headers);
    buffer_free(&r->body);
    r->status = 0;
}
