#include "storage/http/curl_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"

#ifdef HAVE_CURL

struct curl_api curl;
static stoker_error failure;

static bool find(void *library, const char *name, void *member)
{
    void *call = dlsym(library, name);
    memcpy(member, (const void *)&call, sizeof call);
    return call != NULL;
}

#define FIND(name) &&find(library, "curl_" #name, (void *)&curl.name)

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!(library CURL_CALLS(FIND)))
        stoker_fail(&failure, STOKER_ERROR_UNSUPPORTED,
                    "reading a URL needs libcurl 7.62 or later; install the package libcurl4 (%s)",
                    dlerror());
    else if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        stoker_fail(&failure, STOKER_ERROR_SYSTEM, "libcurl cannot start");
}

stoker_status curl_load(stoker_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure.status == STOKER_OK ? STOKER_OK : error_copy(err, &failure);
}

#endif
