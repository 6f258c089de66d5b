#include "storage/http/body_pool.h"

#include <stdlib.h>

enum { SMALLEST = 16 << 10, MOST_IDLE_BYTES = 96 << 20 };

static size_t capacity_of(int size_class)
{
    return ((size_t)SMALLEST << size_class) + 1;
}

static int class_for(size_t capacity)
{
    int size_class = 0;
    while (size_class < BODY_CLASSES && capacity_of(size_class) < capacity)
        size_class++;
    return size_class;
}

bool body_pool_take(body_pool *pool, size_t size, buffer *out)
{
    int size_class = class_for(size + 1);
    if (size < SMALLEST / 2 || size_class == BODY_CLASSES)
        return buffer_reserve(out, size + 1);
    pthread_mutex_lock(&pool->lock);
    void **first = pool->idle[size_class];
    if (first) {
        pool->idle[size_class] = *first;
        pool->idle_bytes -= capacity_of(size_class);
        *out = (buffer){(uint8_t *)first, 0, capacity_of(size_class)};
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer_reserve(out, capacity_of(size_class));
}

void body_pool_give(body_pool *pool, buffer *b)
{
    int size_class = class_for(b->capacity);
    pthread_mutex_lock(&pool->lock);
    if (size_class < BODY_CLASSES && b->capacity == capacity_of(size_class) &&
        pool->idle_bytes + b->capacity <= MOST_IDLE_BYTES) {
        *(void **)b->data = pool->idle[size_class];
        pool->idle[size_class] = b->data;
        pool->idle_bytes += b->capacity;
        *b = (buffer){0};
    }
    pthread_mutex_unlock(&pool->lock);
    buffer_free(b);
}

void body_pool_free(body_pool *pool)
{
    for (int i = 0; i < BODY_CLASSES; i++) {
        for (void **first; (first = pool->idle[i]); free((void *)first))
            pool->idle[i] = *first;
    }
    pool->idle_bytes = 0;
}
