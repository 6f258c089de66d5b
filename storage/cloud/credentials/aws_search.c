/* The order in which AWS's credentials are looked for. A source that is set up but fails ends the
 * search, so that a job never runs as someone else by accident. */
#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/credentials/aws.h"
#include "storage/cloud/environment.h"

enum { LONGEST_CHAIN = 8 };

static stoker_status from_profile(const aws_settings *s, const char *profile, int depth,
                                  credential *out, stoker_error *err);

static stoker_status from_variables(credential *out, stoker_error *err)
{
    const char *key = variable("AWS_ACCESS_KEY_ID");
    if (!key)
        return STOKER_END;
    credential_name(out, "the key in AWS_ACCESS_KEY_ID");
    return error_name(credential_fill(out, key, variable("AWS_SECRET_ACCESS_KEY"),
                                      variable("AWS_SESSION_TOKEN AWS_SECURITY_TOKEN"), err),
                      "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err);
}

static stoker_status from_web_identity(const aws_settings *s, credential *out, stoker_error *err)
{
    aws_role role = {aws_setting(s, "AWS_ROLE_ARN", "role_arn"), variable("AWS_ROLE_SESSION_NAME"),
                     .token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE")};
    if (role.token_file && !role.arn)
        return FAIL(err, STOKER_ERROR_CONFIG, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN too");
    return role.token_file ? aws_assume_role(s, &role, out, err) : STOKER_END;
}

static stoker_status find_source(const aws_settings *s, const char *profile, int depth,
                                 credential *out, stoker_error *err)
{
    const char *other = aws_profile_value(s, profile, "source_profile");
    span named = text_of(aws_profile_value(s, profile, "credential_source") ?: "");
    if (other && depth == LONGEST_CHAIN)
        return FAIL(err, STOKER_ERROR_CONFIG, "source_profile leads in a circle");
    if (other)
        return from_profile(s, other, depth + 1, out, err);
    if (text_is_among(named, "Environment"))
        return from_variables(out, err);
    if (text_is_among(named, "EcsContainer"))
        return aws_from_container(out, err);
    return text_is_among(named, "Ec2InstanceMetadata") ? aws_from_instance(s, out, err)
                                                       : STOKER_END;
}

static stoker_status from_role(const aws_settings *s, const char *profile, int depth,
                               credential *out, stoker_error *err)
{
    credential source = {0};
    aws_role role = {aws_profile_value(s, profile, "role_arn"),
                     aws_profile_value(s, profile, "role_session_name"),
                     aws_profile_value(s, profile, "external_id"),
                     aws_profile_value(s, profile, "duration_seconds"),
                     aws_profile_value(s, profile, "web_identity_token_file")};
    if (aws_profile_value(s, profile, "mfa_serial"))
        return FAIL(
            err, STOKER_ERROR_CONFIG,
            "mfa_serial needs someone to type a code; set the variables that `aws configure "
            "export-credentials --format env` prints");
    if (!role.token_file) {
        stoker_status status = find_source(s, profile, depth, &source, err);
        if (status == STOKER_END)
            return FAIL(
                err, STOKER_ERROR_CONFIG,
                "role_arn needs a source_profile or a credential_source that has credentials");
        TRY(status);
        role.source = &source;
    }
    return aws_assume_role(s, &role, out, err);
}

/* Only AWS's own command can renew the tokens of a login. */
static stoker_status from_login(const char *profile, credential *out, stoker_error *err)
{
    const char *const words[] = {"aws",       "configure", "export-credentials",
                                 "--profile", profile,     "--format",
                                 "process",   NULL};
    return error_name(aws_from_program(words, true, out, err),
                      "single sign-on needs `aws configure export-credentials`", err);
}

static stoker_status search_profile(const aws_settings *s, const char *profile, int depth,
                                    credential *out, stoker_error *err)
{
    const char *key = aws_profile_value(s, profile, "aws_access_key_id");
    const char *secret = aws_profile_value(s, profile, "aws_secret_access_key");
    const char *token = aws_profile_value(s, profile, "aws_session_token");
    const char *program = aws_profile_value(s, profile, "credential_process");
    /* A profile may be the source of its own role. */
    if (aws_profile_value(s, profile, "role_arn") && !(depth > 0 && key))
        return from_role(s, profile, depth, out, err);
    credential_name(out, "the profile %s", profile);
    if (aws_profile_value(s, profile, "sso_role_name") ||
        aws_profile_value(s, profile, "login_session"))
        return from_login(profile, out, err);
    if (program && !json_member(json_object_get(s->credentials, profile), "aws_access_key_id"))
        return error_name(
            aws_from_program((const char *[]){"/bin/sh", "-c", program, NULL}, false, out, err),
            "credential_process", err);
    return key || secret ? credential_fill(out, key, secret, token, err) : STOKER_END;
}

static stoker_status from_profile(const aws_settings *s, const char *profile, int depth,
                                  credential *out, stoker_error *err)
{
    stoker_status status = search_profile(s, profile, depth, out, err);
    if (status < 0 && depth < 2)
        error_prefix(err, "the AWS profile %s", profile);
    return status;
}

static stoker_status search(const aws_settings *s, credential *out, stoker_error *err)
{
    bool names_source =
        aws_setting(s, "", "source_profile") || aws_setting(s, "", "credential_source");
    stoker_status status = from_variables(out, err);
    if (status == STOKER_END && !names_source)
        status = from_web_identity(s, out, err);
    if (status == STOKER_END)
        status = from_profile(s, s->profile, 0, out, err);
    if (status == STOKER_END)
        status = aws_from_container(out, err);
    return status == STOKER_END ? aws_from_instance(s, out, err) : status;
}

stoker_status aws_find_credential(void *unused, credential *out, stoker_error *err)
{
    (void)unused;
    if (variable_is_true("AWS_NO_SIGN_REQUEST"))
        return STOKER_END;
    aws_settings s;
    stoker_status status = aws_settings_read(&s, err);
    if (status == STOKER_OK)
        status = search(&s, out, err);
    aws_settings_free(&s);
    return status;
}
