#include "test/faults/intercept.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

bool (*_Atomic before_call)(call c, role r);
void (*_Atomic after_call)(call c, role r, pid_t child, bool carried_fds);
bool (*_Atomic disk_fails)(off_t offset, size_t size);

static role own_role;

static bool fails(call c, int number)
{
    bool (*hook)(call, role) = before_call;
    if (!hook || !hook(c, own_role))
        return false;
    errno = number;
    return true;
}

static void report(call c, pid_t child, bool carried_fds)
{
    void (*hook)(call, role, pid_t, bool) = after_call;
    if (hook)
        hook(c, own_role, child, carried_fds);
}

/* The names are the linker's. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAPPER(type, name, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAPPER(void *, malloc, (size_t size))
{
    return fails(CALL_MALLOC, ENOMEM) ? NULL : __real_malloc(size);
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
    return fails(CALL_MALLOC, ENOMEM) ? NULL : __real_calloc(count, size);
}

WRAPPER(void *, realloc, (void *old, size_t size))
{
    return fails(CALL_MALLOC, ENOMEM) ? NULL : __real_realloc(old, size);
}

WRAPPER(char *, strdup, (const char *text))
{
    return fails(CALL_MALLOC, ENOMEM) ? NULL : __real_strdup(text);
}

WRAPPER(void *, mmap, (void *at, size_t size, int protection, int flags, int fd, off_t offset))
{
    return fails(CALL_MMAP, ENOMEM) ? MAP_FAILED
                                    : __real_mmap(at, size, protection, flags, fd, offset);
}

WRAPPER(int, memfd_create, (const char *name, unsigned flags))
{
    return fails(CALL_MEMFD_CREATE, EMFILE) ? -1 : __real_memfd_create(name, flags);
}

WRAPPER(int, socketpair, (int domain, int type, int protocol, int *ends))
{
    return fails(CALL_DESCRIPTOR, EMFILE) ? -1 : __real_socketpair(domain, type, protocol, ends);
}

WRAPPER(int, eventfd, (unsigned count, int flags))
{
    return fails(CALL_DESCRIPTOR, EMFILE) ? -1 : __real_eventfd(count, flags);
}

WRAPPER(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *user))
{
    return fails(CALL_PTHREAD_CREATE, EAGAIN)
               ? EAGAIN
               : __real_pthread_create(thread, attributes, run, user);
}

WRAPPER(ssize_t, pread, (int fd, void *data, size_t size, off_t offset))
{
    bool (*hook)(off_t, size_t) = disk_fails;
    if (!hook || !hook(offset, size))
        return __real_pread(fd, data, size, offset);
    errno = EIO;
    return -1;
}

WRAPPER(pid_t, fork, (void))
{
    if (fails(CALL_FORK, EAGAIN))
        return -1;
    pid_t child = __real_fork();
    if (child == 0 && (before_call || after_call))
        own_role++;
    if (child > 0)
        report(CALL_FORK, child, false);
    return child;
}

WRAPPER(ssize_t, sendmsg, (int fd, const struct msghdr *packet, int flags))
{
    ssize_t sent = fails(CALL_SENDMSG, ENOBUFS) ? -1 : __real_sendmsg(fd, packet, flags);
    if (sent > 0)
        report(CALL_SENDMSG, 0, packet->msg_controllen > 0);
    return sent;
}

WRAPPER(ssize_t, recvmsg, (int fd, struct msghdr *packet, int flags))
{
    ssize_t got = fails(CALL_RECVMSG, ENOMEM) ? -1 : __real_recvmsg(fd, packet, flags);
    if (got > 0)
        report(CALL_RECVMSG, 0, packet->msg_controllen > 0);
    return got;
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

bool wants_fewer_cases(void)
{
    return getenv("FEWER_CASES") != NULL;
}
