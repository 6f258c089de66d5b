#include "storage/remote/hints.h"

#include "base/sizes.h"
#include "storage/remote/client.h"

#define LEAST_WINDOW MIB
#define MOST_WINDOW (32 * MIB)
#define ALL_WINDOWS (96 * MIB) /* of a process, unless the disk cache keeps them */

/* A size of 0 means all. */
static void hint(const char *path, const object_identity *identity, int64_t offset, int64_t size)
{
    client *c;
    if (offset < 0 || offset > INT64_MAX / 4 || size < 0 || client_find(&c, NULL) != STOKER_OK)
        return;
    pthread_mutex_lock(&c->lock);
    bool was_idle = TAILQ_EMPTY(&c->fetches.lists[FETCH_HINTED]);
    known_object *known = known_object_use(&c->objects, path, identity);
    if (known) {
        bool is_endless = size == 0 && known->identity.size == SIZE_UNKNOWN;
        int64_t end = is_endless ? offset - offset % STRETCH + STRETCH
                      : size > 0 ? offset + min_i64(size, INT64_MAX / 4)
                                 : known->identity.size;
        fetches_want(c, known, (byte_range){offset, end}, FETCH_HINTED);
        fetch *last = is_endless ? fetch_at(c, known, end - 1) : NULL;
        if (last)
            last->wants_rest = true;
        known_object_release(&c->objects, known);
    }
    if (was_idle || !c->is_running)
        network_wake(c, NULL);
    pthread_mutex_unlock(&c->lock);
}

void remote_expect(const data_file *file, int64_t offset, int64_t size)
{
    client *c;
    if (client_find(&c, NULL) != STOKER_OK)
        return;
    object_identity identity = identity_of_file(c, file);
    hint(file->path, &identity, offset, size);
}

void remote_read_ahead(const char *path, int64_t offset, int64_t size)
{
    remote_expect(&(data_file){(char *)path, path, SIZE_UNKNOWN, VERSION_UNKNOWN}, offset, size);
}

/* ---- Streams ---- */

static atomic_int open_windows;

void window_set_limit(stream_window *w, int64_t limit)
{
    open_windows += (limit > 0) - (w->limit > 0);
    w->limit = limit;
}

static int64_t largest_window(void)
{
    if (remote_keeps_fetches())
        return MOST_WINDOW;
    return clamp_i64(ALL_WINDOWS / max_i64(open_windows, 1), LEAST_WINDOW, MOST_WINDOW);
}

/* The window grows with what was read, so a glance at a file costs little. It moves in large steps,
 * which make large requests. */
void window_move(stream_window *w, const char *path, const object_identity *identity,
                 int64_t offset)
{
    if (w->limit <= 0)
        return;
    if (offset < w->asked.start || offset > w->asked.end)
        w->asked.end = offset;
    else
        w->passed += offset - w->asked.start;
    w->asked.start = offset;
    int64_t size = clamp_i64(16 * w->passed, LEAST_WINDOW, largest_window());
    int64_t step = size >= 4 * (int64_t)STRETCH ? STRETCH : LEAST_WINDOW / 2;
    int64_t end = min_i64((offset + size) / step * step, min_i64(w->limit, identity->size));
    if (end > w->asked.end) {
        hint(path, identity, w->asked.end, end - w->asked.end);
        w->asked.end = end;
    }
}

void window_close(stream_window *w, const object_identity *identity)
{
    client *c = w->limit > 0 ? client_if_any() : NULL;
    window_set_limit(w, 0);
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    const known_object *known = known_object_find(&c->objects, identity);
    if (known)
        fetches_forget(c, known, w->asked);
    pthread_mutex_unlock(&c->lock);
}
