/* Those that hand out AWS's temporary credentials: STS, a container's agent, an instance's metadata
 * server, and programs. */
#include <time.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/cloud/credentials/aws.h"
#include "storage/cloud/credentials/issuers.h"
#include "storage/cloud/environment.h"
#include "storage/cloud/sigv4.h"
#include "storage/cloud/xml.h"

#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

/* As in 2030-01-02T03:04:05.678Z. */
static bool parse_time(const char *text, int64_t *out)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    if (rest && *(rest += strspn(rest, ".0123456789")) && strcmp(rest, "UTC") != 0)
        rest = strptime(rest, "%z", &time);
    int64_t offset = time.tm_gmtoff;
    if (rest && !checked_mul(timegm(&time) - offset, SECOND, out))
        *out = 0; /* centuries away */
    return rest != NULL;
}

static stoker_status take_keys(const json_t *answer, credential *out, stoker_error *err)
{
    const char *key = json_member(answer, "AccessKeyId"), *end = json_member(answer, "Expiration");
    if (!key)
        return FAIL(err, STOKER_ERROR_CONFIG, "its answer has no AccessKeyId");
    if (end && !parse_time(end, &out->expires))
        return FAIL(err, STOKER_ERROR_CONFIG, "its Expiration is not like 2030-01-02T03:04:05Z");
    return credential_fill(out, key, json_member(answer, "SecretAccessKey"),
                           json_member(answer, "SessionToken") ?: json_member(answer, "Token"),
                           err);
}

static stoker_status take_json(span text, credential *out, stoker_error *err)
{
    json_t *answer;
    TRY(json_of(text_without_mark(text), &answer, err));
    stoker_status status = answer ? take_keys(answer, out, err)
                                  : FAIL(err, STOKER_ERROR_CONFIG, "its answer is not JSON");
    json_decref(answer);
    return status;
}

stoker_status aws_from_program(const char *const *words, bool is_trusted, credential *out,
                               stoker_error *err)
{
    buffer text = {0};
    stoker_status status = program_output(words, is_trusted, &text, err);
    if (status == STOKER_OK)
        status = take_json((span){text.data, text.size}, out, err);
    buffer_free(&text);
    return status;
}

/* ---- STS ---- */

static bool take_element(void *answer, int depth, const char *name, const char *text)
{
    (void)depth;
    return json_object_set_new(answer, name, json_string(text)) == 0;
}

static stoker_status take_xml(span text, credential *out, stoker_error *err)
{
    json_t *answer = json_object();
    stoker_status status = xml_read(text, answer, take_element, err);
    if (status == STOKER_OK)
        status = take_keys(answer, out, err);
    json_decref(answer);
    return status;
}

static stoker_status write_form(const aws_role *role, buffer *form, stoker_error *err)
{
    buffer token = {0};
    stoker_status status =
        role->source ? STOKER_OK : token_file_read(role->token_file, &token, err);
    bool has_memory =
        buffer_printf(form, "Action=AssumeRole%s&Version=2011-06-15",
                      role->source ? "" : "WithWebIdentity") &&
        append_parameter(form, "&RoleArn=", role->arn) &&
        append_parameter(form, "&RoleSessionName=", role->session_name ?: "stoker") &&
        append_parameter(form, "&ExternalId=", role->external_id) &&
        append_parameter(form, "&DurationSeconds=", role->seconds) &&
        (status != STOKER_OK || append_parameter(form, "&WebIdentityToken=", (char *)token.data));
    buffer_free(&token);
    return has_memory ? status : FAIL_MEMORY(err);
}

static stoker_status ask_sts(const aws_settings *s, const aws_role *role, query *x,
                             stoker_error *err)
{
    const char *region = aws_region(s);
    buffer *url = &x->request.url;
    TRY(aws_own_endpoint(s, "sts", url, err));
    if (!(url->size ? buffer_printf(url, "/")
                    : buffer_printf(url, "https://sts.%s.%s/", region, aws_domain(region))))
        return FAIL_MEMORY(err);
    TRY(write_form(role, &x->request.body, err));
    x->request.method = "POST";
    x->request.ca_bundle = aws_setting(s, "AWS_CA_BUNDLE", "ca_bundle");
    if (role->source)
        TRY(sigv4_sign(&x->request, &(signing){role->source, region, "sts"}, err));
    return query_post(x, err);
}

stoker_status aws_assume_role(const aws_settings *s, const aws_role *role, credential *out,
                              stoker_error *err)
{
    query x = {0};
    stoker_status status = ask_sts(s, role, &x, err);
    if (status == STOKER_OK)
        status = take_xml(body_of(&x.reply), out, err);
    query_free(&x);
    credential_name(out, "the role %s", role->arn);
    if (status < 0)
        error_prefix(err, "cannot assume the role %s", role->arn);
    return status;
}

/* ---- Containers ---- */

/* The agent's token may cross a network only under TLS. */
static bool may_be_agent(const char *url)
{
    span host = url_authority(url);
    const char *start = (const char *)host.data;
    size_t size = *start == '[' ? strcspn(start, "]/?") + 1 : strcspn(start, ":/?");
    host.size = size < host.size ? size : host.size;
    return text_starts_with(text_of(url), "https://") ||
           (text_starts_with(host, "127.") && strspn(start, "0123456789.") == host.size) ||
           text_is_among(host, "localhost [::1] 169.254.170.2 169.254.170.23 [fd00:ec2::23]");
}

static stoker_status add_agent_token(http_request *request, stoker_error *err)
{
    const char *file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    buffer read = {0};
    stoker_status status = file ? token_file_read(file, &read, err) : STOKER_OK;
    const char *token = file ? (char *)read.data : variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    if (status == STOKER_OK && token)
        status = http_add_header(request, "Authorization", token, err);
    buffer_free(&read);
    return status;
}

static stoker_status ask_agent(query *x, stoker_error *err)
{
    const char *path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *whole = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    buffer *url = &x->request.url;
    if (!path && !whole)
        return STOKER_END;
    TRY(url_begin(url, path ? "http://169.254.170.2" : whole, "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                  err));
    if (!buffer_printf(url, "%s", path ?: text_ends_with(text_of(whole), "/") ? "/" : ""))
        return FAIL_MEMORY(err);
    if (!may_be_agent((const char *)url->data))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "its URI must use https, or name this machine or the container's agent");
    x->request.no_proxy = true;
    TRY(add_agent_token(&x->request, err));
    return query_send(x, err);
}

stoker_status aws_from_container(credential *out, stoker_error *err)
{
    query x = {0};
    stoker_status status = ask_agent(&x, err);
    if (status == STOKER_OK)
        status = take_json(body_of(&x.reply), out, err);
    query_free(&x);
    credential_name(out, "the container's role");
    return error_name(status, out->owner, err);
}

/* ---- Instances ---- */

typedef struct metadata_talk {
    const char *endpoint;
    query session, role, keys;
} metadata_talk;

static stoker_status ask_metadata(const metadata_talk *t, query *x, const char *path,
                                  const char *name, stoker_error *err)
{
    query_make_local(x);
    TRY(url_begin(&x->request.url, t->endpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT", err));
    if (!buffer_printf(&x->request.url, "%s", path) ||
        !http_append_encoded(&x->request.url, name, "+=,@"))
        return FAIL_MEMORY(err);
    if (t->session.reply.status == 200 && t->session.reply.body.size > 0)
        TRY(http_add_header(&x->request, "X-aws-ec2-metadata-token",
                            (const char *)t->session.reply.body.data, err));
    return query_send(x, err);
}

static stoker_status talk_to_metadata(metadata_talk *t, credential *out, stoker_error *err)
{
    /* Where no session is to be had, as in some containers, the older protocol needs none. */
    t->session.request.method = "PUT";
    TRY(http_add_header(&t->session.request, "X-aws-ec2-metadata-token-ttl-seconds", "300", err));
    stoker_status status = ask_metadata(t, &t->session, "/latest/api/token", "", err);
    if (status_is_passing(t->session.reply.status))
        return status;

    status = ask_metadata(t, &t->role, ROLES_PATH, "", err);
    int answer = t->role.reply.status;
    bool is_silent = status == STOKER_ERROR_UNAVAILABLE && !answer && !t->session.reply.status;
    if (is_silent ||
        (answer && !status_is_passing(answer) && (answer != 200 || !t->role.reply.body.size)))
        return STOKER_END;
    TRY(status);
    char *role = (char *)t->role.reply.body.data;
    role[strcspn(role, "\r\n")] = '\0';
    TRY(ask_metadata(t, &t->keys, ROLES_PATH, role, err));
    credential_name(out, "the instance's role %s", role);
    return take_json(body_of(&t->keys.reply), out, err);
}

stoker_status aws_from_instance(const aws_settings *s, credential *out, stoker_error *err)
{
    if (variable_is_true("AWS_EC2_METADATA_DISABLED"))
        return STOKER_END;
    const char *mode = aws_setting(s, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                   "ec2_metadata_service_endpoint_mode");
    bool is_ipv6 = mode && text_is_among(text_of(mode), "IPv6");
    metadata_talk t = {
        aws_setting(s, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint")
            ?: is_ipv6 ? "http://[fd00:ec2::254]"
                       : "http://169.254.169.254"};
    stoker_status status = talk_to_metadata(&t, out, err);
    query_free(&t.session);
    query_free(&t.role);
    query_free(&t.keys);
    return error_name(status, "the instance's role", err);
}
