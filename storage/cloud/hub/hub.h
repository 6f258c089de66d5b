/* What the parts of the hf:// service share. */
#ifndef STOKER_STORAGE_CLOUD_HUB_HUB_H
#define STOKER_STORAGE_CLOUD_HUB_HUB_H

#include "storage/cloud/credentials/credential.h"
#include "storage/cloud/hub/name.h"

typedef struct hub_state {
    buffer endpoint;
    kept_credential user;

    char commit[41];       /* the last one that was found */
    int64_t next_pinning;  /* clock_now() */
    stoker_error trouble;  /* which stands for an attempt to pin until then */
    json_t *links, *older; /* what the hub's redirects have told, by path */
} hub_state;

/* ---- commits.c ---- */

/* Replaces the revision with the commit that it named when this loader first asked. */
stoker_status hub_pin(hub_state *s, hub_name *name, stoker_error *err);

/* A service's `is_on_branch`. */
bool hub_is_on_branch(const char *path);

/* Appends the URL of a call such as "tree", up to and with the revision. */
bool hub_append_call(buffer *url, const hub_state *s, const hub_name *name, const char *call);

/* ---- replies.c ---- */

/* For a reply of the hub's own that is no success. */
void hub_judge(hub_state *s, const hub_name *name, const http_request *sent,
               const http_reply *reply, reply_judgement *out);

/* Of the hash that the hub names a file's bytes by; VERSION_UNKNOWN for another tag, or NULL. */
uint64_t hub_version(const char *tag);

/* ---- listing.c ---- */

/* A service's `list`. The `detail` of its asks is their query. */
stoker_status hub_list(const char *folder, bool deep, void *user, entry_taker take,
                       stoker_error *err);

#endif
