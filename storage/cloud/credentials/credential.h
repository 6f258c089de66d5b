/* A credential, and keeping it fresh through a long job. It lives in memory alone, so each process
 * renews its own. For the network's thread. */
#ifndef STOKER_STORAGE_CLOUD_CREDENTIALS_CREDENTIAL_H
#define STOKER_STORAGE_CLOUD_CREDENTIALS_CREDENTIAL_H

#include "storage/cloud/requests.h"

/* A key and its secret, perhaps with a session token; or a bearer token alone; or nothing. */
typedef struct credential {
    char key[160], secret[256], token[12288];
    int64_t expires; /* wall_clock(); 0 if it does not say */
    char owner[320]; /* for people: whose it is, or where it was found. It holds no secret. */
} credential;

static inline bool credential_is_empty(const credential *c)
{
    return !c->key[0] && !c->token[0];
}

/* Any of the three may be NULL. White space around them is dropped. */
stoker_status credential_fill(credential *out, const char *key, const char *secret,
                              const char *token, stoker_error *err);
void credential_name(credential *c, const char *format, ...) STOKER_PRINTF(2, 3);

/* Adds "Authorization: Bearer", if there is a token. */
stoker_status credential_add_bearer(const credential *c, http_request *request, stoker_error *err);

/* Fills a zeroed `out`, or gives STOKER_END if the user has none. */
typedef stoker_status (*credential_finder)(void *user, credential *out, stoker_error *err);

/* Zeroed at first. */
typedef struct kept_credential {
    credential now;
    int64_t found_at;   /* wall_clock(), like the next two; 0 before the first success */
    int64_t next_try;   /* until then `failure` stands for a new search */
    int64_t trusted_to; /* until then a refusal is not blamed on its age */
    bool is_doubted;
    stoker_error failure;
} kept_credential;

/* Makes `now` good to use: empty if the user has none, and renewed before it expires. */
stoker_status credential_refresh(kept_credential *k, credential_finder find, void *user,
                                 stoker_error *err);

/* For a request that was refused. True if it is worth sending again, since a newer credential is
 * here or will be looked for: another program may have replaced it in its file. */
bool credential_doubt(kept_credential *k, const http_request *sent);

/* For messages: the owner, or that there is none. */
const char *credential_owner(const kept_credential *k);
/* Appends a line that says who reads, if a search has succeeded. False when memory runs out. */
bool credential_describe(const kept_credential *k, buffer *out);

#endif
