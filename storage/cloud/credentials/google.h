/* Google's credentials, from where its own tools look for them. */
#ifndef STOKER_STORAGE_CLOUD_CREDENTIALS_GOOGLE_H
#define STOKER_STORAGE_CLOUD_CREDENTIALS_GOOGLE_H

#include "storage/cloud/credentials/credential.h"

typedef struct google_project {
    char name[128]; /* that requests are billed to; or empty */
} google_project;

/* A credential_finder, which gives an access token or an HMAC key, and fills a google_project. */
stoker_status google_find_credential(void *project, credential *out, stoker_error *err);

#endif
