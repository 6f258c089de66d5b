#include "base/text/text.h"
#include "storage/cloud/services.h"

/* One line for each store that has a prefix. */
static const object_store *const stores[] = {
    &http_service.store, &https_service.store, &s3_service.store,
    &gcs_service.store,  &hub_service.store,   NULL,
};

const object_store *store_of(const char *path)
{
    for (const object_store *const *store = stores; *store; store++)
        if (text_starts_with(text_of(path), (*store)->prefix))
            return *store;
    return &local_store;
}
