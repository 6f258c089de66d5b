#include "storage/http/curl_api.h"

#include <pthread.h>

#include "base/error.h"
#include "base/system/late_library.h"

#ifdef HAVE_CURL

struct curl_api curl;
static void *_Atomic library;
static stoker_error failure;

#define FIND(name) &&library_find(library, "curl_" #name, (void *)&curl.name)
#define ADVICE "reading a URL needs libcurl 7.62 or later; install the package libcurl4"

static void start(void)
{
    if (!(true CURL_CALLS(FIND)))
        stoker_fail(&failure, STOKER_ERROR_UNSUPPORTED, ADVICE);
    else if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        stoker_fail(&failure, STOKER_ERROR_SYSTEM, "libcurl cannot start");
}

stoker_status curl_load(stoker_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(library_load("libcurl.so.4", ADVICE, &library, err));
    pthread_once(&once, start);
    return failure.status == STOKER_OK ? STOKER_OK : error_copy(err, &failure);
}

bool curl_describe(buffer *out)
{
    stoker_error why;
    if (curl_load(&why) != STOKER_OK)
        return buffer_printf(out, "URLs: none (%s)\n", why.message);
    return buffer_printf(out, "URLs: libcurl %s\n", curl.version_info(CURLVERSION_NOW)->version);
}

#else

bool curl_describe(buffer *out)
{
    return buffer_printf(out, "URLs: none (needs libcurl's headers when stoker is built)\n");
}

#endif
