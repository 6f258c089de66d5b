/* `make install` compiles this file again, with the places that it installs to. */
#include "base/system/server_path.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVER_IN_PYTHON_PACKAGE "libexec/stoker-server"
#define SERVER_FROM_BINDIR "../libexec/stoker-server"
#ifndef SERVER_FROM_LIBDIR
#define SERVER_FROM_LIBDIR SERVER_FROM_BINDIR
#endif
#ifndef BUILT_SERVER
#define BUILT_SERVER BUILT_PREFIX "/libexec/stoker-server"
#endif

static bool is_there(char path[PATH_MAX], const char *folder, const char *name, int access_mode)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
           access(path, access_mode) == 0;
}

static bool find_near_this_code(char path[PATH_MAX])
{
    static const char anchor = 0;
    Dl_info info;
    struct link_map *object;
    char folder[PATH_MAX];
    bool in_library =
        dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    if (!realpath(in_library ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return (in_library && is_there(path, folder, SERVER_FROM_LIBDIR, X_OK)) ||
           is_there(path, folder, SERVER_IN_PYTHON_PACKAGE, X_OK) ||
           is_there(path, folder, SERVER_FROM_BINDIR, X_OK);
}

/* A program that holds the static library finds a tree that has moved as it would find the shared
 * one: through its run path or LD_LIBRARY_PATH. */
static bool find_on_library_path(char path[PATH_MAX])
{
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program)
        return false;
    Dl_serinfo size, *folders = NULL;
    bool found = false;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 && (folders = malloc(size.dls_size))) {
        *folders = size;
        unsigned count = dlinfo(program, RTLD_DI_SERINFO, folders) == 0 ? size.dls_cnt : 0;
        for (const Dl_serpath *f = folders->dls_serpath; !found && count > 0; f++, count--)
            found = f->dls_name[0] == '/' && is_there(path, f->dls_name, "libstoker.a", F_OK) &&
                    is_there(path, f->dls_name, SERVER_FROM_LIBDIR, X_OK);
    }
    free(folders);
    dlclose(program);
    return found;
}

const char *server_path(char room[PATH_MAX])
{
    if (find_near_this_code(room))
        return room;
    /* The library path holds the system's folders too, where another version may be installed. */
    return access(BUILT_SERVER, X_OK) != 0 && find_on_library_path(room) ? room : BUILT_SERVER;
}
