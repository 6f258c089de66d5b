/* What the hub's replies mean. */
#include <stdio.h>
#include <stdlib.h>

#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/cloud/hub/hub.h"

#define LOG_IN "set HF_TOKEN or run `hf auth login`"

/* The header is like "api";r=0;t=55, in which t is the seconds until the limit is lifted. */
static int64_t rate_limit_wait(const http_reply *reply)
{
    const char *field = strstr(http_header(reply, "RateLimit") ?: "", ";t=");
    long seconds = field ? strtol(field + strlen(";t="), NULL, 10) : 0;
    return seconds > 0 && seconds <= 3600 ? seconds * SECOND : 0;
}

void hub_judge(hub_state *s, const hub_name *name, const http_request *sent,
               const http_reply *reply, reply_judgement *out)
{
    span code = text_of(http_header(reply, "X-Error-Code") ?: "");
    const char *user = credential_owner(&s->user);
    bool is_model = strcmp(name->kind, "models") == 0;
    if (reply->status == 429) {
        out->wait = rate_limit_wait(reply);
        EXPLAIN(out, "the hub limits the requests of %s; %s", user,
                s->user.now.token[0] ? "copy the data to a bucket, or use fewer and larger files"
                                     : "for a higher limit, " LOG_IN);
    } else if (text_is_among(code, "GatedRepo")) {
        EXPLAIN(out,
                "%s is gated, and %s has no access; accept its terms at %s/%s%s%s, and " LOG_IN,
                name->id, user, (const char *)s->endpoint.data, is_model ? "" : name->kind,
                is_model ? "" : "/", name->id);
    } else if (text_is_among(code, "RevisionNotFound")) {
        EXPLAIN(out, "%s has no branch, tag or commit '%s'", name->id, name->revision);
    } else if (text_is_among(code, "RepoNotFound") || reply->status == 401) {
        EXPLAIN(out,
                "the hub has no %s among the %s that %s may read; check the name%s, or " LOG_IN,
                name->id, name->kind, user,
                is_model ? " (a dataset's begins with hf://datasets/)" : "");
    } else if (reply->status == 403) {
        EXPLAIN(out, "the hub refuses %s; give the token the right to read %s", user, name->id);
    }
    if (reply->status == 401 && credential_doubt(&s->user, sent))
        out->verdict = REPLY_AGAIN;
    else if (text_is_among(code, "RepoNotFound RevisionNotFound"))
        out->verdict = REPLY_FAILED; /* which is more than one absent file */
}

uint64_t hub_version(const char *tag)
{
    const char *hash = tag ? tag + strspn(tag, "W/\"") : "";
    size_t size = strspn(hash, "0123456789abcdef");
    return size == 40 || size == 64 ? remote_version((span){(const uint8_t *)hash, size})
                                    : VERSION_UNKNOWN;
}
