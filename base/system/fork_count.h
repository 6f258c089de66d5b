/* Tells whether this process has forked, so that a child may still read memory that it inherited.
 */
#ifndef STOKER_BASE_SYSTEM_FORK_COUNT_H
#define STOKER_BASE_SYSTEM_FORK_COUNT_H

/* Two calls give different numbers if any thread called fork(2) between them. posix_spawn and vfork
 * do not count, since their children keep no memory. */
unsigned fork_count(void);

#endif
