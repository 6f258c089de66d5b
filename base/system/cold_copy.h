#ifndef STOKER_BASE_SYSTEM_COLD_COPY_H
#define STOKER_BASE_SYSTEM_COLD_COPY_H

#include <stddef.h>

/* As memcpy, for bytes that nobody will read soon: many of them push nothing out of the caches. */
void cold_copy(void *to, const void *from, size_t size);

#endif
