#include "base/error.h"
#include "base/text/text.h"
#include "storage/http/curl_api.h"
#include "storage/http/transport.h"

#ifdef HAVE_CURL

static bool append_part(buffer *out, CURLU *url, CURLUPart part, unsigned flags, const char *after)
{
    char *text = NULL;
    bool ok = curl.url_get(url, part, &text, flags) == CURLUE_OK &&
              buffer_printf(out, "%s%s", text, after);
    curl.free(text);
    return ok;
}

static bool find_origin(CURLU *url, buffer *out)
{
    return append_part(out, url, CURLUPART_SCHEME, 0, "://") &&
           append_part(out, url, CURLUPART_HOST, 0, ":") &&
           append_part(out, url, CURLUPART_PORT, CURLU_DEFAULT_PORT, "");
}

static stoker_status move(http_request *r, CURLU *url, const char *location, buffer origins[2],
                          stoker_error *err)
{
    if (curl.url_set(url, CURLUPART_URL, (char *)r->url.data, CURLU_PATH_AS_IS) != CURLUE_OK ||
        !find_origin(url, &origins[0]) ||
        curl.url_set(url, CURLUPART_URL, location, CURLU_PATH_AS_IS) != CURLUE_OK ||
        !find_origin(url, &origins[1]))
        return FAIL(err, STOKER_ERROR_SYSTEM, "the server redirects to what is no valid URL");
    span from = {origins[0].data, origins[0].size}, to = {origins[1].data, origins[1].size};
    if (!text_starts_with(to, "https:") &&
        !(text_starts_with(to, "http:") && text_starts_with(from, "http:")))
        return FAIL(err, STOKER_ERROR_SYSTEM,
                    "the server redirects to %.*s, which is not https and is not followed",
                    SHOWN(to));
    if (!text_matches(from, to))
        r->headers.size = 0;
    r->url.size = 0;
    return append_part(&r->url, url, CURLUPART_URL, 0, "") ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status http_redirect(http_request *r, const char *location, stoker_error *err)
{
    buffer origins[2] = {{0}}, encoded = {0}; /* servers send spaces and UTF-8 as they are */
    CURLU *url = curl.url();
    stoker_status status = url && http_append_encoded(&encoded, location, "%/?#[]:@!$&'()*+,;=")
                               ? move(r, url, (char *)encoded.data, origins, err)
                               : FAIL_MEMORY(err);
    buffer_free(&encoded);
    curl.url_cleanup(url);
    buffer_free(&origins[0]);
    buffer_free(&origins[1]);
    return status;
}

#else

stoker_status http_redirect(http_request *r, const char *location, stoker_error *err)
{
    (void)r, (void)location;
    return FAIL(err, STOKER_ERROR_UNSUPPORTED, "following a redirect needs libcurl");
}

#endif
