#include "storage/disk_cache/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/private_folder.h"

#define LOCK_PATIENCE (100 * MILLISECOND)
#define SQUEEZE_TIME (30 * SECOND)

/* The ledger is one such number for each shelf. What is no such number counts as nothing. */
static int64_t entry_value(int64_t entry)
{
    return entry > 0 && entry < INT64_MAX / 2 / CACHE_SHELVES ? entry : 0;
}

int64_t ledger_get(const disk_cache *c, int shelf)
{
    int64_t entry = 0;
    return pread(c->ledger, &entry, sizeof entry, shelf * (off_t)sizeof entry) == sizeof entry
               ? entry_value(entry)
               : 0;
}

bool ledger_set(const disk_cache *c, int shelf, int64_t bytes)
{
    return pwrite(c->ledger, &bytes, sizeof bytes, shelf * (off_t)sizeof bytes) == sizeof bytes;
}

int64_t ledger_total(const disk_cache *c)
{
    int64_t entries[CACHE_SHELVES], total = 0;
    ssize_t count = pread(c->ledger, entries, sizeof entries, 0) / (ssize_t)sizeof *entries;
    for (ssize_t i = 0; i < count; i++)
        total += entry_value(entries[i]);
    return total;
}

static bool set_lock(const disk_cache *c, int shelf, short type)
{
    struct flock lock = {.l_type = type, .l_start = shelf * (off_t)8, .l_len = 8};
    return fcntl(c->ledger, F_OFD_SETLK, &lock) == 0;
}

bool shelf_lock(disk_cache *c, int shelf)
{
    for (int64_t deadline = clock_now() + LOCK_PATIENCE; !set_lock(c, shelf, F_WRLCK);) {
        if (errno != EAGAIN || clock_now() > deadline)
            return false;
        poll_for(NULL, 0, 200 * MICROSECOND);
    }
    return true;
}

void shelf_unlock(disk_cache *c, int shelf)
{
    set_lock(c, shelf, F_UNLCK);
}

static int64_t count_room(const disk_cache *c)
{
    struct statvfs disk;
    if (fstatvfs(c->folder, &disk) != 0)
        return c->budget;
    int64_t on_disk = (int64_t)(disk.f_bavail * disk.f_frsize) + ledger_total(c);
    return c->budget < 0 ? on_disk / 2 : min_i64(c->budget, on_disk);
}

bool disk_cache_open(disk_cache *c, const char *cache_dir, int64_t budget, cache_run run)
{
    char path[PATH_MAX]; /* private, since what lies here came with this user's credentials */
    *c = (disk_cache){private_folder_open(cache_dir, "remote", path), -1, run, .budget = budget,
                      .next_shelf = (int)(mix_bits((uint64_t)clock_now()) % CACHE_SHELVES)};
    if (c->folder >= 0)
        c->ledger = fd_above_stdio(openat(c->folder, "ledger", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (c->ledger < 0)
        disk_cache_close(c);
    else
        c->room = count_room(c);
    return c->ledger >= 0;
}

void disk_cache_close(disk_cache *c)
{
    fd_close(&c->ledger);
    fd_close(&c->folder);
}

/* The ledger's size tells whether it was ever finished, since the last shelf is entered last. */
static void prepare_to_write(disk_cache *c)
{
    if (lseek(c->ledger, 0, SEEK_END) < CACHE_SHELVES * (off_t)sizeof(int64_t))
        for (int shelf = 0; shelf < CACHE_SHELVES; shelf++)
            disk_cache_recount(c, shelf);
    if (c->budget < 0)
        c->budget = count_room(c);
    c->is_prepared = true;
}

/* The total is read after the entry is written, so of two writers at least one sees both. */
static bool enter_within(disk_cache *c, int shelf, int64_t bytes, int64_t budget)
{
    int64_t before = ledger_get(c, shelf);
    if (ledger_set(c, shelf, before + bytes) && ledger_total(c) <= budget)
        return true;
    ledger_set(c, shelf, before);
    return false;
}

bool disk_cache_begin_write(disk_cache *c, int shelf, int64_t bytes)
{
    enum { SWEEPS = 3 };
    if (!c->is_prepared)
        prepare_to_write(c);
    int64_t budget = clock_now() < c->squeezed_until ? c->squeezed_budget : c->budget;
    for (int sweeps = 0; bytes <= budget / 2 && shelf_lock(c, shelf); sweeps++) {
        if (enter_within(c, shelf, bytes, budget))
            return true;
        shelf_unlock(c, shelf);
        if (sweeps == SWEEPS)
            break;
        disk_cache_sweep(c, budget - budget / 16 - bytes);
    }
    return false;
}

void disk_cache_end_write(disk_cache *c, int shelf)
{
    shelf_unlock(c, shelf);
}

int64_t disk_cache_room_now(const disk_cache *c)
{
    return clock_now() < c->squeezed_until ? c->squeezed_budget : c->room;
}

void disk_cache_note_full(disk_cache *c)
{
    int64_t total = ledger_total(c);
    c->squeezed_budget = (c->budget < 0 ? total : min_i64(c->budget, total)) / 8 * 7;
    c->squeezed_until = clock_now() + SQUEEZE_TIME;
}
