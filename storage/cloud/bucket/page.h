/* One page of a bucket's listing, as ListObjectsV2 gives it. */
#ifndef STOKER_STORAGE_CLOUD_BUCKET_PAGE_H
#define STOKER_STORAGE_CLOUD_BUCKET_PAGE_H

#include "base/buffer.h"
#include "storage/store.h"

typedef struct listed_key {
    char *key; /* whole and decoded; a folder's ends with a slash */
    object_info info;
} listed_key;

typedef struct bucket_page {
    listed_key *keys;
    size_t count;
    char *next_token; /* NULL on the last page */
} bucket_page;

/* Free `out` after a failure too. */
stoker_status bucket_page_parse(span xml, bucket_page *out, stoker_error *err);
void bucket_page_free(bucket_page *page);

#endif
