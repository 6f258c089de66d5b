#include "base/system/sleeps.h"

#include <sys/resource.h>

static _Thread_local int64_t forgotten;

int64_t thread_sleep_count(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw - forgotten : 0;
}

void thread_forget_sleeps(int64_t count)
{
    forgotten += thread_sleep_count() - count;
}
