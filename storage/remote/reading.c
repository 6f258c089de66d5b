/* The remote store's open objects. A handle holds only facts, so it outlives a client. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/remote/client.h"
#include "storage/remote/hints.h"

#define LEAST_READ (64 * KIB)
#define MOST_READ (32 * MIB)
#define FIRST_READ MIB /* of an object whose size is not known */

/* After so many looks that were each overtaken, a reader stops relying on the disk cache. */
enum { ROUNDS_TO_FORCE = 8 };

typedef struct remote_object {
    object_identity identity;
    bool awaits_pin; /* it was opened with no version */
    cache_file file; /* the one that it last read */
    stream_window window;
    byte_range kept; /* what `page` holds */
    uint8_t page[CACHE_PAGE];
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

object_identity identity_of_file(const client *c, const data_file *file)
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

static void read_kept(client *c, reading *r)
{
    const remote_object *o = r->object;
    if (r->offset < o->kept.start || r->offset >= o->kept.end)
        return;
    r->got = (size_t)min_i64((int64_t)r->size, o->kept.end - r->offset);
    memcpy(r->data, o->page + (r->offset - o->kept.start), r->got);
    client_count(c, TALLY_CACHED_BYTES, (int64_t)r->got);
}

/* A whole page is checked anyway, and small reads come in runs: a header, a label, a header. */
static bool is_small(const reading *r)
{
    return r->size > 0 && (size_t)r->offset % CACHE_PAGE + r->size <= CACHE_PAGE;
}

static void read_file(client *c, reading *r)
{
    remote_object *o = r->object;
    if (is_small(r)) {
        int64_t start = r->offset - r->offset % CACHE_PAGE;
        size_t got = cache_file_read(&o->file, &c->cache, start, o->page, CACHE_PAGE);
        o->kept = (byte_range){start, start + (int64_t)got};
        read_kept(c, r);
    } else {
        r->got = cache_file_read(&o->file, &c->cache, r->offset, r->data, r->size);
        client_count(c, TALLY_CACHED_BYTES, (int64_t)r->got);
    }
}

static void read_cached(client *c, reading *r)
{
    remote_object *o = r->object;
    cache_file *f = &o->file;
    if (f->is_open && f->start != r->offset - r->offset % CACHE_SEGMENT)
        cache_file_close(f);
    if (f->is_open || (cache_file_open(f, &c->cache, &o->identity, r->offset, false) &&
                       cache_file_match(f, &c->cache, 0) == CACHE_SAME)) {
        o->identity = f->object;
        read_file(c, r);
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

void remote_will_stream(object_handle handle, int64_t end)
{
    window_set_limit(&object_of(handle)->window, end);
}

stoker_status remote_read(object_handle handle, int64_t offset, void *data, size_t size,
                          size_t *got, stoker_error *err)
{
    client *c;
    remote_object *o = object_of(handle);
    reading r = {o, offset, data, (size_t)min_i64((int64_t)size, MOST_READ)};
    *got = 0;
    TRY(client_find(&c, err));
    window_move(&o->window, o->path, &o->identity, offset);
    if (is_small(&r))
        read_kept(c, &r);
    TRY(satisfy(c, &r, err));
    *got = r.got;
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

void remote_close(object_handle handle)
{
    remote_object *o = object_of(handle);
    window_close(&o->window, &o->identity);
    cache_file_close(&o->file);
    free(o);
}

const object_identity *identity_of_handle(object_handle handle)
{
    return &object_of(handle)->identity;
}
