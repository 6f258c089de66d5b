#include "storage/cloud/credentials/google.h"

#include <stdio.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/cloud/credentials/ini.h"
#include "storage/cloud/credentials/issuers.h"
#include "storage/cloud/crypto.h"
#include "storage/cloud/environment.h"
#include "storage/object.h"

#define READING_SCOPE "https://www.googleapis.com/auth/devstorage.read_only"
#define TOKEN_PATH "/computeMetadata/v1/instance/service-accounts/default/token"

static stoker_status take_token(const http_reply *reply, credential *out, stoker_error *err)
{
    json_t *answer;
    TRY(json_of(body_of(reply), &answer, err));
    const char *token = json_member(answer, "access_token");
    double seconds = json_number_value(json_object_get(answer, "expires_in"));
    out->expires = seconds > 0 && seconds < 1e8 ? wall_clock() + (int64_t)(seconds * SECOND) : 0;
    stoker_status status = token ? credential_fill(out, NULL, NULL, token, err)
                                 : FAIL(err, STOKER_ERROR_CONFIG, "the answer has no access_token");
    json_decref(answer);
    return status;
}

/* ---- Files of application default credentials ---- */

static const char *token_uri(const json_t *file)
{
    return json_member(file, "token_uri") ?: "https://oauth2.googleapis.com/token";
}

static stoker_status write_user_form(const json_t *file, buffer *form, stoker_error *err)
{
    bool ok = buffer_printf(form, "grant_type=refresh_token") &&
              append_parameter(form, "&client_id=", json_member(file, "client_id")) &&
              append_parameter(form, "&client_secret=", json_member(file, "client_secret")) &&
              append_parameter(form, "&refresh_token=", json_member(file, "refresh_token"));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

/* Appends a part to a JSON web token, and frees it. */
static stoker_status append_json(buffer *token, json_t *part, stoker_error *err)
{
    char text[2048];
    size_t size = json_dumpb(part, text, sizeof text, JSON_COMPACT);
    json_decref(part);
    if (size == 0 || size > sizeof text)
        return FAIL(err, STOKER_ERROR_CONFIG, "its client_email is missing or too long");
    return jwt_append(token, (span){(const uint8_t *)text, size}, err);
}

static stoker_status write_assertion(const json_t *file, buffer *token, stoker_error *err)
{
    json_int_t now = wall_clock() / SECOND;
    TRY(append_json(token,
                    json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                              json_member(file, "private_key_id")),
                    err));
    TRY(append_json(token,
                    json_pack("{ss ss ss sI sI}", "iss", json_member(file, "client_email"), "scope",
                              READING_SCOPE, "aud", token_uri(file), "iat", now, "exp", now + 3600),
                    err));
    return jwt_sign(token, json_member(file, "private_key") ?: "", err);
}

static stoker_status write_account_form(const json_t *file, buffer *form, stoker_error *err)
{
    buffer token = {0};
    stoker_status status = write_assertion(file, &token, err);
    if (status == STOKER_OK &&
        !(append_parameter(form, "grant_type=", "urn:ietf:params:oauth:grant-type:jwt-bearer") &&
          append_parameter(form, "&assertion=", (const char *)token.data)))
        status = FAIL_MEMORY(err);
    buffer_free(&token);
    return status;
}

static stoker_status trade_for_token(const json_t *file, bool is_user, query *x, credential *out,
                                     stoker_error *err)
{
    TRY(url_begin(&x->request.url, token_uri(file), "token_uri", err));
    TRY((is_user ? write_user_form : write_account_form)(file, &x->request.body, err));
    stoker_status status = query_post(x, err);
    if (status == STOKER_ERROR_CONFIG)
        error_append(err, is_user
                              ? "; run `gcloud auth application-default login`"
                              : "; check that the key is still enabled, and this machine's clock");
    TRY(status);
    return take_token(&x->reply, out, err);
}

/* Federation and impersonation have many forms, all of which Google's own command knows. */
static stoker_status ask_gcloud(const char *type, credential *out, stoker_error *err)
{
    const char *const words[] = {"gcloud", "auth", "application-default", "print-access-token",
                                 NULL};
    buffer text = {0};
    stoker_status status = program_output(words, true, &text, err);
    if (status == STOKER_OK)
        status = credential_fill(out, NULL, NULL, (const char *)text.data, err);
    if (status < 0)
        error_prefix(err, "the type %s needs `gcloud auth application-default print-access-token`",
                     type);
    out->expires = wall_clock() + 1800 * SECOND; /* it does not say */
    buffer_free(&text);
    return status;
}

static stoker_status use_file(const json_t *file, google_project *project, credential *out,
                              stoker_error *err)
{
    const char *type = json_member(file, "type");
    if (!type)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "it is not the JSON of a service account's key or of a gcloud login");
    if (!project->name[0])
        snprintf(project->name, sizeof project->name, "%s",
                 json_member(file, "quota_project_id") ?: "");
    if (!text_is_among(text_of(type), "authorized_user service_account"))
        return ask_gcloud(type, out, err);
    query x = {0};
    stoker_status status =
        trade_for_token(file, strcmp(type, "authorized_user") == 0, &x, out, err);
    query_free(&x);
    return status;
}

static stoker_status from_file(google_project *project, credential *out, stoker_error *err)
{
    char usual[PATH_MAX], path[PATH_MAX];
    const char *given = variable("GOOGLE_APPLICATION_CREDENTIALS");
    if (given && *given == '{')
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "GOOGLE_APPLICATION_CREDENTIALS must hold the path of a file, not its JSON");
    snprintf(usual, sizeof usual, "%s/application_default_credentials.json",
             variable("CLOUDSDK_CONFIG") ?: "~/.config/gcloud");
    path_from_variable("GOOGLE_APPLICATION_CREDENTIALS", usual, path);
    buffer text = {0};
    stoker_status status = settings_file_read(path, &text, err);
    json_t *file = NULL;
    if (status == STOKER_OK)
        status = json_of((span){text.data, text.size}, &file, err);
    /* A value that is no path may be the key itself, so it is not shown. */
    if (status == STOKER_END && given)
        status = FAIL(err, STOKER_ERROR_CONFIG, "GOOGLE_APPLICATION_CREDENTIALS names no file");
    if (status == STOKER_OK)
        status = error_name(use_file(file, project, out, err), path, err);
    if (json_member(file, "client_email"))
        credential_name(out, "the service account %s", json_member(file, "client_email"));
    else
        credential_name(out, "the login in %s", path);
    json_decref(file);
    buffer_free(&text);
    return status;
}

/* ---- The rest ---- */

static stoker_status from_variables(credential *out, stoker_error *err)
{
    if (!variable("GS_ACCESS_KEY_ID"))
        return STOKER_END;
    credential_name(out, "the HMAC key in GS_ACCESS_KEY_ID");
    return error_name(credential_fill(out, variable("GS_ACCESS_KEY_ID"),
                                      variable("GS_SECRET_ACCESS_KEY"), NULL, err),
                      "GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY", err);
}

static stoker_status from_boto_file(credential *out, stoker_error *err)
{
    char path[PATH_MAX];
    json_t *sections;
    path_from_variable("BOTO_CONFIG", "~/.boto", path);
    stoker_status status = ini_read(path, &sections, err);
    const json_t *section = json_object_get(sections, "Credentials");
    const char *key = json_member(section, "gs_access_key_id");
    const char *secret = json_member(section, "gs_secret_access_key");
    if (status == STOKER_OK)
        status =
            key ? error_name(credential_fill(out, key, secret, NULL, err), path, err) : STOKER_END;
    credential_name(out, "the HMAC key in %s", path);
    json_decref(sections);
    return status;
}

static stoker_status ask_metadata(query *x, credential *out, stoker_error *err)
{
    const char *host = variable("GCE_METADATA_HOST GCE_METADATA_ROOT");
    if (!buffer_printf(&x->request.url, "http://%s" TOKEN_PATH, host ?: "metadata.google.internal"))
        return FAIL_MEMORY(err);
    query_make_local(x);
    x->request.patience *= 3; /* it may have to make a token first */
    TRY(http_add_header(&x->request, "Metadata-Flavor", "Google", err));
    stoker_status status = query_send(x, err);
    bool is_there = x->reply.status ? http_header(&x->reply, "Metadata-Flavor") != NULL
                                    : host || status != STOKER_ERROR_UNAVAILABLE;
    if (!is_there || x->reply.status == 404)
        return STOKER_END;
    TRY(status);
    return take_token(&x->reply, out, err);
}

static stoker_status from_metadata(credential *out, stoker_error *err)
{
    query x = {0};
    stoker_status status =
        variable_is_true("NO_GCE_CHECK") ? STOKER_END : ask_metadata(&x, out, err);
    query_free(&x);
    credential_name(out, "the machine's service account");
    return error_name(status, out->owner, err);
}

stoker_status google_find_credential(void *project, credential *out, stoker_error *err)
{
    google_project *billed = project;
    snprintf(billed->name, sizeof billed->name, "%s", variable("GOOGLE_CLOUD_QUOTA_PROJECT") ?: "");
    if (variable("STORAGE_EMULATOR_HOST") || variable_is_true("GS_NO_SIGN_REQUEST"))
        return STOKER_END;
    stoker_status status = from_variables(out, err);
    if (status == STOKER_END)
        status = from_file(billed, out, err);
    if (status == STOKER_END)
        status = from_boto_file(out, err);
    return status == STOKER_END ? from_metadata(out, err) : status;
}
