/* Memory for the bodies of replies, used again and again: fresh pages cost more than receiving into
 * them does. For any thread. */
#ifndef STOKER_STORAGE_HTTP_BODY_POOL_H
#define STOKER_STORAGE_HTTP_BODY_POOL_H

#include <pthread.h>

#include "base/buffer.h"

enum { BODY_CLASSES = 9 };

typedef struct body_pool {
    pthread_mutex_t lock;
    void *idle[BODY_CLASSES]; /* each begins with a pointer to the next */
    size_t idle_bytes;
} body_pool;

#define BODY_POOL_EMPTY ((body_pool){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Gives a buffer that has no memory room for `size` bytes and a terminator; false if there is none.
 * It is an ordinary buffer, which need not come back. */
bool body_pool_take(body_pool *pool, size_t size, buffer *out);
void body_pool_give(body_pool *pool, buffer *b); /* any buffer, which is left zeroed */
void body_pool_free(body_pool *pool);

#endif
