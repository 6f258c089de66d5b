/* hf://, the Hugging Face hub. It allows few requests, and answers one for a large file with a
 * signed link to another host. That link is used for all reads until it expires. */
#include <stdlib.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/hub/hub.h"
#include "storage/cloud/hub/settings.h"
#include "storage/cloud/services.h"

/* Up to twice as many are kept. It is far more than can be in flight, whose tags are needed. */
enum { LINKS_KEPT = 4096 };

static stoker_status find_token(void *unused, credential *out, stoker_error *err)
{
    (void)unused;
    char path[PATH_MAX];
    const char *given = variable("HF_TOKEN HUGGING_FACE_HUB_TOKEN");
    hub_own_path("HF_TOKEN_PATH", "token", path);
    credential_name(out, "the token in %s", given ? "HF_TOKEN" : path);
    if (given)
        return credential_fill(out, NULL, NULL, given, err);
    buffer text = {0};
    stoker_status status = settings_file_read(path, &text, err);
    if (status == STOKER_OK)
        status = credential_fill(out, NULL, NULL, (const char *)text.data, err);
    buffer_free(&text);
    return status;
}

static void free_state(void *state)
{
    hub_state *s = state;
    buffer_free(&s->endpoint);
    json_decref(s->links);
    json_decref(s->older);
    free(s);
}

static stoker_status make_state(void **state, stoker_error *err)
{
    if (hub_is_offline())
        return FAIL(err, STOKER_ERROR_CONFIG, "HF_HUB_OFFLINE is set, so the hub is not asked");
    hub_state *s = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    stoker_status status =
        (s->links = json_object())
            ? url_begin(&s->endpoint, variable("HF_ENDPOINT") ?: "https://huggingface.co",
                        "HF_ENDPOINT", err)
            : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        *state = s;
    else
        free_state(s);
    return status;
}

/* Has the file's "tag", and a "url" unless that has expired. NULL if none is known. */
static json_t *link_of(const hub_state *s, const char *path)
{
    return json_object_get(s->links, path) ?: json_object_get(s->older, path);
}

static void keep_link(hub_state *s, const char *path, json_t *link)
{
    json_t *fresh = json_object_size(s->links) >= LINKS_KEPT ? json_object() : NULL;
    if (fresh) {
        json_decref(s->older);
        s->older = s->links;
        s->links = fresh;
    }
    json_object_set_new_nocheck(s->links, path, link);
}

static bool append_target(buffer *url, const hub_state *s, const hub_name *name,
                          const remote_ask *ask)
{
    bool is_model = strcmp(name->kind, "models") == 0;
    if (ask->purpose != ASK_OWN)
        return buffer_printf(url, "%s/%s%s%s/resolve/%s/", (const char *)s->endpoint.data,
                             is_model ? "" : name->kind, is_model ? "" : "/", name->id,
                             name->revision) &&
               http_append_encoded(url, name->file, "/");
    if (!hub_append_call(url, s, name, "tree") || !buffer_printf(url, "/") ||
        !http_append_encoded(url, name->file, "/"))
        return false;
    url->size--; /* the slash at a folder's end */
    return buffer_printf(url, "%s", (const char *)ask->detail);
}

static stoker_status get_ready(void **state, const char *path, hub_name *name, stoker_error *err)
{
    TRY(hub_name_parse(path, name, err));
    if (!*state)
        TRY(make_state(state, err));
    TRY(credential_refresh(&((hub_state *)*state)->user, find_token, NULL, err));
    return hub_pin(*state, name, err);
}

static stoker_status prepare(void **state, const remote_ask *ask, http_request *out,
                             stoker_error *err)
{
    hub_name name;
    stoker_status status = get_ready(state, ask->path, &name, err);
    if (status != STOKER_OK)
        return as_refusal(status, err);
    hub_state *s = *state;
    if (ask->purpose != ASK_OWN && !is_file_path(name.file))
        return fail_as_no_file(err);
    json_t *link = link_of(s, ask->path);
    if (json_member(link, "url")) {
        keep_link(s, ask->path, json_incref(link));
        return buffer_printf(&out->url, "%s", json_member(link, "url")) ? STOKER_OK
                                                                        : FAIL_MEMORY(err);
    }
    if (!append_target(&out->url, s, &name, ask))
        return FAIL_MEMORY(err);
    return as_refusal(credential_add_bearer(&s->user.now, out, err), err);
}

static bool is_at_hub(const hub_state *s, const char *url)
{
    return text_matches(url_authority(url), url_authority((const char *)s->endpoint.data));
}

static void note_redirect(hub_state *s, const remote_ask *ask)
{
    const char *target = http_header(&ask->reply, "Location") ?: "";
    bool is_plain = text_starts_with(text_of(target), "http://") &&
                    text_starts_with(text_of((const char *)s->endpoint.data), "http://");
    if ((is_plain || text_starts_with(text_of(target), "https://")) && !is_at_hub(s, target))
        keep_link(
            s, ask->path,
            json_pack("{ss ss*}", "url", target, "tag", http_header(&ask->reply, "X-Linked-Etag")));
}

static void judge_link(hub_state *s, const remote_ask *ask, reply_judgement *out)
{
    int status = ask->reply.status;
    if (status / 100 != 4 || status_is_passing(status) || status == 416)
        return;
    json_object_del(link_of(s, ask->path), "url");
    out->verdict = REPLY_AGAIN;
    EXPLAIN(out, "the host that the hub redirects to refuses even a new link; check that no "
                 "firewall or proxy blocks it");
}

static void judge(void *state, const remote_ask *ask, const http_request *sent,
                  reply_judgement *out)
{
    hub_state *s = state;
    hub_name name;
    int kind = ask->reply.status / 100;
    if (!is_at_hub(s, (const char *)sent->url.data))
        judge_link(s, ask, out);
    else if (kind == 3 && ask->purpose != ASK_OWN)
        note_redirect(s, ask);
    else if (kind >= 4 && hub_name_parse(ask->path, &name, NULL) == STOKER_OK)
        hub_judge(s, &name, sent, &ask->reply, out);
}

/* The other host's ETag is not the hash that a listing gives. */
static uint64_t version(void *state, const remote_ask *ask)
{
    const json_t *link = link_of(state, ask->path);
    return hub_version(link ? json_member(link, "tag")
                            : http_header(&ask->reply, "X-Linked-Etag")
                                  ?: http_header(&ask->reply, "ETag"));
}

static bool describe(const void *state, const char *path, buffer *out)
{
    (void)path;
    const hub_state *s = state;
    return buffer_printf(out, "endpoint: %s\n", (const char *)s->endpoint.data) &&
           (!s->commit[0] || buffer_printf(out, "commit: %s\n", s->commit)) &&
           credential_describe(&s->user, out);
}

const remote_service hub_service = {.store = REMOTE_STORE("hf://", true),
                                    .prepare = prepare,
                                    .judge = judge,
                                    .version = version,
                                    .describe = describe,
                                    .free_state = free_state,
                                    .is_on_branch = hub_is_on_branch,
                                    .list = hub_list};
