/* Carrying out a fetch: leaving out what the disk cache holds or another process is fetching,
 * asking for the rest, and keeping what arrives. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/object.h"
#include "storage/remote/client.h"

#define JOINING_TIME MILLISECOND
#define CLAIM_POLL (2 * MILLISECOND)
#define CLAIM_PATIENCE (5 * SECOND) /* its owner may be stopped */

enum { STARTS_AT_ONCE = 32 };

typedef enum plan {
    PLAN_READ,
    PLAN_LOOK,   /* to learn whether the cached bytes are current */
    PLAN_AWAIT,  /* another process is fetching them */
    PLAN_NOTHING /* they are cached */
} plan;

/* With the lock. Once the size is known, a fetch is cut to it, or the rest is queued. */
static void learn(client *c, fetch *f, const object_identity *facts)
{
    known_object *o = f->object;
    identity_complete(&o->identity, facts);
    if (o->identity.size == SIZE_UNKNOWN)
        return;
    f->range.end = clamp_i64(o->identity.size, f->range.start, f->range.end);
    f->unread = min_i64(f->unread, f->range.end - f->range.start);
    if (f->wants_rest)
        fetches_want(c, o, (byte_range){f->range.end, o->identity.size}, FETCH_HINTED);
    f->wants_rest = false;
}

static void end(client *c, fetch *f, const stoker_error *failure)
{
    cache_file_abandon(&f->file, &c->cache);
    pthread_mutex_lock(&c->lock);
    fetch_end(c, f, failure);
    pthread_mutex_unlock(&c->lock);
}

static void keep_tag(known_object *o, const exchange *x)
{
    const char *tag = x->service->version ? NULL : http_header(&x->ask.reply, "ETag");
    bool is_plain = tag && tag[0] == '"'; /* a weak one never matches */
    for (const char *at = tag; is_plain && *at; at++)
        is_plain = *at >= ' ' && *at <= '~';
    if (is_plain && !o->tag && o->identity.size > (int64_t)x->ask.reply.body.size)
        o->tag = strdup(tag);
}

/* Checks that the reply is of the object that was meant, and gives that in full. */
static stoker_status check_identity(client *c, fetch *f, exchange *x, object_identity *out)
{
    known_object *o = f->object;
    pthread_mutex_lock(&c->lock);
    object_identity found = *out = o->identity;
    found.size = x->found.size;
    found.version = x->found.version ? x->found.version : VERSION_UNTOLD;
    bool agrees = identities_agree(out, &found);
    if (agrees) {
        if (out->version == VERSION_UNKNOWN) /* for its reader, which may be another worker */
            pin_version(c->session->pins, found.hash[0], found.version);
        learn(c, f, &found);
        keep_tag(o, x);
        o->seen = wall_clock();
        *out = o->identity;
    }
    pthread_mutex_unlock(&c->lock);
    if (agrees)
        return STOKER_OK;
    if (out->size == SIZE_UNKNOWN || out->size == found.size)
        return FAIL(&x->error, STOKER_ERROR_IO, CHANGED_CAUSE);
    return FAIL(&x->error, STOKER_ERROR_IO,
                CHANGED_CAUSE ": it had %" PRId64 " bytes and now has %" PRId64, out->size,
                found.size);
}

static void keep_bytes(client *c, fetch *f, const object_identity *identity, buffer *body)
{
    int64_t start = f->range.start, reached = start + (int64_t)body->size;
    if (reached < identity->size) /* a server may give less than was asked for */
        reached -= reached % client_grain(c);
    bool is_cached = f->file.is_open && reached > start &&
                     cache_file_write(&f->file, &c->cache, identity, start,
                                      (span){body->data, (size_t)(reached - start)});
    if (reached > start)
        client_note_keeping(c, is_cached);
    if (is_cached)
        cache_file_close(&f->file);
    else
        cache_file_abandon(&f->file, &c->cache);
    pthread_mutex_lock(&c->lock);
    fetch_split(c, f, reached);
    if (reached == start || (is_cached && f->waiters == 0)) {
        fetch_end(c, f, NULL);
    } else {
        f->bytes = *body;
        *body = (buffer){0};
        fetch_move(c, f, is_cached ? FETCH_SPENT : FETCH_READY);
    }
    pthread_mutex_unlock(&c->lock);
}

/* Readers need not wait for the rest. */
static bool take_piece(client *c, exchange *x, span piece)
{
    fetch *f = x->owner;
    object_identity identity;
    if (check_identity(c, f, x, &identity) != STOKER_OK ||
        !cache_file_write(&f->file, &c->cache, &identity, f->range.start, piece))
        return false;
    pthread_mutex_lock(&c->lock);
    f->range.start += (int64_t)piece.size;
    if (f->waiters > 0)
        pthread_cond_broadcast(&c->news);
    pthread_mutex_unlock(&c->lock);
    return true;
}

static void requeue(client *c, fetch *f)
{
    cache_file_close(&f->file);
    pthread_mutex_lock(&c->lock);
    if (f->range.start < f->range.end)
        fetch_requeue(c, f);
    else
        fetch_end(c, f, NULL);
    pthread_mutex_unlock(&c->lock);
}

static void take_outcome(client *c, exchange *x)
{
    fetch *f = x->owner;
    object_identity identity;
    if (x->error.status != STOKER_OK || check_identity(c, f, x, &identity) != STOKER_OK)
        end(c, f, &x->error);
    else if (x->ask.purpose == ASK_LOOK)
        requeue(c, f);
    else
        keep_bytes(c, f, &identity, &x->ask.reply.body);
    exchange_free(c, x);
}

static void ask(client *c, fetch *f, ask_purpose purpose, bool is_forced)
{
    exchange *x = exchange_new();
    if (!x) {
        stoker_error why;
        why.status = FAIL_MEMORY(&why);
        end(c, f, &why);
        return;
    }
    x->ask = (remote_ask){f->object->path, purpose};
    if (purpose == ASK_READ) {
        x->offset = f->range.start;
        x->size = f->range.end - f->range.start;
        x->if_match = f->object->tag;
        x->take_piece = f->file.is_open && !is_forced ? take_piece : NULL;
    }
    x->done = take_outcome;
    x->owner = f;
    exchange_start(c, x);
}

/* Narrows `*part` to the first thing to be done in it. */
static plan find_work(client *c, cache_file *file, int64_t seen, byte_range *part)
{
    cache_match match = cache_file_match(file, &c->cache, seen);
    if (match != CACHE_SAME)
        return match == CACHE_DOUBTFUL ? PLAN_LOOK : PLAN_READ;
    part->end = clamp_i64(file->object.size, part->start, part->end);
    byte_range gap = cache_file_find_gap(file, *part);
    bool starts_cached = gap.start > part->start || gap.start == gap.end;
    part->end = starts_cached ? gap.start : gap.end;
    return starts_cached ? PLAN_NOTHING : PLAN_READ;
}

/* The cache is read again under the claim, as its last owner may have just finished. */
static plan plan_with_cache(client *c, cache_file *file, int64_t seen, byte_range *part)
{
    plan first = find_work(c, file, seen, part);
    if (first != PLAN_READ || clock_now() < c->claims_ignored_until)
        return first;
    for (byte_range taken; !cache_file_claim(file, *part, &taken); part->end = taken.start) {
        if (taken.start < part->start + CACHE_PAGE) {
            part->end = taken.end;
            return PLAN_AWAIT;
        }
    }
    return find_work(c, file, seen, part);
}

/* A hint is content that another process has it in hand. A reader looks again and again. */
static void await_other(client *c, fetch *f, bool is_awaited)
{
    int64_t now = clock_now();
    f->claimed_since = f->claimed_since ? f->claimed_since : now;
    if (now - f->claimed_since > CLAIM_PATIENCE)
        c->claims_ignored_until = now + 2 * CLAIM_PATIENCE;
    cache_file_close(&f->file);
    if (is_awaited)
        requeue(c, f);
    else
        end(c, f, NULL);
}

/* Comes with the lock, and leaves without it. */
static void carry_out(client *c, fetch *f)
{
    fetch_move(c, f, FETCH_ACTIVE);
    object_identity identity = f->object->identity;
    learn(c, f, &identity);
    int64_t seen = f->object->seen;
    bool is_forced = f->is_forced;
    byte_range part = f->range;
    pthread_mutex_unlock(&c->lock);
    plan next = part.start < part.end ? PLAN_READ : PLAN_NOTHING;
    if (next == PLAN_READ && c->has_cache &&
        cache_file_open(&f->file, &c->cache, &identity, part.start, true) && !is_forced) {
        next = plan_with_cache(c, &f->file, seen, &part);
        identity = f->file.object;
    }
    pthread_mutex_lock(&c->lock);
    if (identities_agree(&f->object->identity, &identity))
        learn(c, f, &identity);
    fetch_split(c, f, part.end);
    fetch_move(c, f, FETCH_ACTIVE); /* to weigh it anew */
    bool is_awaited = f->waiters > 0;
    pthread_mutex_unlock(&c->lock);
    if (next == PLAN_AWAIT) {
        await_other(c, f, is_awaited);
    } else if (next == PLAN_NOTHING) {
        cache_file_close(&f->file);
        end(c, f, NULL);
    } else {
        ask(c, f, next == PLAN_LOOK ? ASK_LOOK : ASK_READ, is_forced);
    }
}

/* With the lock. Otherwise lowers `*wake` to when there may be one. */
static fetch *next_to_start(client *c, int64_t *wake)
{
    int64_t now = clock_now();
    fetch *f = TAILQ_FIRST(&c->fetches.lists[FETCH_URGENT]);
    for (; f; f = TAILQ_NEXT(f, in_state)) {
        if (!f->claimed_since || now >= f->since + CLAIM_POLL)
            return fetches_make_room(c, f) ? f : NULL;
        *wake = min_i64(*wake, f->since + CLAIM_POLL);
    }
    f = TAILQ_FIRST(&c->fetches.lists[FETCH_HINTED]);
    if (!f || c->exchanges.count >= c->exchanges.limit || !fetches_make_room(c, f))
        return NULL;
    if (now >= f->since + JOINING_TIME)
        return f;
    *wake = min_i64(*wake, f->since + JOINING_TIME);
    return NULL;
}

int64_t fetches_start(client *c)
{
    for (int i = 0; i < STARTS_AT_ONCE; i++) {
        int64_t wake = INT64_MAX;
        pthread_mutex_lock(&c->lock);
        fetch *f = next_to_start(c, &wake);
        if (!f) {
            pthread_mutex_unlock(&c->lock);
            return wake;
        }
        carry_out(c, f);
    }
    return 0;
}
