/* The C library's functions, each with a way in which it really can fail. */
#undef _FORTIFY_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "stoker.h"
#include "test/faults/sweep/calls.h"

/* The names are the C library's. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define FAILS(error) call_fails(__func__, error, __builtin_return_address(0))

#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(&name) real;                                                             \
        real ? real : (real = (__typeof__(&name))dlsym(RTLD_NEXT, #name));                         \
    })

#define WRAP_IF(can_fail, error, failure, type, name, parameters, ...)                             \
    STOKER_API type name parameters                                                                \
    {                                                                                              \
        return (can_fail) && FAILS(error) ? failure : REAL(name)(__VA_ARGS__);                     \
    }
#define WRAP(...) WRAP_IF(true, __VA_ARGS__)

/* ---- Memory ---- */

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

static void *counted(void *memory)
{
    live_allocations += memory != NULL;
    return memory;
}

STOKER_API void *malloc(size_t size)
{
    return FAILS(ENOMEM) ? NULL : counted(__libc_malloc(size));
}

STOKER_API void *calloc(size_t count, size_t size)
{
    return FAILS(ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

STOKER_API void *realloc(void *old, size_t size)
{
    if (size > 0 && FAILS(ENOMEM))
        return NULL;
    void *moved = __libc_realloc(old, size);
    live_allocations -= old && (moved || size == 0);
    return counted(moved);
}

STOKER_API void *aligned_alloc(size_t alignment, size_t size)
{
    return FAILS(ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

STOKER_API int posix_memalign(void **out, size_t alignment, size_t size)
{
    void *memory = FAILS(ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
    if (!memory)
        return ENOMEM;
    *out = memory;
    return 0;
}

STOKER_API void free(void *memory)
{
    live_allocations -= memory != NULL;
    __libc_free(memory);
}

static long pages_in(size_t size)
{
    return (long)((size + getpagesize() - 1) / getpagesize());
}

STOKER_API void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *start = FAILS(ENOMEM) ? MAP_FAILED : REAL(mmap)(at, size, protection, flags, fd, offset);
    if (start != MAP_FAILED && !(flags & MAP_FIXED))
        live_allocations += pages_in(size);
    return start;
}

STOKER_API int munmap(void *start, size_t size)
{
    live_allocations -= pages_in(size);
    return REAL(munmap)(start, size);
}

/* ---- Descriptors, threads and processes ---- */

#define MODE_AFTER(flags)                                                                          \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;                    \
        va_end(rest);                                                                              \
        mode;                                                                                      \
    })

WRAP(EMFILE, -1, int, open, (const char *path, int f, ...), path, f, MODE_AFTER(f))
WRAP(EMFILE, -1, int, openat, (int at, const char *path, int f, ...), at, path, f, MODE_AFTER(f))
WRAP(EMFILE, NULL, FILE *, fopen, (const char *path, const char *mode), path, mode)
WRAP(EMFILE, NULL, DIR *, opendir, (const char *path), path)
WRAP(EMFILE, -1, int, memfd_create, (const char *name, unsigned f), name, f)
WRAP(EMFILE, -1, int, pipe2, (int ends[2], int f), ends, f)
WRAP(EMFILE, -1, int, socket, (int d, int t, int p), d, t, p)
WRAP(EMFILE, -1, int, socketpair, (int d, int t, int p, int ends[2]), d, t, p, ends)
WRAP(EMFILE, -1, int, eventfd, (unsigned count, int f), count, f)
WRAP(EMFILE, -1, int, signalfd, (int fd, const sigset_t *set, int f), fd, set, f)
WRAP(EMFILE, -1, int, timerfd_create, (clockid_t clock, int f), clock, f)
WRAP(EMFILE, -1, int, epoll_create1, (int f), f)
WRAP_IF(op == EPOLL_CTL_ADD, ENOMEM, -1, int, epoll_ctl,
        (int set, int op, int fd, struct epoll_event *e), set, op, fd, e)
WRAP(EAGAIN, -1, pid_t, fork, (void), )
WRAP(EAGAIN, EAGAIN, int, pthread_create,
     (pthread_t * t, const pthread_attr_t *a, void *(*run)(void *), void *user), t, a, run, user)
WRAP(EAGAIN, EAGAIN, int, posix_spawn,
     (pid_t * pid, const char *path, const posix_spawn_file_actions_t *f,
      const posix_spawnattr_t *a, char *const args[], char *const env[]),
     pid, path, f, a, args, env)

/* ---- Files ---- */

WRAP(EIO, -1, int, stat, (const char *path, struct stat *s), path, s)
WRAP(EIO, -1, int, lstat, (const char *path, struct stat *s), path, s)
WRAP(EIO, -1, int, fstatat, (int at, const char *path, struct stat *s, int f), at, path, s, f)
WRAP(EIO, -1, int, statfs, (const char *path, struct statfs *s), path, s)
WRAP(EIO, -1, int, fstatvfs, (int fd, struct statvfs *s), fd, s)
WRAP(EIO, -1, int, access, (const char *path, int mode), path, mode)
WRAP(EIO, NULL, char *, realpath, (const char *path, char *out), path, out)
WRAP(EIO, -1, ssize_t, readlink, (const char *path, char *out, size_t n), path, out, n)
WRAP(EIO, NULL, struct dirent *, readdir, (DIR * folder), folder)
WRAP(EIO, -1, ssize_t, pread, (int fd, void *out, size_t n, off_t o), fd, out, n, o)
WRAP(EIO, -1, ssize_t, preadv, (int fd, const struct iovec *v, int n, off_t o), fd, v, n, o)
WRAP(EIO, -1, int, unlink, (const char *path), path)
WRAP(EIO, -1, int, unlinkat, (int at, const char *path, int f), at, path, f)
WRAP(ENOSPC, -1, ssize_t, pwrite, (int fd, const void *in, size_t n, off_t o), fd, in, n, o)
WRAP(ENOSPC, -1, int, ftruncate, (int fd, off_t size), fd, size)
WRAP(ENOSPC, -1, int, mkdir, (const char *path, mode_t mode), path, mode)
WRAP(ENOSPC, -1, int, mkdirat, (int at, const char *path, mode_t mode), at, path, mode)
WRAP(ENOSPC, -1, int, rename, (const char *from, const char *to), from, to)
WRAP_IF(!(op & LOCK_UN), ENOLCK, -1, int, flock, (int fd, int op), fd, op)

/* Pipes and events have no disk that could fail. */
static bool is_file(int fd)
{
    struct stat s;
    return REAL(fstat)(fd, &s) == 0 && (S_ISREG(s.st_mode) || S_ISDIR(s.st_mode));
}

WRAP_IF(is_file(fd), EIO, -1, int, fstat, (int fd, struct stat *s), fd, s)
WRAP_IF(is_file(fd), EIO, -1, ssize_t, read, (int fd, void *out, size_t n), fd, out, n)
WRAP_IF(is_file(fd), ENOSPC, -1, ssize_t, write, (int fd, const void *in, size_t n), fd, in, n)

STOKER_API int fsync(int fd)
{
    (void)fd; /* thousands of cases need not wait for the disk */
    return FAILS(ENOSPC) ? -1 : 0;
}

STOKER_API int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    struct flock *argument = va_arg(rest, struct flock *);
    va_end(rest);
    if ((command == F_DUPFD_CLOEXEC && FAILS(EMFILE)) ||
        (command == F_OFD_SETLK && argument->l_type != F_UNLCK && FAILS(ENOLCK)))
        return -1;
    return REAL(fcntl)(fd, command, argument);
}

/* ---- Sockets ---- */

WRAP(ENOBUFS, -1, ssize_t, send, (int fd, const void *in, size_t n, int f), fd, in, n, f)
WRAP(ENOBUFS, -1, ssize_t, sendmsg, (int fd, const struct msghdr *m, int f), fd, m, f)
WRAP(ENOMEM, -1, ssize_t, recv, (int fd, void *out, size_t n, int f), fd, out, n, f)
WRAP(ENOMEM, -1, ssize_t, recvmsg, (int fd, struct msghdr *m, int f), fd, m, f)

/* A setting that is lost to a failure must not lead to a real service. Scenes name no hosts. */
static int refuse_to_leave(int failure)
{
    if (the_plan)
        the_plan->left_the_machine = true;
    errno = ENETUNREACH;
    return failure;
}

STOKER_API int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                           struct addrinfo **out)
{
    struct in_addr address;
    return host && inet_aton(host, &address) ? REAL(getaddrinfo)(host, service, hints, out)
                                             : refuse_to_leave(EAI_FAIL);
}

STOKER_API int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    const struct sockaddr_in *to = address.__sockaddr_in__;
    if (to->sin_family == AF_INET6 ||
        (to->sin_family == AF_INET && ntohl(to->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET))
        return refuse_to_leave(-1);
    return FAILS(ENOBUFS) ? -1 : REAL(connect)(fd, address, size);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
