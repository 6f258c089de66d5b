#include "storage/cloud/bucket/page.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/text/numbers.h"
#include "base/text/text.h"
#include "storage/cloud/requests.h"
#include "storage/cloud/xml.h"

typedef struct page_reader {
    buffer keys;
    listed_key next;
    char *token;
    bool is_listing, is_truncated, is_encoded, is_damaged;
} page_reader;

static bool replace_text(char **kept, const char *text)
{
    free(*kept);
    return (*kept = strdup(text)) != NULL;
}

static bool end_entry(page_reader *r, object_type type)
{
    r->next.info.type = type;
    if (type == OBJECT_FOLDER)
        r->next.info.size = 0;
    if (!r->next.key || r->next.info.size < 0) {
        r->is_damaged = true;
        return true;
    }
    if (!buffer_append(&r->keys, &r->next, sizeof r->next))
        return false;
    r->next = (listed_key){.info.size = -1};
    return true;
}

static bool take_of_entry(page_reader *r, const char *name, const char *text)
{
    if (strcmp(name, "Key") == 0 || strcmp(name, "Prefix") == 0)
        return replace_text(&r->next.key, text);
    if (strcmp(name, "ETag") == 0)
        r->next.info.version = remote_version(text_of(text));
    else if (strcmp(name, "Size") == 0 && !parse_integer(text, &r->next.info.size))
        r->is_damaged = true;
    return true;
}

static bool take_of_page(page_reader *r, const char *name, const char *text)
{
    if (strcmp(name, "Contents") == 0)
        return end_entry(r, OBJECT_FILE);
    if (strcmp(name, "CommonPrefixes") == 0)
        return end_entry(r, OBJECT_FOLDER);
    if (strcmp(name, "NextContinuationToken") == 0)
        return replace_text(&r->token, text);
    if (strcmp(name, "IsTruncated") == 0)
        r->is_truncated = text_is_among(text_trimmed(text_of(text)), "true");
    else if (strcmp(name, "EncodingType") == 0)
        r->is_encoded = strcmp(text, "url") == 0;
    return true;
}

static bool take_element(void *user, int depth, const char *name, const char *text)
{
    page_reader *r = user;
    if (depth == 0)
        r->is_listing = text_starts_with(text_of(name), "ListBucket") ||
                        text_starts_with(text_of(name), "ListObjects");
    return depth == 1 ? take_of_page(r, name, text) : depth != 2 || take_of_entry(r, name, text);
}

stoker_status bucket_page_parse(span xml, bucket_page *out, stoker_error *err)
{
    page_reader r = {.next.info.size = -1};
    stoker_status status = xml_read(xml, &r, take_element, err);
    *out = (bucket_page){(listed_key *)r.keys.data, r.keys.size / sizeof(listed_key),
                         r.is_truncated ? r.token : NULL};
    if (!r.is_truncated)
        free(r.token);
    free(r.next.key);
    if (status == STOKER_ERROR_DATA || (status == STOKER_OK && !r.is_listing))
        return FAIL(err, STOKER_ERROR_SYSTEM,
                    "the answer is not a bucket's listing; check that the endpoint is the store's "
                    "API, and not its web page");
    TRY(status);
    if (r.is_truncated && !(out->next_token && *out->next_token))
        return FAIL(err, STOKER_ERROR_SYSTEM,
                    "the store lists only some keys, and lacks ListObjectsV2 to give the rest");
    for (size_t i = 0; r.is_encoded && i < out->count; i++)
        r.is_damaged |= !percent_decode(out->keys[i].key, true);
    return r.is_damaged ? FAIL(err, STOKER_ERROR_SYSTEM, "the store's listing has a damaged entry")
                        : STOKER_OK;
}

void bucket_page_free(bucket_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free(page->keys[i].key);
    free(page->keys);
    free(page->next_token);
    *page = (bucket_page){0};
}
