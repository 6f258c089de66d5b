/* s3://BUCKET/KEY, at Amazon or at any store that has its API. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/bucket/bucket.h"
#include "storage/cloud/credentials/aws.h"
#include "storage/cloud/environment.h"
#include "storage/cloud/services.h"
#include "storage/cloud/sigv4.h"
#include "storage/cloud/xml.h"

typedef struct s3_state {
    aws_settings settings;
    buffer endpoint; /* empty for Amazon's own */
    char *ca_bundle;
    bool requester_pays;
    json_t *regions; /* of the buckets that have turned out to lie elsewhere */
    kept_credential user;
} s3_state;

static const bucket_advice ADVICE = {
    "no credentials were found, so set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "it needs s3:GetObject and s3:ListBucket there. If the bucket's readers pay, set "
    "AWS_REQUEST_PAYER=requester, and if it is public, try AWS_NO_SIGN_REQUEST=true"};

static void free_state(void *state)
{
    s3_state *s = state;
    aws_settings_free(&s->settings);
    buffer_free(&s->endpoint);
    free(s->ca_bundle);
    json_decref(s->regions);
    free(s);
}

static stoker_status read_settings(s3_state *s, stoker_error *err)
{
    TRY(aws_settings_read(&s->settings, err));
    TRY(aws_own_endpoint(&s->settings, "s3", &s->endpoint, err));
    s->requester_pays =
        text_is_among(text_of(variable("AWS_REQUEST_PAYER") ?: ""), "requester true");
    const char *bundle = aws_setting(&s->settings, "AWS_CA_BUNDLE", "ca_bundle");
    bool has_memory = (!bundle || (s->ca_bundle = strdup(bundle))) && (s->regions = json_object());
    return has_memory ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status make_state(void **state, stoker_error *err)
{
    s3_state *s = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    stoker_status status = read_settings(s, err);
    if (status == STOKER_OK)
        *state = s;
    else
        free_state(s);
    return status;
}

static const char *region_of(const s3_state *s, const char *bucket)
{
    return json_member(s->regions, bucket) ?: aws_region(&s->settings);
}

/* A name with a dot would not match the host's certificate. */
static bool goes_in_host(const s3_state *s, const char *bucket)
{
    const char *style = aws_setting(&s->settings, "", "s3.addressing_style") ?: "";
    return !bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] &&
           (s->endpoint.size ? strcmp(style, "virtual") == 0 : strcmp(style, "path") != 0);
}

static bool append_bucket(buffer *url, const s3_state *s, const char *bucket)
{
    char usual[128];
    const char *region = region_of(s, bucket);
    snprintf(usual, sizeof usual, "https://s3.%s.%s", region, aws_domain(region));
    const char *endpoint = s->endpoint.size ? (const char *)s->endpoint.data : usual;
    const char *host = (const char *)url_authority(endpoint).data;
    return goes_in_host(s, bucket)
               ? buffer_printf(url, "%.*s%s.%s", (int)(host - endpoint), endpoint, bucket, host)
               : buffer_printf(url, "%s/%s", endpoint, bucket);
}

static stoker_status make_request(void **state, const remote_ask *ask, http_request *out,
                                  stoker_error *err)
{
    bucket_path path;
    TRY(bucket_path_parse(ask->path, &path, err));
    if (!*state)
        TRY(make_state(state, err));
    s3_state *s = *state;
    TRY(credential_refresh(&s->user, aws_find_credential, NULL, err));
    if (!append_bucket(&out->url, s, path.bucket))
        return FAIL_MEMORY(err);
    TRY(bucket_append_target(&out->url, ask, &path, err));
    out->ca_bundle = s->ca_bundle;
    signing how = {&s->user.now, region_of(s, path.bucket), "s3", s->requester_pays};
    return credential_is_empty(how.signer) ? STOKER_OK : sigv4_sign(out, &how, err);
}

static stoker_status prepare(void **state, const remote_ask *ask, http_request *out,
                             stoker_error *err)
{
    return bucket_asks_for_folder(ask) ? fail_as_no_file(err)
                                       : as_refusal(make_request(state, ask, out, err), err);
}

static bool was_meant_for(const http_request *sent, const char *region)
{
    char in_signature[80], in_host[80];
    snprintf(in_signature, sizeof in_signature, "/%s/s3/", region);
    snprintf(in_host, sizeof in_host, "s3.%s.", region);
    return headers_mention(sent, "Credential=") ? headers_mention(sent, in_signature)
                                                : strstr((char *)sent->url.data, in_host) != NULL;
}

/* True if the reply says that the request went to the wrong region. */
static bool judge_region(s3_state *s, const remote_ask *ask, const http_request *sent,
                         reply_judgement *out)
{
    bucket_path path;
    buffer text = {0};
    int status = ask->reply.status;
    if ((status / 100 != 3 && status != 400) || bucket_path_parse(ask->path, &path, NULL) < 0)
        return false;
    const char *region = http_header(&ask->reply, "x-amz-bucket-region")
                             ?: xml_find(body_of(&ask->reply), "Region", &text);
    if (region && aws_is_region(region) && !was_meant_for(sent, region)) {
        json_object_set_new(s->regions, path.bucket, json_string(region));
        out->verdict = REPLY_AGAIN;
        EXPLAIN(out, "the bucket lies in %s; set AWS_ENDPOINT_URL to that region's endpoint",
                region);
    } else if (status == 301 ||
               strcmp(error_code_of(&ask->reply).text, "AuthorizationHeaderMalformed") == 0) {
        out->verdict = REPLY_FAILED;
        EXPLAIN(out,
                "the bucket is not served as one of %s; set AWS_REGION to its region, and check "
                "the endpoint",
                region_of(s, path.bucket));
    }
    buffer_free(&text);
    return out->verdict != REPLY_USUAL;
}

static void judge(void *state, const remote_ask *ask, const http_request *sent,
                  reply_judgement *out)
{
    s3_state *s = state;
    if (!judge_region(s, ask, sent, out))
        bucket_judge(&s->user, &ADVICE, ask, sent, out);
}

static bool describe(const void *state, const char *url, buffer *out)
{
    const s3_state *s = state;
    bucket_path path;
    if (bucket_path_parse(url, &path, NULL) != STOKER_OK)
        return true;
    return buffer_printf(out, "endpoint: ") && append_bucket(out, s, path.bucket) &&
           buffer_printf(out, "\nregion: %s\n", region_of(s, path.bucket)) &&
           credential_describe(&s->user, out);
}

const remote_service s3_service = {.store = REMOTE_STORE("s3://", true),
                                   .prepare = prepare,
                                   .judge = judge,
                                   .describe = describe,
                                   .free_state = free_state,
                                   .list = bucket_list};
