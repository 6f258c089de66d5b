#include "storage/paths/path_join.h"

#include <ctype.h>
#include <stdio.h>

#include "storage/store.h"

bool name_is_url(span name)
{
    char start[16];
    snprintf(start, sizeof start, "%.*s", SHOWN(name));
    return store_of(start) != &local_store;
}

/* Each of these two takes the length of the path so far, and gives the new one. */
static size_t append_part(char *path, size_t used, size_t capacity, span part, bool escapes)
{
    path[used++] = '/';
    for (const uint8_t *c = part.data; c < part.data + part.size && used + 4 < capacity; c++) {
        if (!escapes || (*c < 0x80 && (isalnum(*c) || strchr("-._~", *c))))
            path[used++] = (char)*c;
        else
            used += (size_t)snprintf(path + used, 4, "%%%02X", *c);
    }
    return used;
}

/* The host or the bucket stays. */
static size_t drop_part(const char *path, size_t used, size_t prefix_size)
{
    const char *slash = memrchr(path + prefix_size, '/', used - prefix_size);
    return slash ? (size_t)(slash - path) : used;
}

void path_join(char *out, size_t capacity, span folder, span name)
{
    snprintf(out, capacity, "%.*s/%.*s", (int)folder.size, (const char *)folder.data,
             (int)name.size, (const char *)name.data);
    const object_store *store = store_of(out);
    size_t used = folder.size, prefix_size = strlen(store->prefix);
    if (!store->is_remote || used < prefix_size || used + 2 >= capacity)
        return;
    bool escapes = is_web_address(out);
    while (name.size > 0 && used + 2 < capacity) {
        const uint8_t *slash = memchr(name.data, '/', name.size);
        span part = {name.data, slash ? (size_t)(slash - name.data) : name.size};
        name = text_from(name, part.size + (slash != NULL));
        if (text_equals(part, text_of("..")))
            used = drop_part(out, used, prefix_size);
        else if (part.size > 0 && !text_equals(part, text_of(".")))
            used = append_part(out, used, capacity, part, escapes);
    }
    out[used] = '\0';
}
