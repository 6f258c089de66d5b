/* gs://BUCKET/KEY, through the XML API of Google Cloud Storage. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/bucket/bucket.h"
#include "storage/cloud/credentials/google.h"
#include "storage/cloud/environment.h"
#include "storage/cloud/services.h"
#include "storage/cloud/sigv4.h"

#define EMULATOR "STORAGE_EMULATOR_HOST"
#define OWN_ENDPOINT "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"

typedef struct gcs_state {
    google_project project;
    kept_credential user;
} gcs_state;

static const bucket_advice ADVICE = {
    "no credentials were found, so run `gcloud auth application-default login` or set "
    "GOOGLE_APPLICATION_CREDENTIALS",
    "it needs the role Storage Object Viewer on the bucket"};

/* Of a user's endpoint only the host counts, since its path is that of the JSON API. */
static stoker_status append_bucket(buffer *url, const char *bucket, stoker_error *err)
{
    char whole[512];
    const char *setting = variable(EMULATOR) ? EMULATOR : OWN_ENDPOINT;
    const char *endpoint = variable(setting) ?: "https://storage.googleapis.com";
    snprintf(whole, sizeof whole, "%s%s",
             variable(EMULATOR) && !strstr(endpoint, "://") ? "http://" : "", endpoint);
    TRY(url_begin(url, whole, setting, err));
    span host = url_authority((const char *)url->data);
    url->size = (size_t)(host.data + host.size - url->data);
    return buffer_printf(url, "/%s", bucket) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status make_request(void **state, const remote_ask *ask, http_request *out,
                                  stoker_error *err)
{
    bucket_path path;
    if (!*state && !(*state = calloc(1, sizeof(gcs_state))))
        return FAIL_MEMORY(err);
    gcs_state *s = *state;
    TRY(bucket_path_parse(ask->path, &path, err));
    TRY(append_bucket(&out->url, path.bucket, err));
    TRY(bucket_append_target(&out->url, ask, &path, err));
    TRY(credential_refresh(&s->user, google_find_credential, &s->project, err));

    /* Or an object that was stored gzipped would come unpacked, whatever range was asked for. */
    if (ask->purpose != ASK_OWN)
        TRY(http_add_header(out, "Accept-Encoding", "gzip", err));
    if (s->user.now.key[0])
        return sigv4_sign(out, &(signing){&s->user.now, "auto", "s3"}, err);
    if (s->user.now.token[0] && s->project.name[0])
        TRY(http_add_header(out, "x-goog-user-project", s->project.name, err));
    return credential_add_bearer(&s->user.now, out, err);
}

static stoker_status prepare(void **state, const remote_ask *ask, http_request *out,
                             stoker_error *err)
{
    return bucket_asks_for_folder(ask) ? fail_as_no_file(err)
                                       : as_refusal(make_request(state, ask, out, err), err);
}

static void judge(void *state, const remote_ask *ask, const http_request *sent,
                  reply_judgement *out)
{
    bucket_judge(&((gcs_state *)state)->user, &ADVICE, ask, sent, out);
}

static bool describe(const void *state, const char *url, buffer *out)
{
    const gcs_state *s = state;
    bucket_path path;
    buffer endpoint = {0};
    bool is_known = bucket_path_parse(url, &path, NULL) == STOKER_OK &&
                    append_bucket(&endpoint, path.bucket, NULL) == STOKER_OK;
    bool ok = !is_known || (buffer_printf(out, "endpoint: %s\n", (const char *)endpoint.data) &&
                            credential_describe(&s->user, out));
    buffer_free(&endpoint);
    return ok;
}

const remote_service gcs_service = {.store = REMOTE_STORE("gs://", true),
                                    .prepare = prepare,
                                    .judge = judge,
                                    .describe = describe,
                                    .free_state = free,
                                    .list = bucket_list};
