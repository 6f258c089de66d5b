/* The calls of libcurl. It brings some thirty libraries with it and knows where the system keeps
 * its certificates, so the system's own is loaded, and only when a request is to be sent. */
#ifndef STOKER_STORAGE_HTTP_CURL_API_H
#define STOKER_STORAGE_HTTP_CURL_API_H

#include "base/buffer.h"

/* Appends a line with its version, or with what is missing; false when memory runs out. */
bool curl_describe(buffer *out);

#ifdef HAVE_CURL

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define CURL_CALLS(X)                                                                              \
    X(global_init) X(free) X(slist_append) X(slist_free_all) X(version_info)                       \
    X(easy_init) X(easy_reset) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_strerror)     \
    X(multi_init) X(multi_cleanup) X(multi_setopt) X(multi_add_handle) X(multi_remove_handle)      \
    X(multi_socket_action) X(multi_info_read)                                                      \
    X(url) X(url_set) X(url_get) X(url_cleanup)
/* clang-format on */

#define CURL_MEMBER(name) __typeof__(curl_##name) *(name);
extern struct curl_api {
    CURL_CALLS(CURL_MEMBER)
} curl;

/* Fills `curl`, once. */
stoker_status curl_load(stoker_error *err);

#endif

#endif
