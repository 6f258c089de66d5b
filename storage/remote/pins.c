#include "storage/remote/pins.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { VERSION_SLOTS = 1 << 20, COMMIT_SLOTS = 1 << 10, MOST_PROBES = 8 };

/* Each word is written once, and 0 until then. */
typedef struct slot {
    _Atomic uint64_t key, value;
} slot;

struct pins {
    slot versions[VERSION_SLOTS];
    slot commits[COMMIT_SLOTS]; /* whose values count `offers` from 1 */
    _Atomic uint64_t offer_count;
    pinned_commit offers[COMMIT_SLOTS];
};

static pins *inherited;

pins *pins_new(void)
{
    pins *p = inherited;
    if (p)
        inherited = NULL;
    else
        p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return p == MAP_FAILED ? NULL : p;
}

void pins_free(pins *p)
{
    if (p)
        munmap(p, sizeof *p);
}

static uint64_t first_value(_Atomic uint64_t *word, uint64_t offered)
{
    uint64_t held = 0;
    return atomic_compare_exchange_strong(word, &held, offered) ? offered : held;
}

static uint64_t pin(slot *slots, size_t count, uint64_t key, uint64_t offered)
{
    for (size_t i = 0; i < MOST_PROBES; i++) {
        slot *s = &slots[(key / 2 + i) % count];
        if (first_value(&s->key, offered ? key | 1 : 0) == (key | 1))
            return first_value(&s->value, offered);
    }
    return offered;
}

uint64_t pin_version(pins *p, uint64_t object, uint64_t found)
{
    return p ? pin(p->versions, VERSION_SLOTS, object, found) : found;
}

/* It is whole before any slot names it. Gives 0 if there is no room. */
static uint64_t offer(pins *p, const char *branch, const char *commit)
{
    uint64_t at = atomic_fetch_add(&p->offer_count, 1);
    if (at >= COMMIT_SLOTS)
        return 0;
    snprintf(p->offers[at].branch, sizeof p->offers[at].branch, "%s", branch);
    snprintf(p->offers[at].commit, sizeof p->offers[at].commit, "%s", commit);
    return at + 1;
}

const char *pin_commit(pins *p, const char *branch, const char *found)
{
    uint64_t number = p ? pin(p->commits, COMMIT_SLOTS, XXH3_64bits(branch, strlen(branch)),
                              found ? offer(p, branch, found) : 0)
                        : 0;
    return number ? p->offers[number - 1].commit : found;
}

const pinned_commit *pins_next_commit(const pins *p, int *cursor)
{
    while (p && *cursor < COMMIT_SLOTS && atomic_load(&p->offer_count) > 0) {
        uint64_t number = atomic_load(&p->commits[(*cursor)++].value);
        if (number)
            return &p->offers[number - 1];
    }
    return NULL;
}

/* An empty one marks the end. */
bool pins_pack(const pins *p, buffer *out)
{
    int cursor = 0;
    for (const pinned_commit *c; (c = pins_next_commit(p, &cursor));)
        if (!buffer_append(out, c, sizeof *c))
            return false;
    return buffer_append(out, &(pinned_commit){0}, sizeof(pinned_commit));
}

bool pins_inherit(span *packed)
{
    inherited = pins_new();
    for (pinned_commit c; inherited && span_read(packed, &c, sizeof c);) {
        if (!c.branch[0])
            return true;
        pin_commit(inherited, c.branch, c.commit);
    }
    return false;
}
