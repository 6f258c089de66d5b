#include "base/system/late_library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

static stoker_status explain(const char *name, const char *advice, stoker_error *err)
{
    static const int shortages[] = {EMFILE, ENFILE, ENOMEM};
    const char *said = dlerror() ?: "";
    char scratch[128];
    for (size_t i = 0; i < COUNT_OF(shortages); i++) {
        if (strstr(said, strerror_r(shortages[i], scratch, sizeof scratch))) {
            errno = shortages[i];
            return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot load %s", name);
        }
    }
    return FAIL(err, STOKER_ERROR_UNSUPPORTED, "%s (%s)", advice, said);
}

stoker_status library_load(const char *name, const char *advice, void *_Atomic *library,
                           stoker_error *err)
{
    if (*library)
        return STOKER_OK;
    void *loaded = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!loaded)
        return explain(name, advice, err);
    *library = loaded;
    return STOKER_OK;
}

bool library_find(void *library, const char *name, void *member)
{
    void *call = dlsym(library, name);
    memcpy(member, (const void *)&call, sizeof call);
    return call != NULL;
}
