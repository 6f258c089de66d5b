/* Lets a test watch, or fail, the library's calls in all its processes. The linker sends them here,
 * so the library has no switch for it. */
#ifndef STOKER_TEST_INTERCEPT_H
#define STOKER_TEST_INTERCEPT_H

#include <stdbool.h>
#include <sys/types.h>

typedef enum call {
    CALL_MALLOC, /* and its kin */
    CALL_MMAP,
    CALL_MEMFD_CREATE,
    CALL_FORK,
    CALL_SENDMSG,
    CALL_RECVMSG,
    CALL_PTHREAD_CREATE,
    CALL_DESCRIPTOR, /* socketpair and eventfd */
    CALL_KINDS
} call;

typedef enum role { ROLE_TRAINER, ROLE_SERVER, ROLE_WORKER, ROLES } role;

/* Set both before opening a loader. `before_call` returns true to make the call fail. `after_call`
 * follows a fork, in the parent, and a sendmsg or recvmsg that moved a packet. */
extern bool (*_Atomic before_call)(call c, role r);
extern void (*_Atomic after_call)(call c, role r, pid_t child, bool carried_fds);

/* Returns true to make a pread fail with EIO. */
extern bool (*_Atomic disk_fails)(off_t offset, size_t size);

/* With FEWER_CASES set, a matrix runs a part of its cases, since sanitizers make forks dear. */
bool wants_fewer_cases(void);

#endif
