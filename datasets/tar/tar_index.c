#include "datasets/tar/tar_index.h"

#include "base/error.h"
#include "datasets/index/varint.h"
#include "datasets/tar/tar_group.h"
#include "storage/sample_file.h"

typedef struct indexer {
    const file_list *shards;
    index_builder *builder;
    tar_reader reader;
    tar_group group;
    text_set members; /* of the shard in hand, for hard links: each with its place in `targets` */
    buffer targets;
    int64_t bad_samples;
    stoker_error first_bad;
} indexer;

/* A record is the key, the stray extension, and for each field its state and choice, its size, and
 * its distance in blocks from the field before. */
static bool write_record(const tar_fields *fields, const tar_sample *sample, buffer *out)
{
    bool ok = counted_append(out, sample->key) && counted_append(out, sample->stray);
    int64_t previous = 0;
    for (int i = 0; ok && i < fields->set.count; i++) {
        const tar_slot *slot = &sample->slots[i];
        if (fields->extensions[i].count == 0)
            continue;
        ok = varint_append(out, slot->choice * SLOT_STATES + slot->state) &&
             varint_append(out, slot->size) &&
             varint_append(out, (slot->offset - previous) / TAR_BLOCK);
        previous = slot->offset;
    }
    return ok;
}

bool tar_record_read(span record, const tar_fields *fields, tar_slot slots[MAX_FIELDS],
                     tar_sample *out)
{
    *out = (tar_sample){.slots = slots};
    if (!counted_read(&record, &out->key) || !counted_read(&record, &out->stray))
        return false;
    int64_t offset = 0;
    for (int i = 0; i < fields->set.count; i++) {
        int64_t kind, size, distance;
        slots[i] = (tar_slot){0};
        if (fields->extensions[i].count == 0)
            continue;
        if (!varint_read(&record, &kind) || !varint_read(&record, &size) ||
            !varint_read(&record, &distance) || kind < 0 ||
            kind / SLOT_STATES >= fields->extensions[i].count || size < 0 ||
            size > MAX_VALUE_BYTES || !checked_mul(distance, TAR_BLOCK, &distance) ||
            !checked_add(offset, distance, &offset))
            return false;
        slots[i] = (tar_slot){offset, size, kind % SLOT_STATES, kind / SLOT_STATES};
    }
    return true;
}

/* Gives a hard link the data of the member that it stands for, and remembers any other's. */
static bool resolve_link(indexer *x, tar_member *member)
{
    typedef struct target {
        int64_t offset, size;
    } target;
    int64_t found =
        member->type == TAR_HARD_LINK ? text_set_find(&x->members, text_of(member->link)) : -1;
    if (found >= 0) {
        const target *data = (target *)x->targets.data + *text_set_value(&x->members, found);
        member->type = TAR_FILE;
        member->offset = data->offset;
        member->size = data->size;
    }
    if (member->type != TAR_FILE)
        return true;
    int64_t number = text_set_add(&x->members, text_of(member->name));
    if (number < 0)
        return false;
    *text_set_value(&x->members, number) = (int64_t)(x->targets.size / sizeof(target));
    return buffer_append(&x->targets, &(target){member->offset, member->size}, sizeof(target));
}

static stoker_status group_members(indexer *x, const data_file *shard, stoker_error *err)
{
    tar_member *member = &x->reader.member;
    tar_begin(&x->reader, 0);
    for (int64_t reported = 0;; reported = x->reader.source.consumed) {
        stoker_status status = tar_next(&x->reader, err);
        TRY(index_advance(x->builder, x->reader.source.consumed - reported, err));
        if (status >= 0 && x->reader.source.gzipped)
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "a gzipped shard cannot be indexed; set `stream: true`, or unpack it");
        if (status != STOKER_OK)
            return status == STOKER_END ? STOKER_OK : status;
        member_name name;
        if (!resolve_link(x, member))
            return FAIL_MEMORY(err);
        if (!tar_split_name(x->group.fields, member->name, &name))
            continue;
        tar_slot slot = tar_slot_for(member, &name);
        slot.offset = member->offset;
        if (!tar_group_add(&x->group, &name, slot, shard->path))
            return FAIL_MEMORY(err);
    }
}

static stoker_status write_records(indexer *x, stoker_error *err)
{
    for (int64_t i = 0; i < x->group.count; i++) {
        tar_sample sample = tar_group_sample(&x->group, i);
        stoker_error *why = x->bad_samples == 0 ? &x->first_bad : NULL;
        if (tar_sample_check(x->group.fields, &sample, why) == STOKER_OK)
            sample.stray.size = 0;
        else
            x->bad_samples++;
        buffer *out = record_index_begin_record(x->builder);
        if (!out || !write_record(x->group.fields, &sample, out))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status index_shard(indexer *x, const data_file *shard, stoker_error *err)
{
    tar_group_seal(&x->group, 0);
    text_set_clear(&x->members);
    x->targets.size = 0;
    TRY(record_index_begin_file(x->builder, shard, err));
    TRY(byte_stream_open_file(&x->reader.source, shard, err));
    stoker_status status = group_members(x, shard, err);
    if (status != STOKER_OK) {
        error_prefix(err, "%s", shard->path);
        return status;
    }
    return write_records(x, err);
}

static stoker_status build(void *user, index_builder *builder, stoker_error *err)
{
    indexer *x = user;
    x->builder = builder;
    for (size_t i = 0; i < x->shards->count; i++)
        TRY(index_shard(x, &x->shards->files[i], err));
    return record_index_conclude(builder, x->shards, x->bad_samples, &x->first_bad, err);
}

static bool is_current(void *user, const dataset_index *index)
{
    const indexer *x = user;
    return record_index_is_current(index, x->shards);
}

stoker_status tar_index_open(const file_list *shards, const tar_fields *fields,
                             const dataset_context *context, dataset_index *out, stoker_error *err)
{
    indexer x = {.shards = shards, .group.fields = fields};
    index_recipe recipe = {.name = "tar",
                           .label = "indexing shards",
                           .work = record_index_work(shards),
                           .identity = record_index_identity(shards, tar_fields_hash(fields)),
                           .user = &x,
                           .build = build,
                           .is_current = is_current};
    stoker_status status = index_open(&recipe, context, out, err);
    tar_reader_free(&x.reader);
    tar_group_free(&x.group);
    text_set_free(&x.members);
    buffer_free(&x.targets);
    return status;
}
