#include "storage/cloud/credentials/credential.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/object.h"

#define LONGEST_MARGIN (600 * SECOND)
#define TRUSTING_TIME (10 * SECOND)

static stoker_status copy_part(char *out, size_t capacity, const char *part, stoker_error *err)
{
    span text = text_trimmed(text_of(part ?: ""));
    if (text.size >= capacity)
        return FAIL(err, STOKER_ERROR_CONFIG, "a key or a token is longer than %zu bytes",
                    capacity - 1);
    memcpy(out, text.data, text.size);
    out[text.size] = '\0';
    return STOKER_OK;
}

stoker_status credential_fill(credential *out, const char *key, const char *secret,
                              const char *token, stoker_error *err)
{
    if (!key != !secret)
        return FAIL(err, STOKER_ERROR_CONFIG, "there is %s",
                    key ? "an access key but no secret key" : "a secret key but no access key");
    TRY(copy_part(out->key, sizeof out->key, key, err));
    TRY(copy_part(out->secret, sizeof out->secret, secret, err));
    return copy_part(out->token, sizeof out->token, token, err);
}

void credential_name(credential *c, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(c->owner, sizeof c->owner, format, arguments);
    va_end(arguments);
}

stoker_status credential_add_bearer(const credential *c, http_request *request, stoker_error *err)
{
    char value[sizeof c->token + 8];
    snprintf(value, sizeof value, "Bearer %s", c->token);
    return c->token[0] ? http_add_header(request, "Authorization", value, err) : STOKER_OK;
}

/* Each process has a moment of its own, so that a machine's workers do not all ask at once. */
static int64_t renewal_time(const kept_credential *k)
{
    int64_t half = (k->now.expires - k->found_at) / 2;
    int64_t margin = half < LONGEST_MARGIN ? half : LONGEST_MARGIN;
    return k->now.expires - margin + margin / 128 * ((int64_t)getpid() * 37 % 64);
}

static void search(kept_credential *k, credential_finder find, void *user)
{
    credential found = {0};
    bool had_one = !credential_is_empty(&k->now);
    stoker_status status = find(user, &found, &k->failure);
    if (status == STOKER_END && had_one)
        status = FAIL(&k->failure, STOKER_ERROR_UNAVAILABLE, "they are no longer there");
    int64_t now = wall_clock();
    if (status == STOKER_OK || status == STOKER_END) {
        bool is_same = !strcmp(found.key, k->now.key) && !strcmp(found.token, k->now.token);
        k->trusted_to = k->is_doubted && is_same ? now + TRUSTING_TIME : 0;
        k->now = found;
        k->found_at = now;
        k->is_doubted = false;
        k->failure.status = STOKER_OK;
    } else if (status > 0) {
        stoker_fail(&k->failure, STOKER_ERROR_UNAVAILABLE,
                    "the search for credentials was stopped");
        return;
    } else if (had_one) {
        /* What has worked before may work again, as when the user logs in anew. */
        error_prefix(&k->failure, "cannot renew the credentials of %s", k->now.owner);
        k->failure.status = STOKER_ERROR_UNAVAILABLE;
    }
    int64_t left = k->is_doubted ? 0 : k->now.expires - now;
    k->next_try = now + (left / 8 > SECOND ? left / 8 : SECOND);
}

stoker_status credential_refresh(kept_credential *k, credential_finder find, void *user,
                                 stoker_error *err)
{
    int64_t now = wall_clock();
    bool is_due = !k->found_at || k->is_doubted || (k->now.expires && now >= renewal_time(k));
    if (is_due && now >= k->next_try)
        search(k, find, user);
    bool still_serves = k->found_at && !k->is_doubted && (!k->now.expires || now < k->now.expires);
    return k->failure.status == STOKER_OK || still_serves ? STOKER_OK
                                                          : error_copy(err, &k->failure);
}

bool credential_doubt(kept_credential *k, const http_request *sent)
{
    if (k->is_doubted || !headers_mention(sent, k->now.key) || !headers_mention(sent, k->now.token))
        return true;
    if (wall_clock() < k->trusted_to)
        return false;
    k->is_doubted = true;
    k->next_try = 0;
    return true;
}

const char *credential_owner(const kept_credential *k)
{
    return credential_is_empty(&k->now) ? "an anonymous user" : k->now.owner;
}

bool credential_describe(const kept_credential *k, buffer *out)
{
    const credential *c = &k->now;
    size_t size = strlen(c->key);
    int64_t minutes = (c->expires - wall_clock()) / (60 * SECOND);
    return !k->found_at ||
           (buffer_printf(out, "as: %s", credential_owner(k)) &&
            (size < 16 || buffer_printf(out, " (the access key ends in %s)", c->key + size - 4)) &&
            (!c->expires ||
             buffer_printf(out, ", to be renewed within %d min", (int)minutes + 1)) &&
            buffer_printf(out, "\n"));
}
