/* A branch may move during a job, so it is turned into a commit once, and that is read. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/cloud/credentials/issuers.h"
#include "storage/cloud/hub/hub.h"
#include "storage/http/transport.h"
#include "storage/remote/session.h"

enum { MOST_RENAMINGS = 5 };

static bool is_commit(const char *text)
{
    return strlen(text) == 40 && strspn(text, "0123456789abcdef") == 40;
}

bool hub_is_on_branch(const char *path)
{
    hub_name name;
    return hub_name_parse(path, &name, NULL) == STOKER_OK && !is_commit(name.revision);
}

bool hub_append_call(buffer *url, const hub_state *s, const hub_name *name, const char *call)
{
    return buffer_printf(url, "%s/api/%s/%s/%s/", (const char *)s->endpoint.data, name->kind,
                         name->id, call) &&
           http_append_encoded(url, name->revision, "");
}

static stoker_status ask_for_commit(hub_state *s, const hub_name *name, query *x, stoker_error *err)
{
    if (!hub_append_call(&x->request.url, s, name, "revision") ||
        !buffer_printf(&x->request.url, "?expand=sha"))
        return FAIL_MEMORY(err);
    TRY(credential_add_bearer(&s->user.now, &x->request, err));
    stoker_status status = query_send(x, err);
    for (int i = 0; i < MOST_RENAMINGS && x->reply.status / 100 == 3; i++) {
        TRY(http_redirect(&x->request, http_header(&x->reply, "Location") ?: "", err));
        http_reply_free(&x->reply);
        status = query_send(x, err);
    }
    if (status >= 0 || x->reply.status == 0)
        return status;
    reply_judgement judged = {0};
    hub_judge(s, name, &x->request, &x->reply, &judged);
    s->next_pinning = clock_now() + judged.wait;
    return judged.cause[0] ? FAIL(err, status, "%s (HTTP %d)", judged.cause, x->reply.status)
                           : status;
}

static stoker_status keep_commit(hub_state *s, const http_reply *reply, stoker_error *err)
{
    json_t *answer;
    TRY(json_of(body_of(reply), &answer, err));
    stoker_status status = STOKER_OK;
    if (!is_commit(json_member(answer, "sha") ?: ""))
        status = FAIL(err, STOKER_ERROR_CONFIG, "the answer names no commit; check HF_ENDPOINT");
    else
        snprintf(s->commit, sizeof s->commit, "%s", json_member(answer, "sha"));
    json_decref(answer);
    return status;
}

/* Many requests may be waiting for this one, and they must not each repeat its failure. */
static stoker_status learn_commit(hub_state *s, const hub_name *name, stoker_error *err)
{
    if (s->trouble.status == STOKER_ERROR_UNAVAILABLE && clock_now() < s->next_pinning)
        return error_copy(err, &s->trouble);
    query x = {0};
    stoker_status status = ask_for_commit(s, name, &x, &s->trouble);
    if (status == STOKER_OK)
        status = keep_commit(s, &x.reply, &s->trouble);
    query_free(&x);
    s->trouble.status = status;
    s->next_pinning = max_i64(s->next_pinning, clock_now() + 50 * MILLISECOND);
    return status == STOKER_OK ? status : error_copy(err, &s->trouble);
}

stoker_status hub_pin(hub_state *s, hub_name *name, stoker_error *err)
{
    char branch[sizeof name->id + sizeof name->revision + 16];
    if (is_commit(name->revision))
        return STOKER_OK;
    snprintf(branch, sizeof branch, "%s/%s@%s", name->kind, name->id, name->revision);
    const char *commit = pin_commit(remote_pins(), branch, NULL);
    if (!commit) {
        TRY(learn_commit(s, name, err));
        pin_commit(remote_pins(), branch, s->commit);
        if (!(commit = pin_commit(remote_pins(), branch, NULL)))
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "too many branches are read at once; write the commit into the URL");
    }
    snprintf(name->revision, sizeof name->revision, "%s", commit);
    return STOKER_OK;
}
