/* An HTTP request and its reply, as plain data. Zeroed ones are empty. */
#ifndef STOKER_STORAGE_HTTP_MESSAGE_H
#define STOKER_STORAGE_HTTP_MESSAGE_H

#include "base/buffer.h"

typedef struct http_request {
    const char *method;    /* a constant; NULL is GET */
    buffer url;            /* encoded and terminated, as buffer_printf leaves it; sent as it is */
    buffer headers;        /* for the URL's own host: a redirect to another drops them all */
    buffer body;           /* of a POST or a PUT */
    const char *ca_bundle; /* in place of the usual ones; it must outlive the request */
    bool no_proxy;
    int64_t patience; /* how long nothing may arrive; 0 for the usual */
} http_request;

typedef struct http_reply {
    int status;
    buffer headers;
    buffer body; /* with a terminator after `size` */
} http_reply;

/* Fails, without showing the value, if that holds a control character. */
stoker_status http_add_header(http_request *r, const char *name, const char *value,
                              stoker_error *err);

/* Appends `text` with all but letters, digits, "-._~" and the bytes in `kept` as %XX, and leaves a
 * terminator. False when memory runs out. */
bool http_append_encoded(buffer *out, const char *text, const char *kept);

/* The value of the first header of that name, in any case, or NULL. */
const char *http_header(const http_reply *r, const char *name);

void http_request_free(http_request *r);
void http_reply_free(http_reply *r);

#endif
