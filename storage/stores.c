#include <string.h>
#include <xxhash.h>

#include "base/sizes.h"
#include "base/text/text.h"
#include "storage/cloud/environment.h"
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

uint64_t stores_route(void)
{
    static const char *const variables[] = {
        "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL",
        "AWS_REGION AWS_DEFAULT_REGION",
        "AWS_PROFILE AWS_DEFAULT_PROFILE",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "HOME",
        "STORAGE_EMULATOR_HOST CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE",
        "HF_ENDPOINT",
    };
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = variable(variables[i]) ?: "";
        hash = XXH3_64bits_withSeed(text, strlen(text), hash);
    }
    return hash;
}
