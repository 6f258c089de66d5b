#include "storage/cloud/sigv4.h"

#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/text.h"
#include "storage/cloud/crypto.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct hex {
    char text[2 * sizeof(digest) + 1];
} hex;

typedef struct signature {
    char time[20], scope[160], names[160];
    buffer text; /* the canonical request, and then what follows from it */
} signature;

static hex hex_of(const digest *d)
{
    hex out = {""};
    for (size_t i = 0; i < 2 * sizeof d->bytes; i++)
        out.text[i] = "0123456789abcdef"[(d->bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    return out;
}

static stoker_status add_headers(http_request *request, const signing *how, const char *body_hash,
                                 signature *s, stoker_error *err)
{
    char host[320];
    snprintf(host, sizeof host, "%.*s", SHOWN(url_authority((const char *)request->url.data)));
    const char *const headers[][2] = {
        {"host", host},
        {"x-amz-content-sha256", body_hash},
        {"x-amz-date", s->time},
        {"x-amz-request-payer", how->requester_pays ? "requester" : ""},
        {"x-amz-security-token", how->signer->token},
    };
    for (size_t i = 0, used = 0; i < COUNT_OF(headers); i++) {
        if (!*headers[i][1])
            continue;
        TRY(http_add_header(request, headers[i][0], headers[i][1], err));
        if (!buffer_printf(&s->text, "%s:%s\n", headers[i][0], headers[i][1]))
            return FAIL_MEMORY(err);
        used += (size_t)snprintf(s->names + used, sizeof s->names - used, "%s%s", i ? ";" : "",
                                 headers[i][0]);
    }
    return STOKER_OK;
}

static stoker_status hash_request(http_request *request, const signing *how, signature *s,
                                  digest *out, stoker_error *err)
{
    span authority = url_authority((const char *)request->url.data);
    const char *path = (const char *)authority.data + authority.size, *query = strchrnul(path, '?');
    TRY(sha256((span){request->body.data, request->body.size}, out, err));
    hex body_hash = hex_of(out);
    if (!buffer_printf(&s->text, "%s\n%.*s\n%s\n", request->method ?: "GET", (int)(query - path),
                       path, query + (*query == '?')))
        return FAIL_MEMORY(err);
    TRY(add_headers(request, how, body_hash.text, s, err));
    if (!buffer_printf(&s->text, "\n%s\n%s", s->names, body_hash.text))
        return FAIL_MEMORY(err);
    return sha256((span){s->text.data, s->text.size}, out, err);
}

static stoker_status sign(http_request *request, const signing *how, signature *s,
                          stoker_error *err)
{
    digest hash, proof;
    char secret[sizeof how->signer->secret + 4], day[9], text[640];
    TRY(hash_request(request, how, s, &hash, err));
    snprintf(secret, sizeof secret, "AWS4%s", how->signer->secret);
    snprintf(day, sizeof day, "%.8s", s->time);
    snprintf(s->scope, sizeof s->scope, "%s/%s/%s/aws4_request", day, how->region, how->service);
    snprintf(text, sizeof text, ALGORITHM "\n%s\n%s\n%s", s->time, s->scope, hex_of(&hash).text);

    /* Each result is the key for the next. */
    const char *const chain[] = {day, how->region, how->service, "aws4_request", text};
    span key = text_of(secret);
    for (size_t i = 0; i < COUNT_OF(chain); i++, key = (span){proof.bytes, sizeof proof.bytes})
        TRY(hmac_sha256(key, text_of(chain[i]), &proof, err));
    snprintf(text, sizeof text, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
             how->signer->key, s->scope, s->names, hex_of(&proof).text);
    return http_add_header(request, "Authorization", text, err);
}

stoker_status sigv4_sign(http_request *request, const signing *how, stoker_error *err)
{
    signature s = {0};
    struct tm now;
    strftime(s.time, sizeof s.time, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    stoker_status status = sign(request, how, &s, err);
    buffer_free(&s.text);
    return status;
}
