/* The clouds' parsers: credentials files, pages of a listing, error replies, and names. */
#include "storage/cloud/bucket/bucket.h"
#include "storage/cloud/bucket/page.h"
#include "storage/cloud/credentials/ini.h"
#include "storage/cloud/hub/name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *sections = json_object();
    ini_parse((span){data, size}, sections, NULL);
    json_decref(sections);

    bucket_page page;
    bucket_page_parse((span){data, size}, &page, NULL);
    bucket_page_free(&page);
    error_code_of(&(http_reply){.body = {(uint8_t *)data, size}});

    buffer url = {0};
    if (buffer_printf(&url, "hf://%.*s", (int)size, (const char *)data)) {
        hub_name_parse((const char *)url.data, &(hub_name){0}, NULL);
        bucket_path_parse((const char *)url.data, &(bucket_path){0}, NULL);
    }
    buffer_free(&url);
    return 0;
}
