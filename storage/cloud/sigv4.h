/* AWS's Signature Version 4, which Google's HMAC keys use too. libcurl has one, but those of its
 * versions that distributions ship sign paths, queries and headers each in their own way. */
#ifndef STOKER_STORAGE_CLOUD_SIGV4_H
#define STOKER_STORAGE_CLOUD_SIGV4_H

#include "storage/cloud/credentials/credential.h"

typedef struct signing {
    const credential *signer;
    const char *region, *service;
    bool requester_pays;
} signing;

/* Adds the headers. The URL has a path, and is in the canonical form: all is encoded as by
 * http_append_encoded, and the parameters are sorted. */
stoker_status sigv4_sign(http_request *request, const signing *how, stoker_error *err);

#endif
