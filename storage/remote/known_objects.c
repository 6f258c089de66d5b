#include "storage/remote/known_objects.h"

#include <stdlib.h>
#include <string.h>

#include "storage/object.h"

enum { MOST_IDLE = 1 << 16 };

void known_objects_init(known_objects *zeroed)
{
    TAILQ_INIT(&zeroed->idle);
}

static void forget_oldest(known_objects *all)
{
    known_object *o = TAILQ_FIRST(&all->idle);
    TAILQ_REMOVE(&all->idle, o, among_idle);
    LIST_REMOVE(o, in_bucket);
    all->idle_count--;
    free(o->tag);
    free(o);
}

void known_objects_free(known_objects *all)
{
    while (all->idle_count > 0)
        forget_oldest(all); /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow TAILQ */
}

bool identities_agree(const object_identity *a, const object_identity *b)
{
    return a->hash[0] == b->hash[0] && a->hash[1] == b->hash[1] &&
           (a->size == b->size || a->size == SIZE_UNKNOWN || b->size == SIZE_UNKNOWN) &&
           (a->version == b->version || a->version <= VERSION_UNTOLD ||
            b->version <= VERSION_UNTOLD);
}

void identity_complete(object_identity *to, const object_identity *from)
{
    if (to->size == SIZE_UNKNOWN)
        to->size = from->size;
    if (to->version == VERSION_UNKNOWN)
        to->version = from->version;
}

known_object *known_object_find(known_objects *all, const object_identity *identity)
{
    known_object *o = LIST_FIRST(&all->buckets[identity->hash[0] % OBJECT_BUCKETS]);
    while (o && !identities_agree(&o->identity, identity))
        o = LIST_NEXT(o, in_bucket);
    return o;
}

known_object *known_object_use(known_objects *all, const char *path,
                               const object_identity *identity)
{
    known_object *o = known_object_find(all, identity);
    if (!o) {
        size_t size = strlen(path) + 1;
        if (!(o = malloc(sizeof *o + size)))
            return NULL;
        *o = (known_object){*identity};
        memcpy(o->path, path, size);
        LIST_INSERT_HEAD(&all->buckets[identity->hash[0] % OBJECT_BUCKETS], o, in_bucket);
    } else if (o->users == 0) {
        TAILQ_REMOVE(&all->idle, o, among_idle);
        all->idle_count--;
    }
    identity_complete(&o->identity, identity);
    o->users++;
    return o;
}

void known_object_release(known_objects *all, known_object *o)
{
    if (--o->users > 0)
        return;
    TAILQ_INSERT_TAIL(&all->idle, o, among_idle);
    if (++all->idle_count > MOST_IDLE)
        forget_oldest(all);
}

void known_objects_note(known_objects *all, const char *path, const object_info *info)
{
    object_identity identity = object_identity_of(path, info->size, info->version);
    known_object *o = known_object_use(all, path, &identity);
    if (!o)
        return;
    o->seen = wall_clock();
    known_object_release(all, o);
}
