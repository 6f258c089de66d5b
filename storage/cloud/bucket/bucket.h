/* What s3:// and gs:// share, since Google's XML API has the form of S3's. */
#ifndef STOKER_STORAGE_CLOUD_BUCKET_BUCKET_H
#define STOKER_STORAGE_CLOUD_BUCKET_BUCKET_H

#include "storage/cloud/credentials/credential.h"

/* ---- bucket.c ---- */

typedef struct bucket_path {
    char bucket[256];
    const char *key; /* within the path */
} bucket_path;

stoker_status bucket_path_parse(const char *path, bucket_path *out, stoker_error *err);

/* Whether it is a look or a read of a name that no object has: the bucket's, or a folder's. */
bool bucket_asks_for_folder(const remote_ask *ask);

/* Appends what follows the bucket in a URL: the key, or a listing's query. */
stoker_status bucket_append_target(buffer *url, const remote_ask *ask, const bucket_path *path,
                                   stoker_error *err);

/* What to tell a user whom the store refuses. */
typedef struct bucket_advice {
    const char *to_log_in, *to_be_allowed;
} bucket_advice;

void bucket_judge(kept_credential *user, const bucket_advice *advice, const remote_ask *ask,
                  const http_request *sent, reply_judgement *out);

/* ---- listing.c ---- */

/* The `detail` of an ASK_OWN, whose path is the folder. */
typedef struct page_request {
    bool deep;
    char *token; /* NULL for the first page */
} page_request;

/* A service's `list`. */
stoker_status bucket_list(const char *folder, bool deep, void *user, entry_taker take,
                          stoker_error *err);

#endif
