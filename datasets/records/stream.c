#include "datasets/records/stream.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/tar/tar_group.h"

/* A full chunk stays open for a sample's missing members until this many later samples have begun,
 * but grows by no more than the limits that follow. */
enum { MEMBER_WINDOW = 1024, MAX_EXTRA_SAMPLES = 4 * MEMBER_WINDOW };
#define MAX_EXTRA_BYTES (256 * MIB)

typedef struct lane_position {
    int64_t shard; /* counts the lane's own */
    int64_t offset;
    int64_t given; /* of the chunk that starts there */
} lane_position;

typedef struct chunk {
    lane_position position;
    tar_group group;
    buffer data;
    int64_t settled; /* how many of its first samples wait for no member */
    bool closed;
    stoker_error failure; /* of the shard that ended it, if any; it comes after the samples */
} chunk;

typedef struct tar_lane {
    const tar_stream *stream;
    uint64_t seed;
    bool shuffle;
    int64_t chunk_samples;
    uint32_t *shards;
    int64_t shard_count;

    lane_position reading; /* its offset is where the next chunk, or the closed shard, starts */
    bool shard_is_open;
    bool has_given_up; /* after a shortage; it can be opened again at its last position */
    bool member_waits; /* the reader's member is not yet in any chunk */
    tar_reader reader;

    chunk giving, filling;
    buffer order; /* of the samples of `giving` */
    member_reader members;
} tar_lane;

static void shuffle_numbers(uint32_t *numbers, size_t count, uint64_t seed)
{
    rng random = {seed};
    for (; count > 1; count--) {
        uint32_t *other = &numbers[rng_below(&random, count)], last = numbers[count - 1];
        numbers[count - 1] = *other;
        *other = last;
    }
}

static void make_order(uint32_t *numbers, size_t count, bool shuffle, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)i;
    if (shuffle)
        shuffle_numbers(numbers, count, seed);
}

/* ---- Filling a chunk ------------------------------------------------------------------------- */

static int64_t bytes_of(const chunk *c)
{
    return (int64_t)(c->data.size + tar_group_bytes(&c->group));
}

static bool has_reached(const tar_lane *lane, int64_t extra_samples, int64_t extra_bytes)
{
    const chunk *c = &lane->filling;
    return c->group.count > 0 && (c->group.count >= lane->chunk_samples + extra_samples ||
                                  bytes_of(c) >= lane->stream->shuffle_bytes / 2 + extra_bytes);
}

static bool takes_no_more_samples(tar_lane *lane)
{
    chunk *c = &lane->filling;
    int64_t count = c->group.count;
    while (c->settled < count &&
           (count - c->settled > MEMBER_WINDOW || tar_group_is_complete(&c->group, c->settled)))
        c->settled++;
    return c->settled == count ? has_reached(lane, 0, 0)
                               : has_reached(lane, MAX_EXTRA_SAMPLES, MAX_EXTRA_BYTES);
}

static const char *shard_in_hand(const tar_lane *lane)
{
    return shard_name(lane->stream->shards, lane->shards[lane->reading.shard]);
}

static stoker_status store_member(tar_lane *lane, const member_name *name, stoker_error *err)
{
    chunk *c = &lane->filling;
    tar_slot slot = tar_slot_for(&lane->reader.member, name);
    slot.offset = (int64_t)c->data.size;
    if (slot.size > 0 && tar_group_wants(&c->group, name)) {
        void *room = buffer_extend(&c->data, (size_t)slot.size);
        TRY(room ? tar_read_member(&lane->reader, room, err) : FAIL_MEMORY(err));
    }
    return tar_group_add(&c->group, name, slot, shard_in_hand(lane)) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status take_member(tar_lane *lane, stoker_error *err)
{
    if (!lane->shard_is_open) {
        const shard_list *shards = lane->stream->shards;
        TRY(shard_open(shards, lane->shards[lane->reading.shard], &lane->reader.source, err));
        tar_begin(&lane->reader, lane->reading.offset);
        lane->shard_is_open = true;
    }
    if (!lane->member_waits)
        TRY(tar_next(&lane->reader, err));
    member_name name;
    if (!tar_split_name(lane->stream->fields, lane->reader.member.name, &name))
        return STOKER_OK;
    lane->member_waits =
        tar_group_would_grow(&lane->filling.group, &name) && takes_no_more_samples(lane);
    if (!lane->member_waits)
        return store_member(lane, &name, err);
    lane->reading.offset = lane->reader.member.start;
    lane->filling.closed = true;
    return STOKER_OK;
}

static void end_shard(tar_lane *lane, bool failed)
{
    chunk *c = &lane->filling;
    int64_t kept = c->group.count;
    /* The shard's own error explains the samples that it cut short. */
    while (failed && kept > c->settled && !tar_group_is_complete(&c->group, kept - 1))
        kept--;
    if (failed && !error_mentions(&c->failure, shard_in_hand(lane)))
        error_prefix(&c->failure, "%s", shard_in_hand(lane));
    tar_group_seal(&c->group, kept);
    c->settled = kept;
    c->closed = failed || has_reached(lane, 0, 0);
    byte_stream_close(&lane->reader.source);
    lane->shard_is_open = lane->member_waits = false;
    lane->reading = (lane_position){lane->reading.shard + 1};
}

/* Reads until the chunk has more than `count` samples, or is closed. A shortage fails at once,
 * since a chunk that it had cut short would be given in another order. */
static stoker_status fill_beyond(tar_lane *lane, int64_t count, stoker_error *err)
{
    chunk *c = &lane->filling;
    while (!c->closed && c->group.count <= count) {
        c->closed = lane->reading.shard >= lane->shard_count;
        stoker_status status = c->closed ? STOKER_OK : take_member(lane, &c->failure);
        if (status != STOKER_OK)
            end_shard(lane, status != STOKER_END);
    }
    lane->has_given_up = error_is_shortage(&c->failure);
    return lane->has_given_up ? error_copy(err, &c->failure) : STOKER_OK;
}

/* ---- Giving a chunk out ---------------------------------------------------------------------- */

static bool is_used_up(const chunk *c)
{
    return c->position.given >= c->group.count + (c->failure.status != STOKER_OK);
}

static stoker_status turn_to_next_chunk(tar_lane *lane, stoker_error *err)
{
    TRY(fill_beyond(lane, INT64_MAX, err));
    chunk full = lane->filling;
    size_t count = (size_t)full.group.count;
    if (count == 0 && full.failure.status == STOKER_OK)
        return STOKER_END;
    if (!buffer_reserve(&lane->order, count * sizeof(uint32_t)))
        return FAIL_MEMORY(err);
    uint64_t seed = derive_seed(lane->seed, (uint64_t)full.position.shard);
    make_order((uint32_t *)lane->order.data, count, lane->shuffle,
               derive_seed(seed, (uint64_t)full.position.offset));
    /* A shard that fails sooner than it did before a resume must still be heard of. */
    full.position.given = min_i64(full.position.given, full.group.count);

    lane->filling = (chunk){lane->reading, lane->giving.group, lane->giving.data};
    lane->filling.data.size = 0;
    tar_group_seal(&lane->filling.group, 0);
    lane->giving = full;
    return STOKER_OK;
}

static stoker_status next_sample(tar_lane *lane, tar_sample *out, stoker_error *err)
{
    chunk *c = &lane->giving;
    if (lane->has_given_up)
        return STOKER_END;
    while (is_used_up(c))
        TRY(turn_to_next_chunk(lane, err));
    int64_t place = c->position.given++;
    if (place == c->group.count)
        return error_copy(err, &c->failure);
    if (lane->chunk_samples > 1)
        TRY(fill_beyond(lane, lane->filling.group.count, err));
    *out = tar_group_sample(&c->group, ((const uint32_t *)lane->order.data)[place]);
    out->streamed = true;
    return STOKER_OK;
}

static stoker_status read_stored(void *user, int64_t offset, void *data, size_t size,
                                 stoker_error *err)
{
    (void)err;
    const tar_lane *lane = user;
    if (size > 0)
        memcpy(data, lane->giving.data.data + offset, size);
    return STOKER_OK;
}

stoker_status tar_lane_read(void *cursor, stoker_sample *sample, stoker_error *err)
{
    tar_lane *lane = cursor;
    lane->reader.source.cancel_fd = stoker_sample_worker(sample)->done_fd;
    tar_sample from = {0};
    TRY(next_sample(lane, &from, err));
    stoker_sample_set_origin(sample, "%s: %.*s", from.shard, SHOWN(from.key));
    return tar_sample_fill(lane->stream->fields, &from, &lane->members, sample, err);
}

size_t tar_lane_tell(void *cursor, void *position)
{
    const tar_lane *lane = cursor;
    const chunk *c = is_used_up(&lane->giving) ? &lane->filling : &lane->giving;
    memcpy(position, &c->position, sizeof c->position);
    return sizeof c->position;
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static bool deal_shards(tar_lane *lane, const stoker_lane *which)
{
    size_t count = lane->stream->shards->count;
    if (!(lane->shards = calloc(count, sizeof *lane->shards)))
        return false;
    make_order(lane->shards, count, which->shuffle, which->seed);
    for (size_t i = (size_t)which->id; i < count; i += (size_t)which->count)
        lane->shards[lane->shard_count++] = lane->shards[i];
    return true;
}

static bool read_position(const stoker_lane *which, lane_position *position)
{
    *position = (lane_position){0};
    if (which->position_size == sizeof *position)
        memcpy(position, which->position, sizeof *position);
    return (which->position_size == 0 || which->position_size == sizeof *position) &&
           position->shard >= 0 && position->offset >= 0 && position->offset % TAR_BLOCK == 0 &&
           position->given >= 0;
}

stoker_status tar_lane_open(const tar_stream *stream, const stoker_lane *which, void **cursor,
                            stoker_error *err)
{
    lane_position start;
    if (!read_position(which, &start))
        return FAIL(err, STOKER_ERROR_STATE, "the saved position is not one in a tar stream");
    tar_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(err);
    lane->stream = stream;
    lane->seed = derive_seed(which->seed, (uint64_t)which->id);
    lane->shuffle = which->shuffle && stream->shuffle_samples > 1;
    lane->chunk_samples = lane->shuffle ? stream->shuffle_samples : 1;
    lane->reading = (lane_position){start.shard, start.offset};
    lane->reader.source.cancel_fd = -1;
    lane->filling.position = start;
    lane->filling.group.fields = lane->giving.group.fields = stream->fields;
    lane->members = (member_reader){read_stored, lane};
    if (!deal_shards(lane, which)) {
        free(lane);
        return FAIL_MEMORY(err);
    }
    *cursor = lane;
    return STOKER_OK;
}

void tar_lane_close(void *cursor)
{
    tar_lane *lane = cursor;
    tar_reader_free(&lane->reader);
    tar_group_free(&lane->giving.group);
    tar_group_free(&lane->filling.group);
    buffer_free(&lane->giving.data);
    buffer_free(&lane->filling.data);
    buffer_free(&lane->order);
    member_reader_free(&lane->members);
    free(lane->shards);
    free(lane);
}

stoker_status tar_stream_probe(const tar_stream *stream, tar_fields *fields, stoker_error *err)
{
    void *cursor;
    TRY(tar_lane_open(stream, &(stoker_lane){.count = 1}, &cursor, err));
    tar_lane *lane = cursor;
    stoker_status status = STOKER_OK;
    for (int i = 0; status == STOKER_OK && i < ARRAYS_PROBED; i++) {
        tar_sample from = {0};
        if ((status = next_sample(lane, &from, err)) == STOKER_OK)
            status = tar_sample_probe(fields, &from, &lane->members, err);
    }
    tar_lane_close(lane);
    return status == STOKER_END ? STOKER_OK : status;
}
