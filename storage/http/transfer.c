#include "storage/http/transfer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/text/text.h"
#include "storage/http/curl_api.h"

#ifdef HAVE_CURL

enum { MOST_HEADER_BYTES = 256 << 10, MOST_FAILURE_BYTES = 64 << 10, RECEIVED_AT_ONCE = 120 << 10 };

static size_t take_header(char *data, size_t one, size_t size, void *user)
{
    (void)one;
    transfer *x = user;
    buffer *headers = &x->reply.headers;
    span line = text_trimmed((span){(uint8_t *)data, size});
    x->last_arrival = clock_now();
    if (text_starts_with(line, "HTTP/")) { /* what came before was a proxy's, or a 100 */
        long status = 0;
        curl.easy_getinfo(x->handle, CURLINFO_RESPONSE_CODE, &status);
        x->reply.status = (int)status;
        headers->size = 0;
        return size;
    }
    if (line.size == 0)
        return size;
    bool kept = headers->size + line.size < MOST_HEADER_BYTES &&
                buffer_reserve(headers, max_i64(KIB / 2, headers->size + line.size + 1)) &&
                buffer_append(headers, line.data, line.size) && buffer_append(headers, "", 1);
    return kept ? size : 0;
}

static bool append_draining(transfer *x, span more)
{
    buffer *body = &x->reply.body;
    while (x->drain && body->size + more.size > BODY_PIECE) {
        size_t fitting = BODY_PIECE - body->size;
        if (!buffer_append(body, span_skip(&more, fitting), fitting))
            return false;
        if (x->drain(x)) {
            x->drained += BODY_PIECE;
            body->size = 0;
        } else {
            x->drain = NULL;
        }
    }
    return buffer_append(body, more.data, more.size);
}

static size_t take_body(char *data, size_t one, size_t size, void *user)
{
    (void)one;
    transfer *x = user;
    buffer *body = &x->reply.body;
    size_t limit = x->reply.status / 100 == 2 ? x->limit : MOST_FAILURE_BYTES;
    curl_off_t length = -1;
    x->last_arrival = clock_now();
    if (!body->data)
        curl.easy_getinfo(x->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (length > (curl_off_t)limit || size > limit - body->size - (size_t)x->drained) {
        x->end = TRANSFER_TOO_LONG;
        return 0;
    }
    length = x->drain ? min_i64(length, BODY_PIECE) : length;
    if (length > 0 && !body_pool_take(x->transport->bodies, (size_t)length, body))
        return 0;
    return append_draining(x, (span){(uint8_t *)data, size}) ? size : 0;
}

static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)unused, (void)purpose;
    return fd_above_stdio(
        socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol));
}

static bool add_line(transfer *x, const char *line)
{
    struct curl_slist *longer = curl.slist_append(x->header_list, line);
    if (longer)
        x->header_list = longer;
    return longer != NULL;
}

#define ENCODING "Accept-Encoding: "

static bool set_headers(transfer *x)
{
    const buffer *own = &x->request->headers;
    char line[512];
    bool has_encoding = own->size > 0 && memmem(own->data, own->size, ENCODING, strlen(ENCODING));
    bool ok = add_line(x, "User-Agent: stoker/" STOKER_VERSION) &&
              (has_encoding || add_line(x, ENCODING "identity"));
    for (size_t at = 0; ok && at < own->size; at += strlen((char *)own->data + at) + 1)
        ok = add_line(x, (char *)own->data + at);
    if (x->size > 0) {
        snprintf(line, sizeof line, "Range: bytes=%" PRId64 "-%" PRId64, x->offset,
                 x->offset + x->size - 1);
        ok = ok && add_line(x, line);
    }
    if (x->if_match && snprintf(line, sizeof line, "If-Match: %s", x->if_match) < (int)sizeof line)
        ok = ok && add_line(x, line);
    curl.easy_setopt(x->handle, CURLOPT_HTTPHEADER, x->header_list);
    return ok;
}

static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static void set_certificates(transfer *x)
{
    static const char *const names[] = {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"};
    const char *bundle = x->request->ca_bundle, *folder = variable("SSL_CERT_DIR");
    for (size_t i = 0; !bundle && i < COUNT_OF(names); i++)
        bundle = variable(names[i]);
    if (bundle)
        curl.easy_setopt(x->handle, CURLOPT_CAINFO, bundle);
    /* Without a folder, libcurl parses the bundle once, rather than for each connection. */
    char *usual = NULL;
#if LIBCURL_VERSION_NUM >= 0x075400
    curl.easy_getinfo(x->handle, CURLINFO_CAINFO, &usual);
#endif
    if (folder || bundle || usual)
        curl.easy_setopt(x->handle, CURLOPT_CAPATH, folder);
}

static void set_method(transfer *x)
{
    const http_request *r = x->request;
    if (!r->method || strcmp(r->method, "GET") == 0)
        return;
    if (strcmp(r->method, "HEAD") == 0) {
        curl.easy_setopt(x->handle, CURLOPT_NOBODY, 1L);
        return;
    }
    curl.easy_setopt(x->handle, CURLOPT_POSTFIELDSIZE, (long)r->body.size);
    curl.easy_setopt(x->handle, CURLOPT_POSTFIELDS, r->body.data ? (char *)r->body.data : "");
    curl.easy_setopt(x->handle, CURLOPT_CUSTOMREQUEST, r->method);
}

bool transfer_configure(transfer *x)
{
    CURL *h = x->handle;
    span url = text_of((const char *)x->request->url.data);
    curl.easy_setopt(h, CURLOPT_PRIVATE, x);
    curl.easy_setopt(h, CURLOPT_ERRORBUFFER, x->cause);
    curl.easy_setopt(h, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(h, CURLOPT_PATH_AS_IS, 1L);
    /* Stores limit the speed of a connection, and HTTP/2 would put all requests on one. */
    curl.easy_setopt(h, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(h, CURLOPT_BUFFERSIZE, (long)RECEIVED_AT_ONCE);
    curl.easy_setopt(h, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl.easy_setopt(h, CURLOPT_HEADERFUNCTION, take_header);
    curl.easy_setopt(h, CURLOPT_HEADERDATA, x);
    curl.easy_setopt(h, CURLOPT_WRITEFUNCTION, take_body);
    curl.easy_setopt(h, CURLOPT_WRITEDATA, x);
    /* CURLOPT_QUICK_EXIT, since 7.87: stopping does not wait for a name to be looked up. */
    curl.easy_setopt(h, (CURLoption)322, 1L); /* NOLINT(clang-analyzer-optin.core.EnumCast*) */
    if (x->request->no_proxy)
        curl.easy_setopt(h, CURLOPT_PROXY, "");
    if (text_starts_with(url, "https://"))
        set_certificates(x);
    set_method(x);
    /* Without a URL it ends as malformed, so no endpoint can lead to a file or another protocol. */
    bool is_web = text_starts_with(url, "http://") || text_starts_with(url, "https://");
    return (!is_web || curl.easy_setopt(h, CURLOPT_URL, url.data) == CURLE_OK) && set_headers(x);
}

static transfer_end explain(transfer *x, CURLcode code)
{
    const char *advice = "";
    transfer_end end = TRANSFER_REFUSED;
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        advice = "; if a private authority signed it, name its certificate in SSL_CERT_FILE";
        break;
    case CURLE_SSL_CACERT_BADFILE:
        advice = "; see to AWS_CA_BUNDLE, CURL_CA_BUNDLE, REQUESTS_CA_BUNDLE or SSL_CERT_FILE";
        break;
    case CURLE_URL_MALFORMAT:
        strcpy(x->cause, "this is no valid http:// or https:// URL");
        break;
    case CURLE_UNSUPPORTED_PROTOCOL:
        break;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        end = TRANSFER_NO_ADDRESS;
        break;
    default:
        end = TRANSFER_BROKEN;
    }
    size_t length = strlen(x->cause);
    snprintf(x->cause + length, sizeof x->cause - length, "%s%s",
             length ? "" : curl.easy_strerror(code), advice);
    return end;
}

void transfer_conclude(transfer *x, int curl_code)
{
    buffer *body = &x->reply.body;
    if (buffer_reserve(body, body->size + 1))
        body->data[body->size] = '\0';
    if (!body->data || body->size == body->capacity)
        x->end = explain(x, CURLE_OUT_OF_MEMORY);
    else if (curl_code != CURLE_OK && x->end != TRANSFER_TOO_LONG)
        x->end = explain(x, (CURLcode)curl_code);
}

#endif
