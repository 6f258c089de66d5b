#include "datasets/tar/tar_group.h"

#include "storage/sample_file.h"

/* A text in `names`. */
typedef struct stored_name {
    size_t start, size;
} stored_name;

typedef struct grouped_sample {
    const char *shard;
    stored_name key, stray;
} grouped_sample;

static grouped_sample *sample_at(const tar_group *group, int64_t index)
{
    return (grouped_sample *)group->samples.data + index;
}

static size_t slot_bytes(const tar_group *group)
{
    return (size_t)group->fields->set.count * sizeof(tar_slot);
}

static tar_slot *slots_at(const tar_group *group, int64_t index)
{
    return (tar_slot *)group->slots.data + index * group->fields->set.count;
}

static span name_text(const tar_group *group, stored_name name)
{
    return (span){group->names.data + name.start, name.size};
}

static bool store_name(tar_group *group, span text, stored_name *name)
{
    size_t start = group->names.size;
    if (!buffer_append(&group->names, text.data, text.size))
        return false;
    *name = (stored_name){start, text.size};
    return true;
}

tar_slot tar_slot_for(const tar_member *member, const member_name *name)
{
    if (member->type != TAR_FILE)
        return (tar_slot){.state = SLOT_SPECIAL};
    if (member->size > MAX_VALUE_BYTES)
        return (tar_slot){.state = SLOT_TOO_LARGE};
    return (tar_slot){.size = member->size, .state = name->gzipped ? SLOT_GZIPPED : SLOT_PLAIN};
}

bool tar_group_wants(const tar_group *group, const member_name *name)
{
    for (int i = 0; i < group->fields->set.count; i++)
        if (tar_field_choice(group->fields, i, name->extension) >= 0)
            return true;
    return false;
}

/* The sample that a member joins, or -1. */
static int64_t sample_for(const tar_group *group, const member_name *name)
{
    int64_t key = text_set_find(&group->keys, name->key);
    if (key < 0)
        return -1;
    int64_t index = *text_set_value(&group->keys, key);
    const tar_slot *slots = slots_at(group, index);
    for (int i = 0; i < group->fields->set.count; i++)
        if (slots[i].state != SLOT_EMPTY &&
            slots[i].choice == tar_field_choice(group->fields, i, name->extension))
            return -1;
    return index;
}

bool tar_group_would_grow(const tar_group *group, const member_name *name)
{
    return sample_for(group, name) < 0;
}

static int64_t add_sample(tar_group *group, span key, const char *shard)
{
    grouped_sample sample = {shard};
    size_t count = (size_t)group->count + 1;
    if (!store_name(group, key, &sample.key) ||
        !buffer_reserve(&group->samples, count * sizeof sample) ||
        !buffer_reserve(&group->slots, count * slot_bytes(group)))
        return -1;
    int64_t number = text_set_add(&group->keys, key);
    if (number < 0)
        return -1;
    *text_set_value(&group->keys, number) = group->count;
    *sample_at(group, group->count) = sample;
    memset(slots_at(group, group->count), 0, slot_bytes(group));
    return group->count++;
}

/* An extension with a dot in it says the most about why a member is missing. */
static bool note_stray(tar_group *group, grouped_sample *sample, span extension)
{
    bool better = sample->stray.size == 0 ||
                  (text_has(extension, '.') && !text_has(name_text(group, sample->stray), '.'));
    return !better || store_name(group, extension, &sample->stray);
}

bool tar_group_add(tar_group *group, const member_name *name, tar_slot slot, const char *shard)
{
    int64_t index = sample_for(group, name);
    if (index < 0 && (index = add_sample(group, name->key, shard)) < 0)
        return false;
    tar_slot *slots = slots_at(group, index);
    bool wanted = false;
    for (int i = 0; i < group->fields->set.count; i++) {
        int choice = tar_field_choice(group->fields, i, name->extension);
        wanted |= choice >= 0;
        slot.choice = (uint8_t)choice;
        if (choice >= 0 && (slots[i].state == SLOT_EMPTY || choice < slots[i].choice))
            slots[i] = slot;
    }
    return wanted || note_stray(group, sample_at(group, index), name->extension);
}

tar_sample tar_group_sample(const tar_group *group, int64_t index)
{
    const grouped_sample *sample = sample_at(group, index);
    return (tar_sample){sample->shard, name_text(group, sample->key),
                        name_text(group, sample->stray), slots_at(group, index)};
}

bool tar_group_is_complete(const tar_group *group, int64_t index)
{
    for (int i = 0; i < group->fields->set.count; i++)
        if (group->fields->extensions[i].count > 0 && slots_at(group, index)[i].state == SLOT_EMPTY)
            return false;
    return true;
}

void tar_group_seal(tar_group *group, int64_t count)
{
    group->count = count;
    if (count == 0)
        group->names.size = 0;
    text_set_clear(&group->keys);
}

size_t tar_group_bytes(const tar_group *group)
{
    return group->names.size + (size_t)group->count * (sizeof(grouped_sample) + slot_bytes(group));
}

void tar_group_free(tar_group *group)
{
    buffer_free(&group->samples);
    buffer_free(&group->slots);
    buffer_free(&group->names);
    text_set_free(&group->keys);
}
