#include "storage/disk_cache/cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "storage/object.h"

enum { LAYOUT_VERSION = 2, SEGMENT_PAGES = CACHE_SEGMENT / CACHE_PAGE, PAGES_AT_ONCE = 64 };

typedef uint32_t page_sum; /* 0 for a page that is missing */

typedef struct header {
    int64_t size;
    uint64_t version;
    int64_t seen;   /* when a server last gave that version */
    uint64_t route; /* of the run that it gave it to */
    uint64_t check;
} header;

object_identity object_identity_of(const char *path, int64_t size, uint64_t version)
{
    XXH128_hash_t hash = XXH3_128bits(path, strlen(path));
    bool is_untold = version != VERSION_UNKNOWN && version < FIRST_TOLD_VERSION;
    return (object_identity){{hash.low64, hash.high64}, size, is_untold ? VERSION_UNTOLD : version};
}

static uint64_t name_hash(const cache_file *f)
{
    return derive_seed(f->object.hash[0] + LAYOUT_VERSION, (uint64_t)f->start);
}

static int shelf_of(const cache_file *f)
{
    return (int)(name_hash(f) % CACHE_SHELVES);
}

static void write_name(const cache_file *f, char name[CACHE_NAME_SIZE])
{
    snprintf(name, CACHE_NAME_SIZE, "%02x/%016" PRIx64 "%016" PRIx64, shelf_of(f), name_hash(f),
             f->object.hash[1]);
}

static void delete_file(const cache_file *f, const disk_cache *c)
{
    char name[CACHE_NAME_SIZE];
    write_name(f, name);
    unlinkat(c->folder, name, 0);
}

/* What every checksum in the file starts from. */
static uint64_t seal_of(const cache_file *f, int64_t size, uint64_t version)
{
    return derive_seed(derive_seed(name_hash(f), (uint64_t)size), version);
}

/* The same hash, three times as fast, where the library was built to choose by the processor. */
extern XXH64_hash_t XXH3_64bits_dispatch(const void *data, size_t size) __attribute__((weak));

static page_sum sum_of(uint64_t seal, int64_t offset, const void *page, int64_t size)
{
    uint64_t hash = (XXH3_64bits_dispatch ? XXH3_64bits_dispatch : XXH3_64bits)(page, (size_t)size);
    page_sum sum = (page_sum)derive_seed(seal ^ hash, (uint64_t)offset);
    return sum ? sum : 1;
}

static off_t place_of_sum(const cache_file *f, int64_t offset)
{
    return (off_t)sizeof(header) + (offset - f->start) / CACHE_PAGE * (off_t)sizeof(page_sum);
}

/* A small object follows its checksums at once, which saves it a block of the disk. */
static off_t place_of_byte(const cache_file *f, int64_t offset)
{
    int64_t held = min_i64(f->object.size - f->start, CACHE_SEGMENT);
    size_t first = (size_t)place_of_sum(f, f->start + held + CACHE_PAGE - 1);
    return (off_t)round_up(first, held > MIB ? CACHE_PAGE : 64) + offset - f->start;
}

/* Of the pages from `start`, which begins one, to `end`. */
static int64_t read_sums(const cache_file *f, int64_t start, int64_t end, page_sum *sums)
{
    size_t bytes = (size_t)divide_up(end - start, CACHE_PAGE) * sizeof *sums;
    memset(sums, 0, bytes);
    return pread(f->fd, sums, bytes, place_of_sum(f, start)) / (ssize_t)sizeof *sums;
}

bool cache_file_open(cache_file *f, disk_cache *c, const object_identity *object, int64_t offset,
                     bool to_write)
{
    *f = (cache_file){.start = offset - offset % CACHE_SEGMENT, .object = *object};
    char name[CACHE_NAME_SIZE];
    write_name(f, name);
    int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (to_write ? O_RDWR | O_CREAT : O_RDONLY);
    f->fd = openat(c->folder, name, flags, 0600);
    if (f->fd < 0 && to_write && errno == ENOENT) {
        mkdirat(c->folder, (char[]){name[0], name[1], '\0'}, 0700);
        f->fd = openat(c->folder, name, flags, 0600);
    }
    if (f->fd < 0 && (errno == ENOSPC || errno == EDQUOT))
        disk_cache_note_full(c);
    return f->is_open = (f->fd = fd_above_stdio(f->fd)) >= 0;
}

void cache_file_close(cache_file *f)
{
    if (f->has_claim) /* closing would not do, if a forked child has the descriptor too */
        fcntl(f->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    if (f->is_open)
        close(f->fd);
    f->is_open = f->has_claim = false;
}

void cache_file_abandon(cache_file *f, const disk_cache *c)
{
    struct stat s;
    if (f->is_open && fstat(f->fd, &s) == 0 && s.st_size == 0 && s.st_nlink > 0)
        delete_file(f, c);
    cache_file_close(f);
}

static uint64_t check_of(const cache_file *f, const header *h)
{
    return derive_seed(derive_seed(seal_of(f, h->size, h->version), (uint64_t)h->seen), h->route);
}

static bool write_header(const cache_file *f, const disk_cache *c, int64_t seen)
{
    header h = {f->object.size, f->object.version, seen, c->run.route};
    h.check = check_of(f, &h);
    return pwrite(f->fd, &h, sizeof h, 0) == sizeof h;
}

cache_match cache_file_match(cache_file *f, const disk_cache *c, int64_t seen)
{
    header h;
    object_identity *o = &f->object;
    if (pread(f->fd, &h, sizeof h, 0) != sizeof h || h.check != check_of(f, &h) ||
        (o->size != SIZE_UNKNOWN && o->size != h.size) ||
        (o->version != VERSION_UNKNOWN && o->version != h.version))
        return CACHE_OTHER;
    bool is_fresh = h.route == c->run.route && h.seen >= c->run.start && h.seen <= wall_clock();
    if (!is_fresh && h.version == VERSION_UNTOLD)
        return CACHE_OTHER;
    if ((!is_fresh || o->is_on_branch) && o->version == VERSION_UNKNOWN)
        return CACHE_DOUBTFUL;
    o->size = h.size;
    o->version = h.version;
    if (!is_fresh && seen > 0)
        write_header(f, c, seen);
    return CACHE_SAME;
}

/* Whole pages go straight to the reader. The two at the ends, which it may want only parts of, go
 * through `edges`. */
static bool read_pages(const cache_file *f, byte_range wanted, uint8_t *out, const page_sum *sums)
{
    uint8_t edges[2][CACHE_PAGE];
    int64_t start = wanted.start - wanted.start % CACHE_PAGE;
    int64_t end = min_i64((int64_t)round_up((size_t)wanted.end, CACHE_PAGE), f->object.size);
    int64_t head_end = start < wanted.start ? min_i64(start + CACHE_PAGE, end) : start;
    int64_t tail = max_i64(wanted.end < end ? wanted.end - wanted.end % CACHE_PAGE : end, head_end);
    uint8_t *middle = out + (min_i64(head_end, wanted.end) - wanted.start);
    struct iovec parts[] = {{edges[0], (size_t)(head_end - start)},
                            {middle, (size_t)(tail - head_end)},
                            {edges[1], (size_t)(end - tail)}};
    if (preadv(f->fd, parts, COUNT_OF(parts), place_of_byte(f, start)) != end - start)
        return false;
    uint64_t seal = seal_of(f, f->object.size, f->object.version);
    for (int64_t at = start; at < end; at += CACHE_PAGE) {
        const uint8_t *page = at < head_end ? edges[0]
                              : at < tail   ? middle + (at - head_end)
                                            : edges[1];
        if (*sums++ != sum_of(seal, at, page, min_i64(CACHE_PAGE, end - at)))
            return false;
    }
    memcpy(out, edges[0] + (wanted.start - start), (size_t)(middle - out));
    if (tail < wanted.end)
        memcpy(out + (tail - wanted.start), edges[1], (size_t)(wanted.end - tail));
    return true;
}

size_t cache_file_read(cache_file *f, const disk_cache *c, int64_t offset, void *data, size_t size)
{
    page_sum sums[PAGES_AT_ONCE];
    int64_t start = offset - offset % CACHE_PAGE, present = 0;
    int64_t limit = min_i64(f->start + CACHE_SEGMENT, start + (int64_t)PAGES_AT_ONCE * CACHE_PAGE);
    int64_t end = min_i64(offset + min_i64((int64_t)size, limit - offset), f->object.size);
    if (end <= offset)
        return 0;
    for (int64_t count = read_sums(f, start, end, sums); present < count && sums[present];)
        present++;
    end = min_i64(end, start + present * CACHE_PAGE);
    if (end <= offset)
        return 0;
    if (read_pages(f, (byte_range){offset, end}, data, sums))
        return (size_t)(end - offset);
    delete_file(f, c);
    return 0;
}

byte_range cache_file_find_gap(const cache_file *f, byte_range within)
{
    page_sum sums[SEGMENT_PAGES];
    read_sums(f, within.start, within.end, sums);
    const page_sum *sum = sums;
    int64_t start = within.start, end;
    for (; start < within.end && *sum; sum++)
        start += CACHE_PAGE;
    for (end = start; end < within.end && !*sum; sum++)
        end += CACHE_PAGE;
    if (start > within.start)
        posix_fadvise(f->fd, place_of_byte(f, within.start), start - within.start,
                      POSIX_FADV_WILLNEED);
    return (byte_range){min_i64(start, within.end), min_i64(end, within.end)};
}

/* Where the file system has no locks, everyone has the claim. */
bool cache_file_claim(cache_file *f, byte_range range, byte_range *taken)
{
    for (;;) {
        struct flock lock = {
            .l_type = F_WRLCK, .l_start = range.start, .l_len = range.end - range.start};
        f->has_claim = fcntl(f->fd, F_OFD_SETLK, &lock) == 0;
        if (f->has_claim || errno != EAGAIN || fcntl(f->fd, F_OFD_GETLK, &lock) != 0)
            return true;
        if (lock.l_type != F_UNLCK) {
            int64_t end = lock.l_len > 0 ? lock.l_start + lock.l_len : range.end;
            *taken = (byte_range){max_i64(lock.l_start, range.start),
                                  min_i64((int64_t)round_up((size_t)end, CACHE_PAGE), range.end)};
            return false;
        }
    }
}

static bool write_all(int fd, const void *data, size_t size, off_t place)
{
    errno = ENOSPC; /* which is what a short write means */
    return pwrite(fd, data, size, place) == (ssize_t)size;
}

/* With the shelf locked. */
static bool write_pages(cache_file *f, disk_cache *c, int64_t offset, span bytes,
                        const page_sum *sums)
{
    struct stat s;
    if (fstat(f->fd, &s) != 0 || s.st_nlink == 0)
        return false;
    int64_t now = wall_clock();
    bool is_new = s.st_size == 0 || cache_file_match(f, c, now) != CACHE_SAME;
    size_t sum_bytes = (size_t)divide_up((int64_t)bytes.size, CACHE_PAGE) * sizeof *sums;
    if ((!is_new || s.st_size == 0 || ftruncate(f->fd, 0) == 0) &&
        write_all(f->fd, bytes.data, bytes.size, place_of_byte(f, offset)) &&
        write_all(f->fd, sums, sum_bytes, place_of_sum(f, offset)) &&
        (!is_new || write_header(f, c, now)))
        return true;
    disk_cache_note_full(c);
    return false;
}

/* The blocks of the pages; and unless they share the first, the header's and the checksums'. */
static int64_t most_growth(const cache_file *f, int64_t offset, size_t size)
{
    off_t place = place_of_byte(f, offset);
    size_t blocks = round_up((size_t)place % CACHE_PAGE + size, CACHE_PAGE);
    return (int64_t)blocks + (place < CACHE_PAGE ? 0 : 3 * CACHE_PAGE);
}

bool cache_file_write(cache_file *f, disk_cache *c, const object_identity *object, int64_t offset,
                      span bytes)
{
    page_sum sums[SEGMENT_PAGES];
    f->object = *object;
    uint64_t seal = seal_of(f, object->size, object->version);
    for (size_t at = 0; at < bytes.size; at += CACHE_PAGE)
        sums[at / CACHE_PAGE] = sum_of(seal, offset + (int64_t)at, bytes.data + at,
                                       min_i64(CACHE_PAGE, (int64_t)(bytes.size - at)));
    if (!disk_cache_begin_write(c, shelf_of(f), most_growth(f, offset, bytes.size)))
        return false;
    bool written = write_pages(f, c, offset, bytes, sums);
    disk_cache_end_write(c, shelf_of(f));
    return written;
}
