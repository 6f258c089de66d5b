/* Where stoker-server is, for `start: spawn`. The FFmpeg module lies beside it. */
#ifndef STOKER_BASE_SYSTEM_SERVER_PATH_H
#define STOKER_BASE_SYSTEM_SERVER_PATH_H

#include <limits.h>

/* The first of these: the server in the tree that this code was loaded from; the one in the place
 * that the library was built for; and the one that belongs to a libstoker.a on the program's
 * library path. The result is absolute, may point into `room`, and need not exist. */
const char *server_path(char room[PATH_MAX]);

#endif
