/* What a process knows of the remote objects that it is fetching, or has lately met. Under the
 * client's lock. */
#ifndef STOKER_STORAGE_REMOTE_KNOWN_OBJECTS_H
#define STOKER_STORAGE_REMOTE_KNOWN_OBJECTS_H

#include <sys/queue.h>

#include "storage/disk_cache/cache_file.h"

enum { OBJECT_BUCKETS = 1 << 15 };

typedef struct known_object {
    object_identity identity; /* which only ever gains facts */
    int64_t seen;             /* the wall_clock() when a server last told them, or 0 */
    int users;
    char *tag; /* for If-Match, or NULL */
    LIST_ENTRY(known_object) in_bucket;
    TAILQ_ENTRY(known_object) among_idle;
    char path[];
} known_object;

typedef struct known_objects {
    LIST_HEAD(, known_object) buckets[OBJECT_BUCKETS];
    TAILQ_HEAD(, known_object) idle; /* the oldest first */
    int idle_count;
} known_objects;

void known_objects_init(known_objects *zeroed);
void known_objects_free(known_objects *all); /* once none has users */

/* Whether both could be the same bytes. */
bool identities_agree(const object_identity *a, const object_identity *b);
/* Gives `to` the facts that it lacks. */
void identity_complete(object_identity *to, const object_identity *from);

/* The newest that agrees, or NULL. */
known_object *known_object_find(known_objects *all, const object_identity *identity);

/* Finds or makes one, completes it and becomes a user; NULL when memory runs out. */
known_object *known_object_use(known_objects *all, const char *path,
                               const object_identity *identity);
void known_object_release(known_objects *all, known_object *o);

/* Keeps what a look or a listing found. */
void known_objects_note(known_objects *all, const char *path, const object_info *info);

#endif
