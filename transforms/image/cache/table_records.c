/* Finding, reading and writing the tables in the file. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/sleeps.h"
#include "transforms/image/cache/table_file.h"

/* A table saves about 100 us. So once the disk has cost some seconds, as on a slow network, it is
 * used only so often that an image waits for it less than that. */
#define MOST_DEBT (5 * SECOND)
#define WAIT_ALLOWED (25 * MICROSECOND)

/* The tables of a dataset lie together, so a read that had to wait asks for its neighbours. */
#define COLD_READ (50 * MICROSECOND)
#define NEIGHBOURHOOD (256 * KIB)

/* A place is the ring's lap and a unit in it. A slot is a tag from the key and a place, or 0. */
enum { UNIT_BITS = 32, PLACE_BITS = 40 };
#define LAP ((int64_t)1 << UNIT_BITS)
#define PLACES ((uint64_t)1 << PLACE_BITS)

/* The points follow. */
typedef struct record {
    uint64_t checksum; /* of all that follows */
    store_key key;
    int64_t count;
} record;

/* One table's way to or from the file. */
typedef struct errand {
    const table_file *file;
    int fd;
    record wanted;
} errand;

static uint64_t *points_of(record *r)
{
    return (uint64_t *)(r + 1);
}

static size_t size_of(const record *r)
{
    return sizeof *r + (size_t)r->count * sizeof(uint64_t);
}

static uint64_t checksum_of(const record *r)
{
    return XXH3_64bits((const char *)r + sizeof r->checksum, size_of(r) - sizeof r->checksum);
}

static bool read_at(int fd, void *data, size_t size, int64_t offset)
{
    int64_t start = clock_now();
    bool is_read = pread(fd, data, size, offset) == (ssize_t)size;
    if (clock_now() - start > COLD_READ)
        posix_fadvise(fd, offset - offset % NEIGHBOURHOOD, NEIGHBOURHOOD, POSIX_FADV_WILLNEED);
    return is_read;
}

/* ---- The index ---- */

typedef struct slot {
    int64_t offset;
    bool has_tag; /* else it is the one to take: an empty one, or the oldest */
    uint64_t place;
} slot;

static uint64_t tag_of(store_key key)
{
    return key.high >> PLACE_BITS | 1;
}

/* Keys begin at different slots, so that two which come at once seldom take the same. */
static slot find_slot(const errand *e)
{
    store_key key = e->wanted.key;
    uint64_t bucket[BUCKET_SLOTS] = {0}, cursor = (uint64_t)e->file->state->cursor, most_age = 0;
    int64_t start = table_file_ring_start((int64_t)scale_bits(key.low, e->file->head.buckets));
    read_at(e->fd, bucket, sizeof bucket, start);
    slot oldest = {start};
    for (uint64_t step = 0; step < BUCKET_SLOTS; step++) {
        uint64_t i = (key.high + step) % BUCKET_SLOTS;
        slot s = {start + (int64_t)(i * sizeof *bucket), bucket[i] >> PLACE_BITS == tag_of(key),
                  bucket[i] % PLACES};
        if (s.has_tag)
            return s;
        uint64_t age = bucket[i] ? (cursor - s.place) % PLACES : PLACES;
        if (age > most_age) {
            most_age = age;
            oldest = s;
        }
    }
    return oldest;
}

/* ---- The ring ---- */

static int64_t offset_of(const errand *e, uint64_t place)
{
    return table_file_ring_start(e->file->head.buckets) + (int64_t)(place % LAP) * RING_UNIT;
}

/* Reads the first `size` bytes of the slot's record, and tells whether it is the wanted one. */
static bool read_record(const errand *e, slot s, record *r, size_t size)
{
    return s.has_tag && read_at(e->fd, r, size, offset_of(e, s.place)) &&
           r->key.low == e->wanted.key.low && r->key.high == e->wanted.key.high &&
           r->count == e->wanted.count;
}

/* Returns a place, or -1. The file's own cursor tells how far earlier runs have come, and other
 * machines. If one of those takes the same room at the same moment, a table is lost. */
static int64_t take_room(const errand *e, int64_t units)
{
    table_file_state *state = e->file->state;
    raise_atomically(&state->ring_units, e->file->ring_units);
    if (units > state->ring_units)
        return -1;
    uint64_t noted;
    if (read_at(e->fd, &noted, sizeof noted, CURSOR_AT) && noted < INT64_MAX / 2)
        raise_atomically(&state->cursor, (int64_t)noted);
    int64_t cursor = state->cursor, place;
    do
        place = cursor % LAP + units <= state->ring_units ? cursor : cursor - cursor % LAP + LAP;
    while (!atomic_compare_exchange_weak(&state->cursor, &cursor, place + units));
    cursor = place + units;
    return table_file_write(e->fd, &cursor, sizeof cursor, CURSOR_AT) ? place : -1;
}

static int64_t load(const errand *e, record *r, seek_point *points)
{
    if (!read_record(e, find_slot(e), r, size_of(&e->wanted)) || r->checksum != checksum_of(r))
        return 0;
    int64_t known = 0;
    for (int64_t i = 0; i < r->count; i++) {
        if (points_of(r)[i]) {
            seek_point_set(&points[i], points_of(r)[i]);
            known++;
        }
    }
    return known;
}

/* A table that has grown is written over its older self. */
static int64_t save(const errand *e, record *r, seek_point *points)
{
    slot s = find_slot(e);
    bool is_there = read_record(e, s, r, sizeof *r);
    *r = e->wanted;
    for (int64_t i = 0; i < r->count; i++)
        points_of(r)[i] = atomic_load_explicit(&points[i], memory_order_relaxed);
    r->checksum = checksum_of(r);
    int64_t place =
        is_there ? (int64_t)s.place : take_room(e, divide_up((int64_t)size_of(r), RING_UNIT));
    uint64_t entry = tag_of(r->key) << PLACE_BITS | (uint64_t)place % PLACES;
    if (place >= 0 && table_file_write(e->fd, r, size_of(r), offset_of(e, place)) && !is_there)
        table_file_write(e->fd, &entry, sizeof entry, s.offset);
    return 0;
}

/* ---- Keeping pace ---- */

static int64_t run_errand(int64_t (*task)(const errand *, record *, seek_point *), table_file *f,
                          store_key key, seek_point *points, int64_t count)
{
    if (f->state->debt > 0 && atomic_fetch_sub(&f->state->debt, WAIT_ALLOWED) > MOST_DEBT)
        return -1;
    int64_t start = clock_now(), sleeps = thread_sleep_count();
    errand e = {f, table_file_descriptor(f)};
    e.wanted = (record){.key = {key.low ^ f->build, key.high ^ f->build}, .count = count};
    record *r = e.fd >= 0 ? malloc(size_of(&e.wanted)) : NULL;
    int64_t result = r ? task(&e, r, points) : 0;
    free(r);
    /* Time in which others had the processor is not the disk's fault. */
    int64_t elapsed = clock_now() - start;
    if (elapsed > WAIT_ALLOWED && thread_sleep_count() != sleeps) {
        f->state->debt += min_i64(elapsed, SECOND); /* the job may have been suspended */
        thread_forget_sleeps(sleeps);
    }
    return result;
}

int64_t table_file_load(table_file *f, store_key key, seek_point *points, int64_t count)
{
    return run_errand(load, f, key, points, count);
}

bool table_file_save(table_file *f, store_key key, const seek_point *points, int64_t count)
{
    return run_errand(save, f, key, (seek_point *)points, count) >= 0;
}
