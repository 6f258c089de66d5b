#include "base/system/replace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/system/io.h"

#define ACCESS_LIST "system.posix_acl_access"

enum { MAX_LINKS = 40 };

/* With its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static stoker_status fail_to_write(stoker_error *err)
{
    return FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot write");
}

/* Each of these may be beyond our rights or the file system's means, and the content matters more.
 */
static void take_attributes(int fd, const char *path, const struct stat *old)
{
    if (fchown(fd, old->st_uid, old->st_gid) != 0)
        (void)!fchown(fd, (uid_t)-1, old->st_gid);
    char list[4096];
    ssize_t size = getxattr(path, ACCESS_LIST, list, sizeof list);
    if (size > 0)
        fsetxattr(fd, ACCESS_LIST, list, (size_t)size, 0);
    else
        fremovexattr(fd, ACCESS_LIST);
    fchmod(fd, old->st_mode & ALLPERMS);
}

/* `old` is NULL if there is nothing to take over. */
static stoker_status swap_in(const char *path, const struct stat *old, span content,
                             stoker_error *err)
{
    /* Ranks on several machines may share the folder, so a process id alone is not unique. */
    char temporary[PATH_MAX + 64];
    snprintf(temporary, sizeof temporary, "%.*sstoker-%d-%" PRIx64 ".tmp", folder_length(path),
             path, getpid(), clock_now());
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = fd_above_stdio(open(temporary, flags, old ? 0600 : 0666));
    if (fd < 0)
        return fail_to_write(err);
    if (old)
        take_attributes(fd, path, old);
    stoker_status status = fd_write_exact(fd, content.data, content.size, err);
    if (status == STOKER_OK && fsync(fd) != 0)
        status = fail_to_write(err);
    if (status == STOKER_OK && rename(temporary, path) != 0)
        status = FAIL_ERRNO(err, STOKER_ERROR_IO, "cannot replace");
    fd_close(&fd);
    if (status != STOKER_OK)
        unlink(temporary);
    return status;
}

static stoker_status write_into(const char *path, span content, stoker_error *err)
{
    int fd = fd_above_stdio(open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
    if (fd < 0)
        return fail_to_write(err);
    stoker_status status = fd_write_exact(fd, content.data, content.size, err);
    fd_close(&fd);
    return status;
}

static bool names_a_descriptor(const char *link)
{
    char folder[PATH_MAX + 1];
    struct statfs system;
    snprintf(folder, sizeof folder, "%.*s.", folder_length(link), link);
    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Goes link by link, since realpath cannot follow one whose file is yet to be made. */
static stoker_status replace_target(const char *path, span content, stoker_error *err)
{
    char name[PATH_MAX], target[PATH_MAX + 1];
    size_t folder = 0, length = (size_t)snprintf(target, sizeof target, "%s", path);
    for (int links = 0; links <= MAX_LINKS; links++) {
        errno = ENAMETOOLONG;
        if (folder + length >= sizeof name)
            return fail_to_write(err);
        *(char *)mempcpy(name + folder, target, length) = '\0';
        struct stat old;
        if (lstat(name, &old) != 0)
            return errno == ENOENT ? swap_in(name, NULL, content, err) : fail_to_write(err);
        if (S_ISREG(old.st_mode))
            return swap_in(name, &old, content, err);
        if (!S_ISLNK(old.st_mode) || names_a_descriptor(name))
            return write_into(name, content, err);
        /* stat fails where the kernel would not follow the link, as for a stranger's in /tmp. */
        ssize_t count = readlink(name, target, PATH_MAX);
        if (count <= 0 || (stat(name, &old) != 0 && errno != ENOENT))
            return fail_to_write(err);
        length = (size_t)count;
        folder = target[0] == '/' ? 0 : (size_t)folder_length(name);
    }
    errno = ELOOP;
    return fail_to_write(err);
}

stoker_status file_replace(const char *path, const void *data, size_t size, stoker_error *err)
{
    return error_name(replace_target(path, (span){data, size}, err), path, err);
}

stoker_status file_publish(const char *path, const void *data, size_t size, stoker_error *err)
{
    return error_name(swap_in(path, NULL, (span){data, size}, err), path, err);
}
