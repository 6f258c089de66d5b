/* AWS's settings and credentials, from where its own tools look for them. */
#ifndef STOKER_STORAGE_CLOUD_CREDENTIALS_AWS_H
#define STOKER_STORAGE_CLOUD_CREDENTIALS_AWS_H

#include "storage/cloud/credentials/credential.h"

/* ---- aws_settings.c ---- */

/* The config file and the credentials file, as they were when read. */
typedef struct aws_settings {
    json_t *config, *credentials;
    char profile[256]; /* the one that the user has chosen */
} aws_settings;

/* Free `out` after a failure too. */
stoker_status aws_settings_read(aws_settings *out, stoker_error *err);
void aws_settings_free(aws_settings *s);

bool aws_has_profile(const aws_settings *s, const char *profile);
/* These give NULL for what is not set. */
const char *aws_profile_value(const aws_settings *s, const char *profile, const char *key);
const char *aws_setting(const aws_settings *s, const char *variables, const char *key);

bool aws_is_region(const char *text);
const char *aws_region(const aws_settings *s);

/* Appends the endpoint that the user has set for "s3" or "sts", if any. */
stoker_status aws_own_endpoint(const aws_settings *s, const char *service, buffer *url,
                               stoker_error *err);
const char *aws_domain(const char *region); /* of its usual endpoints */

/* ---- aws_search.c ---- */

/* A credential_finder. It reads the files anew. */
stoker_status aws_find_credential(void *unused, credential *out, stoker_error *err);

/* ---- aws_issuers.c. Each gives STOKER_END where it is not set up. ---- */

stoker_status aws_from_container(credential *out, stoker_error *err);
stoker_status aws_from_instance(const aws_settings *s, credential *out, stoker_error *err);
/* From a program that prints JSON, as credential_process does. */
stoker_status aws_from_program(const char *const *words, bool is_trusted, credential *out,
                               stoker_error *err);

/* Has a `token_file` or a `source`. All but the first may be NULL. */
typedef struct aws_role {
    const char *arn, *session_name, *external_id, *seconds;
    const char *token_file;
    const credential *source;
} aws_role;

stoker_status aws_assume_role(const aws_settings *s, const aws_role *role, credential *out,
                              stoker_error *err);

#endif
