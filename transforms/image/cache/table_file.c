/* Making, checking and opening the file. */
#include "transforms/image/cache/table_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"

#define MAGIC "stoker tables 1"
#define LARGEST_FILE (128 * GIB) /* a slot has 32 bits for a record's unit */

/* With that, the index has a slot for every 2 KiB. */
enum { BYTES_TO_A_BUCKET = 32 << 10, MOST_CROWDING = 8 };

bool table_file_write(int fd, const void *data, size_t size, int64_t offset)
{
    struct rlimit limit;
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (uint64_t)offset + size)
        return false;
    errno = ENOSPC;
    return pwrite(fd, data, size, offset) == (ssize_t)size;
}

static uint64_t checksum_of(const table_file_head *head)
{
    return XXH3_64bits(head, offsetof(table_file_head, checksum));
}

static bool read_head(int fd, table_file_head *head)
{
    return pread(fd, head, sizeof *head, 0) == sizeof *head &&
           memcmp(head->magic, MAGIC, sizeof MAGIC) == 0 && head->checksum == checksum_of(head) &&
           head->buckets > 0 && head->buckets <= LARGEST_FILE / BYTES_TO_A_BUCKET;
}

/* Read-only if it must be. A file that someone else could have written is not opened. */
static int open_own(const char *path, struct stat *s)
{
    int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    int fd = open(path, O_RDWR | flags);
    fd = fd_above_stdio(fd < 0 ? open(path, O_RDONLY | flags) : fd);
    if (fd >= 0 &&
        (fstat(fd, s) != 0 || !S_ISREG(s->st_mode) || s->st_uid != geteuid() || s->st_mode & 077)) {
        errno = EPERM;
        fd_close(&fd);
    }
    return fd;
}

typedef enum finding { FOUND_SOUND, FOUND_NOTHING, FOUND_UNSOUND } finding;

static finding examine(table_file *f, struct stat *s)
{
    /* An empty one may be another machine's, which is about to write the head. */
    for (int waits = 0;; waits++) {
        int fd = open_own(f->path, s);
        if (fd < 0) /* a shortage says nothing against the file */
            return errno == ENOENT || errno == EMFILE || errno == ENFILE || errno == ENOMEM
                       ? FOUND_NOTHING
                       : FOUND_UNSOUND;
        bool is_sound = read_head(fd, &f->head);
        fd_close(&fd);
        if (is_sound || s->st_size > 0 || waits == 3)
            return is_sound ? FOUND_SOUND : FOUND_UNSOUND;
        poll_for(NULL, 0, 10 * MILLISECOND);
    }
}

static bool create(const char *path, int64_t buckets, uint64_t seed)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    table_file_head head = {MAGIC, seed, buckets};
    head.checksum = checksum_of(&head);
    bool is_made = table_file_write(fd, &head, sizeof head, 0);
    fd_close(&fd);
    if (!is_made) {
        int reason = errno;
        unlink(path);
        errno = reason;
    }
    return is_made;
}

static int64_t free_bytes_under(const char *folder)
{
    struct statvfs disk;
    bool is_known = statvfs(folder, &disk) == 0 && disk.f_blocks > 0;
    return is_known ? (int64_t)(disk.f_bavail * disk.f_frsize) : 4 * LARGEST_FILE;
}

table_file_use table_file_prepare(table_file *f, const char *folder, int64_t budget, uint64_t seed)
{
    *f = (table_file){0};
    errno = ENAMETOOLONG;
    if (snprintf(f->path, sizeof f->path, "%s/seek-tables", folder) >= (int)sizeof f->path)
        return TABLES_NOT_KEPT;
    struct stat s = {0};
    finding found = examine(f, &s);
    int64_t spare = free_bytes_under(folder), taken = found == FOUND_SOUND ? s.st_blocks * 512 : 0;
    int64_t room = min_i64(min_i64(budget, (spare + taken) / 4), LARGEST_FILE);
    int64_t buckets = max_i64(room / BYTES_TO_A_BUCKET, 1);
    bool is_outgrown = found == FOUND_SOUND && f->head.buckets * MOST_CROWDING < buckets;
    if ((found == FOUND_UNSOUND || is_outgrown) && remove(f->path) == 0)
        found = FOUND_NOTHING;
    /* Even a new one is examined, since some file systems ignore the mode that it is made with. */
    if (found != FOUND_SOUND &&
        !((create(f->path, buckets, seed) || errno == EEXIST) && examine(f, &s) == FOUND_SOUND))
        return TABLES_NOT_KEPT;
    /* A smaller budget does not cut off what a larger one has written. */
    int64_t written = min_i64(s.st_size, LARGEST_FILE) - table_file_ring_start(f->head.buckets);
    int64_t allowed = room - table_file_ring_start(min_i64(f->head.buckets, buckets));
    f->ring_units = max_i64(max_i64(written, allowed), 0) / RING_UNIT;
    errno = ENOSPC;
    bool can_write = spare > 0 && faccessat(AT_FDCWD, f->path, W_OK, AT_EACCESS) == 0;
    return can_write ? TABLES_KEPT : TABLES_ONLY_READ;
}

static int open_prepared(const table_file *f)
{
    struct stat s;
    table_file_head head;
    int fd = open_own(f->path, &s);
    if (fd >= 0 && (!read_head(fd, &head) || memcmp(&head, &f->head, sizeof head) != 0))
        fd_close(&fd);
    if (fd >= 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    return fd;
}

/* A fork may have closed what it inherited, and reused the number. */
static bool is_this_processes(uint64_t opening)
{
    return opening >> 32 == (uint64_t)getpid();
}

int table_file_descriptor(table_file *f)
{
    uint64_t opening = f->opening;
    if (is_this_processes(opening))
        return (int32_t)opening;
    int fd = open_prepared(f);
    if (atomic_compare_exchange_strong(&f->opening, &opening,
                                       (uint64_t)getpid() << 32 | (uint32_t)fd))
        return fd;
    fd_close(&fd); /* another thread came first */
    return (int32_t)opening;
}

void table_file_close(table_file *f)
{
    int fd = is_this_processes(f->opening) ? (int32_t)f->opening : -1;
    fd_close(&fd);
    f->opening = 0;
}
