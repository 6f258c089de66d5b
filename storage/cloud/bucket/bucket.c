#include "storage/cloud/bucket/bucket.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-_"

stoker_status bucket_path_parse(const char *path, bucket_path *out, stoker_error *err)
{
    const char *name = strstr(path, "://") + strlen("://");
    size_t size = strcspn(name, "/");
    if (size == 0 || size >= sizeof out->bucket || strspn(name, NAME_LETTERS) < size ||
        *name == '.')
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "expected %.*sBUCKET/KEY, with only letters, digits, dots, dashes and "
                    "underscores in the bucket's name",
                    (int)(name - path), path);
    snprintf(out->bucket, sizeof out->bucket, "%.*s", (int)size, name);
    out->key = name + size + (name[size] == '/');
    return STOKER_OK;
}

bool bucket_asks_for_folder(const remote_ask *ask)
{
    bucket_path path;
    return ask->purpose != ASK_OWN && bucket_path_parse(ask->path, &path, NULL) == STOKER_OK &&
           (!*path.key || text_ends_with(text_of(path.key), "/"));
}

stoker_status bucket_append_target(buffer *url, const remote_ask *ask, const bucket_path *path,
                                   stoker_error *err)
{
    const page_request *page = ask->detail;
    bool ok = ask->purpose != ASK_OWN
                  ? buffer_printf(url, "/") && http_append_encoded(url, path->key, "/")
                  : buffer_printf(url, "/?") &&
                        append_parameter(url, "continuation-token=", page->token) &&
                        buffer_printf(url, "%s%sencoding-type=url&list-type=2",
                                      page->token ? "&" : "", page->deep ? "" : "delimiter=%2F&") &&
                        append_parameter(url, "&prefix=", path->key);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static void explain_refusal(const kept_credential *user, const bucket_advice *advice, int status,
                            const char *code, reply_judgement *out)
{
    const char *remedy = advice->to_be_allowed;
    if (credential_is_empty(&user->now))
        remedy = advice->to_log_in;
    else if (text_is_among(text_of(code), "InvalidAccessKeyId InvalidSecurity"))
        remedy = "the store does not know that key, so check it and the endpoint";
    else if (text_is_among(text_of(code), "SignatureDoesNotMatch"))
        remedy = "the secret key does not belong to the access key";
    else if (status == 401 || strstr(code, "Token"))
        remedy = "the token has expired or is wrong, so log in again";
    EXPLAIN(out, "the store refuses %s%s%s; %s", credential_owner(user), *code ? " with " : "",
            code, remedy);
}

/* S3 may answer 200 and then fail. */
static bool is_broken_listing(span body)
{
    span text = text_trimmed(body);
    return text_ends_with(text, "</Error>") ||
           (memmem(text.data, text.size, "<ListBucketResult", strlen("<ListBucketResult")) &&
            !text_ends_with(text, "</ListBucketResult>"));
}

void bucket_judge(kept_credential *user, const bucket_advice *advice, const remote_ask *ask,
                  const http_request *sent, reply_judgement *out)
{
    int status = ask->reply.status;
    if (status / 100 == 2) {
        if (ask->reply.body.size > 0 && is_broken_listing(body_of(&ask->reply))) {
            out->verdict = REPLY_LATER;
            EXPLAIN(out, "the store broke off its listing");
        }
        return;
    }
    error_code code = error_code_of(&ask->reply);
    span word = text_of(code.text);
    if (text_is_among(word, "RequestTimeout SlowDown")) {
        out->verdict = REPLY_LATER;
    } else if (text_is_among(word, "RequestTimeTooSkewed")) {
        EXPLAIN(out, "this machine's clock is more than 15 minutes off the store's; set it right");
    } else if (text_is_among(word, "InvalidObjectState")) {
        EXPLAIN(out, "the object is archived; restore it first");
    } else if (text_is_among(word, "UserProjectMissing")) {
        EXPLAIN(out, "its readers pay; set GOOGLE_CLOUD_QUOTA_PROJECT to the project to bill");
    } else if (text_is_among(word, "NoSuchBucket")) {
        out->verdict = REPLY_FAILED;
        EXPLAIN(out, "%.*s has no such bucket; check the name and the endpoint",
                SHOWN(url_authority((const char *)sent->url.data)));
    } else if (status == 401 || status == 403 ||
               (status == 400 && (word.size == 0 || strstr(code.text, "Token")))) {
        out->verdict = credential_doubt(user, sent) ? REPLY_AGAIN : REPLY_FAILED;
        explain_refusal(user, advice, status, code.text, out);
    } else if (word.size > 0 && status != 404 && status != 412 && status != 416) {
        EXPLAIN(out, "the store answers %s", code.text);
    }
}
