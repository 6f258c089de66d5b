#include "base/system/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/io.h"

static bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

static bool is_ours(const struct stat *s)
{
    errno = EPERM;
    return s->st_uid == geteuid();
}

int private_folder_open(const char *parent, const char *name, char path[PATH_MAX])
{
    errno = ENAMETOOLONG;
    if (snprintf(path, PATH_MAX, "%s/%s-%u", parent, name, geteuid()) >= PATH_MAX)
        return -1;
    struct stat s;
    if (!make_folders(path) || lstat(path, &s) != 0 || !is_ours(&s))
        return -1;
    int fd = fd_above_stdio(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd >= 0 &&
        (fstat(fd, &s) != 0 || !is_ours(&s) || (s.st_mode & 077 && fchmod(fd, 0700) != 0)))
        fd_close(&fd);
    return fd;
}
