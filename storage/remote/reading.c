/* The remote store's open objects and hints. A handle holds only facts, so it outlives a client. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/remote/client.h"

#define LEAST_READ (64 * KIB)
#define MOST_READ (32 * MIB)
#define FIRST_READ MIB /* of an object whose size is not known */
#define LEAST_WINDOW MIB
#define MOST_WINDOW (32 * MIB)

/* After so many looks that were each overtaken, a reader stops relying on the disk cache. */
enum { ROUNDS_TO_FORCE = 8 };

typedef struct remote_object {
    object_identity identity;
    bool awaits_pin;    /* it was opened with no version */
    cache_file file;    /* the one that it last read */
    int64_t stream_end; /* 0 unless it is a stream */
    int64_t streamed;
    byte_range window; /* that a stream has asked for */
    char path[];
} remote_object;

/* One call's wish. With no size, it is only to learn what the object is. */
typedef struct reading {
    remote_object *object;
    int64_t offset;
    void *data;
    size_t size, got;
    bool has_waited;
} reading;

static remote_object *object_of(object_handle handle)
{
    return (remote_object *)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static object_identity identity_of_file(const client *c, const data_file *file)
{
    const remote_service *service = (const remote_service *)store_of(file->path);
    object_identity identity = object_identity_of(file->path, file->size, file->version);
    if (identity.version == VERSION_UNKNOWN) {
        identity.version = pin_version(c->session->pins, identity.hash[0], VERSION_UNKNOWN);
        identity.is_on_branch = service->is_on_branch && service->is_on_branch(file->path);
    }
    return identity;
}

/* Another worker may have found another version meanwhile. */
static stoker_status check_pin(const client *c, remote_object *o, stoker_error *err)
{
    object_identity pinned = o->identity;
    if (!o->awaits_pin || pinned.version == VERSION_UNKNOWN)
        return STOKER_OK;
    pinned.version = pin_version(c->session->pins, pinned.hash[0], pinned.version);
    o->awaits_pin = !identities_agree(&pinned, &o->identity);
    return o->awaits_pin ? FAIL(err, STOKER_ERROR_IO, CHANGED_CAUSE) : STOKER_OK;
}

static bool is_satisfied(const reading *r)
{
    int64_t size = r->object->identity.size;
    return r->got > 0 || (size != SIZE_UNKNOWN && (r->size == 0 || r->offset >= size));
}

static void read_cached(client *c, reading *r)
{
    remote_object *o = r->object;
    cache_file *f = &o->file;
    if (f->is_open && f->start != r->offset - r->offset % CACHE_SEGMENT)
        cache_file_close(f);
    if (f->is_open || (cache_file_open(f, &c->cache, &o->identity, r->offset, false) &&
                       cache_file_match(f, &c->cache, false) == CACHE_SAME)) {
        o->identity = f->object;
        r->got = cache_file_read(f, &c->cache, r->offset, r->data, r->size);
        client_count(c, TALLY_CACHED_BYTES, (int64_t)r->got);
    }
    if (!is_satisfied(r))
        cache_file_close(f); /* it may have been deleted, and made anew */
}

/* With the lock. Gives the fetch at the reading's offset, and reads it if it is ready. */
static fetch *read_fetched(client *c, const known_object *known, reading *r)
{
    identity_complete(&r->object->identity, &known->identity);
    fetch *f = fetch_at(c, known, r->offset);
    if (f && f->state >= FETCH_READY && r->size > 0)
        r->got = fetch_read(c, f, r->offset, r->data, r->size);
    return f;
}

static fetch *demand(client *c, known_object *known, const reading *r)
{
    fetch *f = fetch_at(c, known, r->offset);
    if (f && f->state == FETCH_HINTED && f->waiters == 0 && c->fetches.is_short_of_memory)
        fetch_end(c, f, NULL); /* all of it would only push out what else is ready */
    int64_t size = r->size > 0 ? min_i64((int64_t)r->size, MOST_READ) : FIRST_READ;
    if (size < LEAST_READ && !fetch_at(c, known, r->offset))
        size = LEAST_READ;
    fetches_want(c, known, (byte_range){r->offset, r->offset + size}, FETCH_URGENT);
    return fetch_at(c, known, r->offset);
}

/* With the lock. Success means only that there is more to see. */
static stoker_status await(client *c, known_object *known, reading *r, bool force,
                           stoker_error *err)
{
    read_fetched(c, known, r);
    if (is_satisfied(r))
        return STOKER_OK;
    fetch *f = demand(c, known, r);
    if (!f)
        return FAIL_MEMORY(err);
    stoker_status status = network_wake(c, err);
    int64_t start = clock_now();
    f->is_forced |= force;
    f->waiters++;
    while (status == STOKER_OK && f->state < FETCH_READY && f->range.start <= r->offset &&
           r->offset < f->range.end)
        if (!client_wait(c))
            status = FAIL_INTERRUPTED(err);
    if (status == STOKER_OK && f->failure)
        status = error_copy(err, f->failure);
    if (status == STOKER_OK)
        read_fetched(c, known, r);
    fetch_stop_waiting(c, f);
    client_count(c, TALLY_NETWORK_TIME, clock_now() - start);
    r->has_waited = true;
    return status;
}

static stoker_status satisfy(client *c, reading *r, stoker_error *err)
{
    remote_object *o = r->object;
    for (int round = 0; !is_satisfied(r); round++) {
        pthread_mutex_lock(&c->lock);
        known_object *known = known_object_find(&c->objects, &o->identity);
        if (known)
            read_fetched(c, known, r);
        pthread_mutex_unlock(&c->lock);
        if (c->has_cache && !is_satisfied(r))
            read_cached(c, r);
        if (is_satisfied(r))
            break;
        pthread_mutex_lock(&c->lock);
        known = known_object_use(&c->objects, o->path, &o->identity);
        stoker_status status =
            known ? await(c, known, r, round >= ROUNDS_TO_FORCE, err) : FAIL_MEMORY(err);
        if (known)
            known_object_release(&c->objects, known);
        pthread_mutex_unlock(&c->lock);
        TRY(status);
    }
    return check_pin(c, o, err);
}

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

/* The window grows with what was read, so a glance at a file costs little. It moves in large steps,
 * which make large requests. */
static void move_window(remote_object *o, int64_t offset)
{
    int64_t size = clamp_i64(16 * o->streamed, LEAST_WINDOW, MOST_WINDOW);
    int64_t step = size >= 4 * (int64_t)STRETCH ? STRETCH : LEAST_WINDOW / 2;
    int64_t end = min_i64((offset + size) / step * step, min_i64(o->stream_end, o->identity.size));
    if (offset < o->window.start || offset > o->window.end)
        o->window.end = offset;
    o->window.start = offset;
    if (end > o->window.end) {
        hint(o->path, &o->identity, o->window.end, end - o->window.end);
        o->window.end = end;
    }
}

void remote_will_stream(object_handle handle, int64_t end)
{
    object_of(handle)->stream_end = end;
}

stoker_status remote_read(object_handle handle, int64_t offset, void *data, size_t size,
                          size_t *got, stoker_error *err)
{
    client *c;
    remote_object *o = object_of(handle);
    reading r = {o, offset, data, (size_t)min_i64((int64_t)size, MOST_READ)};
    *got = 0;
    TRY(client_find(&c, err));
    if (o->stream_end > 0)
        move_window(o, offset);
    TRY(satisfy(c, &r, err));
    o->streamed += (int64_t)(*got = r.got);
    client_count(c, TALLY_REMOTE_READS, r.got > 0);
    client_count(c, TALLY_REMOTE_HITS, r.got > 0 && !r.has_waited);
    return STOKER_OK;
}

stoker_status remote_open_listed(const data_file *file, object_handle *out, stoker_error *err)
{
    client *c;
    TRY(client_find(&c, err));
    size_t size = strlen(file->path) + 1;
    remote_object *o = malloc(sizeof *o + size);
    if (!o)
        return FAIL_MEMORY(err);
    *o = (remote_object){identity_of_file(c, file), file->version == VERSION_UNKNOWN};
    memcpy(o->path, file->path, size);
    stoker_status status = satisfy(c, &(reading){o}, err);
    if (status == STOKER_OK)
        *out = (object_handle)o;
    else
        free(o);
    return status;
}

stoker_status remote_open(const char *path, object_handle *out, stoker_error *err)
{
    return remote_open_listed(&(data_file){(char *)path, path, SIZE_UNKNOWN, VERSION_UNKNOWN}, out,
                              err);
}

static void forget_window(const remote_object *o)
{
    client *c = client_if_any();
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    const known_object *known = known_object_find(&c->objects, &o->identity);
    if (known)
        fetches_forget(c, known, o->window);
    pthread_mutex_unlock(&c->lock);
}

void remote_close(object_handle handle)
{
    remote_object *o = object_of(handle);
    if (o->stream_end > 0)
        forget_window(o);
    cache_file_close(&o->file);
    free(o);
}

const object_identity *identity_of_handle(object_handle handle)
{
    return &object_of(handle)->identity;
}
