/* Gathers members, in any order, into samples, which keep the order of their first members. A
 * member that its sample has already starts another sample of the same key, so that none is lost.
 */
#ifndef STOKER_DATASETS_TAR_TAR_GROUP_H
#define STOKER_DATASETS_TAR_TAR_GROUP_H

#include "datasets/records/text_set.h"
#include "datasets/tar/tar_fields.h"
#include "datasets/tar/tar_reader.h"

/* Set `fields`, and zero the rest. */
typedef struct tar_group {
    const tar_fields *fields;
    int64_t count;
    buffer samples, slots, names;
    text_set keys; /* of the shard in hand, each with its latest sample */
} tar_group;

/* A slot for the member, in all but `offset` and `choice`. */
tar_slot tar_slot_for(const tar_member *member, const member_name *name);

bool tar_group_wants(const tar_group *group, const member_name *name);
bool tar_group_would_grow(const tar_group *group, const member_name *name);
/* `shard` is the caller's to choose, and is kept with each new sample. False if memory runs out. */
bool tar_group_add(tar_group *group, const member_name *name, tar_slot slot, const char *shard);

/* Valid until the group changes. */
tar_sample tar_group_sample(const tar_group *group, int64_t index);
bool tar_group_is_complete(const tar_group *group, int64_t index);

/* From here on, members join none of the samples so far, of which `count` stay. */
void tar_group_seal(tar_group *group, int64_t count);
size_t tar_group_bytes(const tar_group *group);
void tar_group_free(tar_group *group);

#endif
