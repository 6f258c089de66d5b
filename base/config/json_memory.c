#include "base/config/json_memory.h"

#include <pthread.h>

static json_malloc_t usual_malloc;
static _Thread_local struct {
    int depth;
    bool has_failed;
} watch;

static void *watched_malloc(size_t size)
{
    void *memory = watch.has_failed ? NULL : usual_malloc(size);
    if (!memory && watch.depth > 0)
        watch.has_failed = true;
    return memory;
}

/* The program's own use of jansson goes on as before. */
static void install(void)
{
    json_free_t usual_free;
    json_get_alloc_funcs(&usual_malloc, &usual_free);
    json_set_alloc_funcs(watched_malloc, usual_free);
}

void json_watch_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    watch.depth++;
}

bool json_watch_end(void)
{
    bool ok = !watch.has_failed;
    if (--watch.depth == 0)
        watch.has_failed = false;
    return ok;
}

bool json_text_parse(span text, size_t flags, json_t **root, json_error_t *why)
{
    json_watch_begin();
    *root = json_loadb((const char *)text.data, text.size, flags, why);
    if (json_watch_end())
        return true;
    json_decref(*root);
    *root = NULL;
    return false;
}

/* Jansson does not check that it could write a key. */
static int append_piece(const char *text, size_t size, void *out)
{
    watch.has_failed = watch.has_failed || !buffer_append(out, text, size);
    return watch.has_failed ? -1 : 0;
}

bool json_append(const json_t *json, size_t flags, buffer *out)
{
    json_watch_begin();
    bool written = json_dump_callback(json, append_piece, out, flags) == 0;
    return json_watch_end() && written;
}
