/* Making room. Names are hashes, so a few shelves are a fair sample of a cache of any size. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/disk_cache/cache_file.h"

enum { SAMPLE_FILES = 4096 };

typedef struct candidate {
    int64_t last_use, bytes;
    ino_t inode;
    int shelf;
    char name[CACHE_NAME_SIZE];
} candidate;

static int64_t bytes_of(const struct stat *s)
{
    return s->st_blocks * 512;
}

/* An empty file is a claim, which its owner will fill. */
static int64_t scan_entries(DIR *dir, int shelf, buffer *candidates)
{
    int64_t total = 0;
    struct stat s;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (fstatat(dirfd(dir), entry->d_name, &s, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(s.st_mode))
            continue;
        candidate found = {max_i64(timespec_to_ns(s.st_atim), timespec_to_ns(s.st_mtim)),
                           bytes_of(&s), s.st_ino, shelf};
        total += found.bytes;
        if (candidates && (found.bytes > 0 || time(NULL) - s.st_mtime > 3600) &&
            snprintf(found.name, sizeof found.name, "%02x/%s", shelf, entry->d_name) <
                (int)sizeof found.name)
            buffer_append(candidates, &found, sizeof found);
    }
    return total;
}

static void scan(disk_cache *c, int shelf, buffer *candidates)
{
    char name[4];
    snprintf(name, sizeof name, "%02x", shelf);
    if (!shelf_lock(c, shelf))
        return;
    int fd = openat(c->folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (dir || errno == ENOENT)
        ledger_set(c, shelf, dir ? scan_entries(dir, shelf, candidates) : 0);
    if (dir)
        closedir(dir);
    else if (fd >= 0)
        close(fd);
    shelf_unlock(c, shelf);
}

void disk_cache_recount(disk_cache *c, int shelf)
{
    scan(c, shelf, NULL);
}

static void evict(disk_cache *c, const candidate *old)
{
    struct stat s;
    if (!shelf_lock(c, old->shelf))
        return;
    if (fstatat(c->folder, old->name, &s, AT_SYMLINK_NOFOLLOW) == 0 && s.st_ino == old->inode &&
        bytes_of(&s) == old->bytes && unlinkat(c->folder, old->name, 0) == 0)
        ledger_set(c, old->shelf, ledger_get(c, old->shelf) - old->bytes);
    shelf_unlock(c, old->shelf);
}

static int compare_ages(const void *a, const void *b)
{
    int64_t x = ((const candidate *)a)->last_use, y = ((const candidate *)b)->last_use;
    return (x > y) - (x < y);
}

void disk_cache_sweep(disk_cache *c, int64_t goal)
{
    buffer found = {0};
    int shelves = 0;
    for (; shelves < CACHE_SHELVES && found.size < SAMPLE_FILES * sizeof(candidate); shelves++) {
        scan(c, c->next_shelf, &found);
        c->next_shelf = (c->next_shelf + 1) % CACHE_SHELVES;
    }
    candidate *all = (candidate *)found.data;
    size_t count = found.size / sizeof *all;
    if (count > 0)
        qsort(all, count, sizeof *all, compare_ages);
    /* These shelves give up twice their share of the excess, and the next sweep takes others. */
    int64_t total = ledger_total(c);
    double share = total > goal ? 2.0 * (double)(total - goal) / (double)total : 0;
    size_t most = shelves == CACHE_SHELVES || share >= 1 ? count : (size_t)((double)count * share);
    for (size_t i = 0; i < most && ledger_total(c) > goal; i++)
        evict(c, &all[i]);
    buffer_free(&found);
}
