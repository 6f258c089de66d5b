/* Listing a bucket. Each page names the next, so one folder's pages come one after another. A deep
 * listing that turns out to have large subfolders is therefore begun again as a listing of each,
 * and those go side by side. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/bucket/bucket.h"
#include "storage/cloud/bucket/page.h"

enum { PAGES_AT_ONCE = 64, FEW_SUBFOLDERS = 16 };

/* A folder that has a page to fetch. It owns both texts. */
typedef struct cursor {
    char *folder;
    page_request page;
} cursor;

typedef struct listing {
    const char *top, *top_key;
    bool deep;
    void *user;
    entry_taker take;
    buffer waiting; /* cursors */
} listing;

static void cursor_free(cursor *c)
{
    free(c->folder);
    free(c->page.token);
}

static const char *key_of(const listing *l, const cursor *c)
{
    return c->folder + (l->top_key - l->top);
}

static stoker_status add_cursor(listing *l, const char *key, bool deep, const char *token,
                                stoker_error *err)
{
    cursor c = {.page = {deep, token ? strdup(token) : NULL}};
    if (asprintf(&c.folder, "%.*s%s", (int)(l->top_key - l->top), l->top, key) < 0)
        c.folder = NULL;
    if (c.folder && (!token || c.page.token) && buffer_append(&l->waiting, &c, sizeof c))
        return STOKER_OK;
    cursor_free(&c);
    return FAIL_MEMORY(err);
}

static bool has_large_subfolders(const bucket_page *page, size_t start)
{
    int count = 0;
    const char *last = "";
    for (size_t i = 0; i < page->count; i++) {
        const char *key = page->keys[i].key, *slash = strchr(key + start, '/');
        if (slash && slash[1] && strncmp(key, last, (size_t)(slash + 1 - key)) != 0) {
            count++;
            last = key;
        }
    }
    return count > 0 && count <= FEW_SUBFOLDERS;
}

static stoker_status take_key(listing *l, const cursor *c, listed_key *entry, stoker_error *err)
{
    char *name = entry->key + strlen(l->top_key);
    if (strcmp(entry->key, key_of(l, c)) == 0)
        return STOKER_OK; /* the empty object that some tools make for a folder */
    if (entry->info.type == OBJECT_FOLDER && l->deep)
        return add_cursor(l, entry->key, true, NULL, err);
    if (entry->info.type == OBJECT_FOLDER && text_ends_with(text_of(name), "/"))
        name[strlen(name) - 1] = '\0';
    return is_file_path(name) ? l->take(l->user, name, &entry->info, err) : STOKER_OK;
}

static stoker_status take_page(listing *l, const cursor *c, const bucket_page *page,
                               stoker_error *err)
{
    const char *key = key_of(l, c), *token = page->next_token;
    for (size_t i = 0; i < page->count; i++)
        if (strncmp(page->keys[i].key, key, strlen(key)) != 0)
            return FAIL(err, STOKER_ERROR_SYSTEM, "the store lists '%s', which lies outside it",
                        page->keys[i].key);
    if (token && c->page.token && strcmp(token, c->page.token) == 0)
        return FAIL(err, STOKER_ERROR_SYSTEM, "the store gives the same page again and again");
    if (c->page.deep && !c->page.token && token &&
        l->waiting.size < PAGES_AT_ONCE * sizeof(cursor) && has_large_subfolders(page, strlen(key)))
        return add_cursor(l, key, false, NULL, err);
    for (size_t i = 0; i < page->count; i++)
        TRY(take_key(l, c, &page->keys[i], err));
    return token ? add_cursor(l, key, c->page.deep, token, err) : STOKER_OK;
}

static stoker_status take_reply(listing *l, const cursor *c, const http_reply *reply,
                                stoker_error *err)
{
    bucket_page page;
    stoker_status status = bucket_page_parse(body_of(reply), &page, err);
    if (status == STOKER_OK)
        status = take_page(l, c, &page, err);
    bucket_page_free(&page);
    return status;
}

static stoker_status fetch_pages(listing *l, stoker_error *err)
{
    cursor cursors[PAGES_AT_ONCE];
    remote_ask asks[PAGES_AT_ONCE];
    size_t count = 0;
    for (; count < PAGES_AT_ONCE && l->waiting.size > 0; count++) {
        l->waiting.size -= sizeof(cursor);
        memcpy(&cursors[count], l->waiting.data + l->waiting.size, sizeof(cursor));
        asks[count] = (remote_ask){cursors[count].folder, ASK_OWN, &cursors[count].page};
    }
    stoker_status status = remote_ask_all(asks, count, err);
    for (size_t i = 0; i < count; i++) {
        if (status == STOKER_OK)
            status = take_reply(l, &cursors[i], &asks[i].reply, err);
        http_reply_free(&asks[i].reply);
        cursor_free(&cursors[i]);
    }
    return status;
}

stoker_status bucket_list(const char *folder, bool deep, void *user, entry_taker take,
                          stoker_error *err)
{
    bucket_path path;
    TRY(bucket_path_parse(folder, &path, err));
    listing l = {folder, path.key, deep, user, take};
    stoker_status status = add_cursor(&l, path.key, deep, NULL, err);
    while (status == STOKER_OK && l.waiting.size > 0)
        status = fetch_pages(&l, err);
    for (size_t at = 0; at < l.waiting.size; at += sizeof(cursor))
        cursor_free((cursor *)(l.waiting.data + at));
    buffer_free(&l.waiting);
    return status;
}
