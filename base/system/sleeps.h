/* Tells a thread's waits for storage from its other waits. */
#ifndef STOKER_BASE_SYSTEM_SLEEPS_H
#define STOKER_BASE_SYSTEM_SLEEPS_H

#include <stdint.h>

/* How often this thread has slept in the kernel so far, as for a disk. */
int64_t thread_sleep_count(void);

/* Puts the count back to an earlier one, after waits that reading ahead would not have spared. */
void thread_forget_sleeps(int64_t count);

#endif
