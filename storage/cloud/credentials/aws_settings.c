#include <stdio.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/credentials/aws.h"
#include "storage/cloud/credentials/ini.h"
#include "storage/cloud/environment.h"

static json_t *section_of(const json_t *sections, const char *kind, const char *name)
{
    char whole[320];
    snprintf(whole, sizeof whole, "%s %s", kind, name);
    return json_object_get(sections, whole);
}

bool aws_has_profile(const aws_settings *s, const char *profile)
{
    return strcmp(profile, "default") == 0 || json_object_get(s->credentials, profile) ||
           section_of(s->config, "profile", profile);
}

const char *aws_profile_value(const aws_settings *s, const char *profile, const char *key)
{
    const json_t *plain = strcmp(profile, "default") ? NULL : json_object_get(s->config, "default");
    return json_member(json_object_get(s->credentials, profile), key)
               ?: json_member(section_of(s->config, "profile", profile), key)
                      ?: json_member(plain, key);
}

const char *aws_setting(const aws_settings *s, const char *variables, const char *key)
{
    return variable(variables) ?: aws_profile_value(s, s->profile, key);
}

bool aws_is_region(const char *text)
{
    size_t size = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
    return size > 0 && size < 64 && text[size] == '\0';
}

const char *aws_region(const aws_settings *s)
{
    return aws_setting(s, "AWS_REGION AWS_DEFAULT_REGION", "region") ?: "us-east-1";
}

const char *aws_domain(const char *region)
{
    return text_starts_with(text_of(region), "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

stoker_status aws_own_endpoint(const aws_settings *s, const char *service, buffer *url,
                               stoker_error *err)
{
    const char *const variables[] = {strcmp(service, "s3") == 0 ? "AWS_ENDPOINT_URL_S3"
                                                                : "AWS_ENDPOINT_URL_STS",
                                     "AWS_ENDPOINT_URL"};
    for (int i = 0; i < 2; i++)
        if (variable(variables[i]))
            return url_begin(url, variable(variables[i]), variables[i], err);

    char key[32];
    snprintf(key, sizeof key, "%s.endpoint_url", service);
    const char *services = aws_setting(s, "", "services");
    const char *endpoint = json_member(section_of(s->config, "services", services ?: ""), key)
                               ?: aws_setting(s, "", key) ?: aws_setting(s, "", "endpoint_url");
    return endpoint ? url_begin(url, endpoint, "the profile's endpoint_url", err) : STOKER_OK;
}

stoker_status aws_settings_read(aws_settings *out, stoker_error *err)
{
    char config[PATH_MAX], credentials[PATH_MAX];
    *out = (aws_settings){0};
    snprintf(out->profile, sizeof out->profile, "%s",
             variable("AWS_PROFILE AWS_DEFAULT_PROFILE") ?: "default");
    path_from_variable("AWS_CONFIG_FILE", "~/.aws/config", config);
    path_from_variable("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", credentials);
    TRY(ini_read(config, &out->config, err));
    TRY(ini_read(credentials, &out->credentials, err));
    if (!aws_has_profile(out, out->profile))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "AWS_PROFILE is set, but %s has no [profile %s] and %s has no [%s]", config,
                    out->profile, credentials, out->profile);
    if (!aws_is_region(aws_region(out)))
        return FAIL(err, STOKER_ERROR_CONFIG, "'%s' is not the name of a region, such as eu-west-1",
                    aws_region(out));
    return STOKER_OK;
}

void aws_settings_free(aws_settings *s)
{
    json_decref(s->config);
    json_decref(s->credentials);
    *s = (aws_settings){0};
}
