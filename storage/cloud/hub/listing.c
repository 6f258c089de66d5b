/* Listing a repository's files. */
#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/hub/hub.h"

typedef struct listing {
    const char *folder; /* within the repository */
    bool deep;
    void *user;
    entry_taker take;
} listing;

static stoker_status take_entry(const listing *l, const json_t *entry, stoker_error *err)
{
    const char *path = json_member(entry, "path") ?: "";
    const json_t *size = json_object_get(entry, "size");
    const char *hash =
        json_member(json_object_get(entry, "lfs"), "oid") ?: json_member(entry, "oid");
    bool is_file = strcmp(json_member(entry, "type") ?: "", "file") == 0;
    if (strncmp(path, l->folder, strlen(l->folder)) != 0 || (l->deep && !is_file))
        return STOKER_OK;
    const char *name = path + strlen(l->folder);
    if (!is_file_path(name) ||
        (is_file && (!json_is_integer(size) || json_integer_value(size) < 0)))
        return FAIL(err, STOKER_ERROR_SYSTEM, "the hub's listing has a damaged entry");
    object_info file = {OBJECT_FILE, json_integer_value(size), hub_version(hash)};
    return l->take(l->user, name, is_file ? &file : &(object_info){OBJECT_FOLDER}, err);
}

static stoker_status take_page(const listing *l, const http_reply *reply, stoker_error *err)
{
    json_t *entries;
    TRY(json_of(body_of(reply), &entries, err));
    stoker_status status =
        json_is_array(entries)
            ? STOKER_OK
            : FAIL(err, STOKER_ERROR_SYSTEM, "the answer is not a listing; check HF_ENDPOINT");
    for (size_t i = 0; status == STOKER_OK && i < json_array_size(entries); i++)
        status = take_entry(l, json_array_get(entries, i), err);
    json_decref(entries);
    return status;
}

/* Of the link to the next page only the query is used, so that the token stays with our host. */
static stoker_status find_next(const http_reply *reply, const char *last, buffer *query,
                               stoker_error *err)
{
    const char *links = http_header(reply, "Link") ?: "", *start = strstr(links, "rel=\"next\"");
    if (!start)
        return STOKER_OK;
    while (start > links && *start != '<')
        start--;
    start += strcspn(start, "?>");
    span next = {(const uint8_t *)start, strcspn(start, ">")};
    if (next.size == 0 || text_equals(next, text_of(last)))
        return FAIL(err, STOKER_ERROR_SYSTEM, "the hub gives the same page again and again");
    return buffer_printf(query, "%.*s", (int)next.size, start) ? STOKER_OK : FAIL_MEMORY(err);
}

/* Leaves `next` empty after the last page. */
static stoker_status list_page(const listing *l, const char *path, const char *query, buffer *next,
                               stoker_error *err)
{
    remote_ask ask = {path, ASK_OWN, query};
    stoker_status status = remote_ask_all(&ask, 1, err);
    const char *code = http_header(&ask.reply, "X-Error-Code") ?: "";
    if (status == STOKER_OK)
        status = take_page(l, &ask.reply, err);
    if (status == STOKER_OK)
        status = find_next(&ask.reply, query, next, err);
    if (status < 0 && strcmp(code, "EntryNotFound") == 0)
        status = STOKER_OK;
    http_reply_free(&ask.reply);
    return status;
}

stoker_status hub_list(const char *folder, bool deep, void *user, entry_taker take,
                       stoker_error *err)
{
    hub_name name;
    TRY(hub_name_parse(folder, &name, err));
    listing l = {name.file, deep, user, take};
    buffer next = {0};
    stoker_status status =
        list_page(&l, folder, deep ? "?recursive=true" : "?recursive=false", &next, err);
    while (status == STOKER_OK && next.size > 0) {
        buffer query = next;
        next = (buffer){0};
        status = list_page(&l, folder, (const char *)query.data, &next, err);
        buffer_free(&query);
    }
    buffer_free(&next);
    return status;
}
