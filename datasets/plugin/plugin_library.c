#include "datasets/plugin/plugin_library.h"

#include <dlfcn.h>

#include "base/error.h"
#include "storage/paths/paths.h"

/* It is never unloaded: its callbacks outlive any handle that could be closed here, and threads or
 * exit handlers of its own may too. */
static stoker_status load(const value *where, const char *path, const char *symbol, void **address,
                          stoker_error *err)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL_AT(where, err, "cannot load the plugin: %s", dlerror());
    *address = dlsym(library, symbol);
    dlclose(library);
    return *address ? STOKER_OK : FAIL_AT(where, err, "%s does not export %s", path, symbol);
}

stoker_status plugin_library_find(const value *path, const char *symbol, void **address,
                                  stoker_error *err)
{
    file_list library;
    TRY(file_list_resolve(path, &library, err));
    stoker_status status = library.count == 1
                               ? load(path, library.files->path, symbol, address, err)
                               : FAIL_AT(path, err, "names %zu files", library.count);
    file_list_free(&library);
    return status;
}
