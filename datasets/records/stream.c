#include "datasets/records/stream.h"

#include <stdlib.h>

#include "base/mishap.h"
#include "base/random.h"
#include "base/sample.h"
#include "base/sizes.h"
#include "datasets/records/index/record_check.h"
#include "datasets/records/record_extents.h"
#include "datasets/records/record_fill.h"
#include "datasets/records/stream_parts.h"
#include "storage/remote/session.h"

/* Saved states hold these bytes. */
typedef struct lane_position {
    int64_t shard; /* counts the lane's own */
    int64_t offset;
    int64_t given; /* of the block that starts there */
} lane_position;

typedef struct lane_block {
    lane_position position;
    record_block records;
    stoker_error failure; /* of the shard that ended it, if any; it comes after the records */
    int restarts;
} lane_block;

typedef struct stream_lane {
    uint64_t seed;
    bool shuffle, is_job_wide;
    uint32_t *shards; /* or, if it is job-wide, parts */
    int64_t shard_count;

    lane_position reading; /* where the next block, or the shard that is not yet open, starts */
    shard_reader reader;

    lane_block giving, filling;
    buffer order; /* of the records of `giving` */
    record_checker checker;
    record_filler filler;
    extent_source extents;
} stream_lane;

static void make_order(uint32_t *numbers, size_t count, bool shuffle, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)i;
    for (rng random = {seed}; shuffle && count > 1; count--) {
        uint32_t *other = &numbers[rng_below(&random, count)], last = numbers[count - 1];
        numbers[count - 1] = *other;
        *other = last;
    }
}

static shard_part part_at(const stream_lane *lane, int64_t number)
{
    const shard_part *parts = (const shard_part *)lane->reader.in.files->parts.data;
    return lane->is_job_wide ? parts[lane->shards[number]] : (shard_part){lane->shards[number]};
}

static const uint32_t *shards_in_hand(const stream_lane *lane)
{
    return lane->shards + lane->giving.position.shard;
}

/* ---- Reading ahead ---- */

enum { RECORDS_AHEAD = 64 };

static void expect_shard(const stream_lane *lane, int64_t number)
{
    if (number >= lane->shard_count)
        return;
    shard_part part = part_at(lane, number);
    stream_expect_part(lane->reader.in.files, &part);
}

/* The files that records name, from turn `first` to before `end`. */
static void expect_named_files(const stream_lane *lane, int64_t first, int64_t end)
{
    const record_block *records = &lane->giving.records;
    for (record r; first < min_i64(end, records->count); first++) {
        block_get(records, ((const uint32_t *)lane->order.data)[first], &r);
        stream_expect_named_files(lane->reader.in.files, &r);
    }
}

/* ---- Reading ---- */

/* A block that this had cut short would be given in another order, so the lane stops. It can be
 * opened again at its last position. */
static bool is_held_up(const lane_block *b)
{
    return error_is_shortage(&b->failure);
}

/* A file server, or a bucket that is mounted, often fails a read only once. */
enum { MOST_RESTARTS = 2 };

static void restart_block(stream_lane *lane)
{
    lane_block *b = &lane->filling;
    block_clear(&b->records);
    *b = (lane_block){b->position, b->records, .restarts = b->restarts + 1};
    lane->reading = (lane_position){b->position.shard, b->position.offset};
}

static void leave_shard(stream_lane *lane, stoker_status status)
{
    lane_block *b = &lane->filling;
    /* It counts as one bad sample, which would hide how many are lost. */
    if (status < 0 && !is_runtime_failure(status) && !lane->reader.in.opening)
        error_append(&b->failure, "; the rest of this shard is not read");
    b->records.ended = status != STOKER_END || block_is_full(&b->records);
    lane->reading = (lane_position){lane->reading.shard + 1};
}

static void read_a_little(stream_lane *lane)
{
    record_block *records = &lane->filling.records;
    if (!lane->reader.state && !lane->reader.in.opening)
        expect_shard(lane, lane->reading.shard + 1);
    lane->reader.in.part = part_at(lane, lane->reading.shard);
    stoker_status status = shard_reader_read(&lane->reader, lane->reader.in.part.shard,
                                             lane->reading.offset, records, &lane->filling.failure);
    if (status == STOKER_INTERRUPTED || (status < 0 && remote_was_interrupted()))
        status = FAIL(&lane->filling.failure, STOKER_INTERRUPTED, "interrupted");
    if (status < 0 && error_is_of_disk(&lane->filling.failure) &&
        lane->filling.restarts < MOST_RESTARTS)
        restart_block(lane);
    else if (status != STOKER_OK)
        leave_shard(lane, blame_the_disk(status, &lane->filling.failure));
    else if (records->ended)
        lane->reading.offset = records->next_offset;
}

/* Reads until the block has more than `count` records, or has ended. */
static stoker_status fill_beyond(stream_lane *lane, int64_t count, stoker_error *err)
{
    lane_block *b = &lane->filling;
    while (!b->records.ended && b->records.count <= count) {
        b->records.ended = lane->reading.shard >= lane->shard_count;
        if (!b->records.ended)
            read_a_little(lane);
    }
    return is_held_up(b) ? error_copy(err, &b->failure) : STOKER_OK;
}

static bool is_used_up(const lane_block *b)
{
    return b->position.given >= b->records.count + (b->failure.status != STOKER_OK);
}

static stoker_status turn_to_next_block(stream_lane *lane, stoker_error *err)
{
    TRY(fill_beyond(lane, INT64_MAX, err));
    lane_block *full = &lane->filling;
    size_t count = (size_t)full->records.count;
    if (count == 0 && full->failure.status == STOKER_OK)
        return STOKER_END;
    if (!buffer_reserve(&lane->order, count * sizeof(uint32_t)))
        return FAIL_MEMORY(err);
    uint64_t seed = derive_seed(lane->seed, (uint64_t)full->position.shard);
    make_order((uint32_t *)lane->order.data, count, lane->shuffle,
               derive_seed(seed, (uint64_t)full->position.offset));
    /* A shard that fails sooner than it did before a resume must still be heard of. */
    full->position.given = min_i64(full->position.given, full->records.count);

    record_block spare = lane->giving.records;
    block_clear(&spare);
    lane->giving = *full;
    lane->filling = (lane_block){lane->reading, spare};
    block_extents_expect(&lane->giving.records, lane->filler.files, shards_in_hand(lane));
    expect_named_files(lane, lane->giving.position.given,
                       lane->giving.position.given + RECORDS_AHEAD);
    return STOKER_OK;
}

static stoker_status next_record(stream_lane *lane, record *out, stoker_error *err)
{
    lane_block *b = &lane->giving;
    if (is_held_up(&lane->filling))
        return STOKER_END;
    while (is_used_up(b))
        TRY(turn_to_next_block(lane, err));
    int64_t turn = b->position.given++;
    if (turn == b->records.count)
        return error_copy(err, &b->failure);
    expect_named_files(lane, turn + RECORDS_AHEAD, turn + RECORDS_AHEAD + 1);
    if (lane->shuffle)
        TRY(fill_beyond(lane, lane->filling.records.count, err));
    block_get(&b->records, ((const uint32_t *)lane->order.data)[turn], out);
    return record_check(&lane->checker, out, err);
}

static stoker_status read_sample(void *cursor, stoker_sample *sample, stoker_error *err)
{
    stream_lane *lane = cursor;
    lane->reader.in.cancel_fd = stoker_sample_worker(sample)->done_fd;
    record r;
    TRY(next_record(lane, &r, err));
    record_describe(lane->checker.fields, &r, sample->origin, sizeof sample->origin);
    if (record_has_extents(&r, lane->checker.fields->count))
        TRY(extent_source_turn_to(&lane->extents, &r, lane->filler.files, shards_in_hand(lane),
                                  err));
    return record_fill(&lane->filler, &r, sample, err);
}

static size_t tell(void *cursor, void *position)
{
    const stream_lane *lane = cursor;
    const lane_block *b = is_used_up(&lane->giving) ? &lane->filling : &lane->giving;
    memcpy(position, &b->position, sizeof b->position);
    return sizeof b->position;
}

/* ---- Opening and closing ---- */

static stoker_status deal_shards(stream_lane *lane, size_t count, const stoker_lane *which,
                                 stoker_error *err)
{
    if (!(lane->shards = calloc(count, sizeof *lane->shards)))
        return FAIL_MEMORY(err);
    make_order(lane->shards, count, which->shuffle, which->seed);
    const stream_options *options = &lane->reader.in.files->stream;
    size_t first = (size_t)which->id, end = count, stride = (size_t)which->count;
    if (options->portions > 0) {
        size_t runs = (size_t)options->portions * stride;
        size_t run = (size_t)options->portion * stride + first;
        first = (size_t)mul_div_up(count, run, runs);
        end = (size_t)mul_div_up(count, run + 1, runs);
        stride = 1;
    }
    for (size_t i = first; i < end; i += stride)
        lane->shards[lane->shard_count++] = lane->shards[i];
    return STOKER_OK;
}

static bool read_position(const stoker_lane *which, int64_t offset_unit, lane_position *position)
{
    *position = (lane_position){0};
    if (which->position_size == sizeof *position)
        memcpy(position, which->position, sizeof *position);
    return (which->position_size == 0 || which->position_size == sizeof *position) &&
           position->shard >= 0 && position->offset >= 0 &&
           position->offset % max_i64(offset_unit, 1) == 0 && position->given >= 0;
}

static void close_lane(void *cursor)
{
    stream_lane *lane = cursor;
    shard_reader_close(&lane->reader);
    block_free(&lane->giving.records);
    block_free(&lane->filling.records);
    buffer_free(&lane->order);
    record_checker_free(&lane->checker);
    record_filler_free(&lane->filler);
    object_close(&lane->extents.object);
    free(lane->shards);
    free(lane);
}

static stoker_status open_lane(void *user, const stoker_lane *which, void **cursor,
                               stoker_error *err)
{
    const record_files *files = user;
    stream_options options = files->stream;
    lane_position start;
    if (!read_position(which, files->formats[0]->offset_unit, &start))
        return FAIL(err, STOKER_ERROR_STATE, "the saved position is not one in this stream");
    stream_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(err);
    lane->seed = derive_seed(which->seed, (uint64_t)which->id);
    lane->shuffle = which->shuffle && options.shuffle_buffer > 1;
    lane->reading = (lane_position){start.shard, start.offset};
    lane->reader.in = (format_input){files, .cancel_fd = -1};
    lane->filling.position = start;
    int64_t peers = max_i64(which->peers, 1), in_order = which->peers > 0 ? RECORDS_AHEAD : 1;
    lane->filling.records = lane->giving.records = (record_block){
        files->fields.count, lane->shuffle ? divide_up(options.shuffle_buffer, peers) : in_order,
        options.shuffle_bytes / 2 / peers};
    lane->filler = (record_filler){files, &lane->extents.object};
    lane->is_job_wide = which->peers > 0;
    stoker_status status = deal_shards(
        lane, lane->is_job_wide ? stream_part_count(files) : files->shards.count, which, err);
    if (status == STOKER_OK)
        status = record_checker_init(&lane->checker, &files->fields, err);
    if (status != STOKER_OK) {
        close_lane(lane);
        return status;
    }
    if (start.offset == 0)
        expect_shard(lane, start.shard);
    *cursor = lane;
    return STOKER_OK;
}

static stoker_status probe_records(stream_lane *lane, record_files *files, stoker_error *err)
{
    stoker_error first_bad;
    int count = 0, bad_count = 0;
    for (record r = {0}; count < ARRAYS_PROBED; count++) {
        stoker_status status = next_record(lane, &r, err);
        if (status == STOKER_END)
            break;
        TRY(status);
        TRY(record_probe(&lane->filler, &r, &files->fields, err));
        if (r.problem.size > 0 && bad_count++ == 0)
            (void)record_fail_if_bad(&r, &first_bad);
    }
    if (!files->fails_early || bad_count < count)
        return STOKER_OK;
    if (count == 0)
        return fail_no_records(&files->shards, err);
    return FAIL(err, STOKER_ERROR_DATA, "no row of the first %d can be read; %s", count,
                first_bad.message);
}

static stoker_status probe(record_files *files, const stoker_hooks *hooks, stoker_error *err)
{
    void *cursor;
    TRY(open_lane(files, &(stoker_lane){.count = 1}, &cursor, err));
    stream_lane *lane = cursor;
    progress opening = progress_begin(hooks, "trying the stream", 0);
    lane->reader.in.opening = &opening;
    stoker_status status = probe_records(lane, files, err);
    progress_end(&opening);
    for (int i = 0; i < files->fields.count; i++)
        if (!files->fields.specs[i].seen.dtype)
            files->fields.specs[i].seen = record_checker_arrays(&lane->checker, i);
    close_lane(lane);
    return status;
}

stoker_status stream_open(record_files *files, const stoker_hooks *hooks, stoker_dataset *out,
                          stoker_error *err)
{
    if (files->stream.portion >= max_i64(files->stream.portions, 1))
        return FAIL_AT(files->config, err, "`portion` counts from 0, and must be below `portions`");
    /* In a portion, a lane may be left with no shard. */
    out->max_lanes = files->stream.portions > 0 ? INT32_MAX : (int64_t)files->shards.count;
    TRY(stream_parts_cut(files, err));
    out->open_lane = open_lane;
    out->read = read_sample;
    out->tell = tell;
    out->close_lane = close_lane;
    /* All that decides where blocks end, since a saved position counts within one. */
    uint64_t limits =
        derive_seed((uint64_t)files->stream.shuffle_buffer, (uint64_t)files->stream.shuffle_bytes);
    out->fingerprint = derive_seed(files->shards.fingerprint,
                                   limits ^ field_set_hash(&files->fields, files->options_hash));
    out->fingerprint += (uint64_t)(files->stream.portions << 32 | files->stream.portion);
    return files->fails_early || field_set_needs_probe(&files->fields) ? probe(files, hooks, err)
                                                                       : STOKER_OK;
}
