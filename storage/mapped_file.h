/* A data file mapped into memory, which needs no descriptor.
 *
 * Touching a mapping past the end of a file that has shrunk raises SIGBUS, and the library has no
 * signal handler. So only workers touch one: they look at the file now and then, and if one dies in
 * between, its replacement looks first and reports the file. The caller's process makes guarded
 * copies, which fail instead, and looks at the file afterwards.
 *
 * If a store cannot map, its file gets a range of addresses with nothing behind them. Pointers into
 * it then stand for offsets, and every process makes guarded copies, which read from the store. */
#ifndef STOKER_STORAGE_MAPPED_FILE_H
#define STOKER_STORAGE_MAPPED_FILE_H

#include <sys/uio.h>

#include "base/system/clock.h"
#include "storage/open_files.h"
#include "storage/paths/paths.h"

typedef struct mapped_file {
    const data_file *file;
    span bytes;
    bool is_unbacked; /* its store cannot map */
    int64_t trusted_until;
    open_files *kept; /* optional, for a remote one: keeps it open between copies */
} mapped_file;

/* Reads nothing. `file` must outlive the mapping. An empty file is an error. */
stoker_status mapped_file_open(mapped_file *out, const data_file *file, stoker_error *err);
void mapped_file_close(mapped_file *m); /* a zeroed one is fine */

static inline bool mapped_file_holds(const mapped_file *m, const void *data)
{
    return m && (uintptr_t)data - (uintptr_t)m->bytes.data < m->bytes.size;
}

/* What unmapping them may take: a few microseconds for each file, and for each MiB that was read.
 * Past SLOW_UNMAPPING it is left to another thread. */
int64_t mapped_files_unmapping_time(const file_list *list);
#define SLOW_UNMAPPING (5 * MILLISECOND)

/* Starts fetching a part of the file, and touches none of it. Ignores ordinary memory. */
void mapped_file_read_ahead(const mapped_file *m, span part);

/* The same before a long run of small copies, which the kernel would notice by itself. */
static inline void mapped_file_expect(const mapped_file *m, span part)
{
    if (m && m->is_unbacked)
        mapped_file_read_ahead(m, part);
}

/* ---- Guarded copies ---- */

/* `part` lies in the mapping, or else in ordinary memory, and then `m` may be NULL. */
stoker_status mapped_file_copy(const mapped_file *m, span part, void *out, stoker_error *err);

enum { PARTS_AT_ONCE = 256, PREFETCHED_BYTES = 2048, PREFETCH_STEP = 64 };

/* Copies many parts, one after another, with few system calls. */
typedef struct mapped_gather {
    uint8_t *out;
    size_t count, bytes;
    struct iovec parts[PARTS_AT_ONCE];
    const mapped_file *files[PARTS_AT_ONCE];
} mapped_gather;

static inline void mapped_gather_begin(mapped_gather *g, void *out)
{
    g->out = out;
    g->count = g->bytes = 0;
}

/* Afterwards all that was added has arrived, and more may be added. */
stoker_status mapped_gather_flush(mapped_gather *g, stoker_error *err);

static inline stoker_status mapped_gather_add(mapped_gather *g, const mapped_file *m, span part,
                                              stoker_error *err)
{
    /* The kernel copies one part at a time, and would wait for each. Asking cannot fault. */
    for (size_t at = 0; at < part.size && at < PREFETCHED_BYTES; at += PREFETCH_STEP)
        __builtin_prefetch(part.data + at, 0, 2);
    g->files[g->count] = m;
    g->parts[g->count++] = (struct iovec){(void *)part.data, part.size};
    g->bytes += part.size;
    return g->count < PARTS_AT_ONCE ? STOKER_OK : mapped_gather_flush(g, err);
}

/* ---- Looking for changes ---- */

/* One callback's worth of reading, in which each file is looked at no more than once. */
typedef struct file_visit {
    int64_t now;
    int64_t trust; /* how long a look stays good */
} file_visit;

/* The `trust` of a process that must make guarded copies. */
enum { NO_TRUST = 0 };

/* The `trust` for a dataset of so many files. */
int64_t mapped_file_trust(const stoker_worker_info *worker, size_t file_count, bool any_unbacked);

static inline stoker_status mapped_file_check(mapped_file *m, file_visit visit, stoker_error *err)
{
    if (visit.now <= m->trusted_until)
        return STOKER_OK;
    stoker_status status = object_check_listed(m->file, NULL, err);
    if (status == STOKER_OK)
        m->trusted_until = visit.now + visit.trust;
    return status;
}

/* After reading headers. Passes `status` on, with the file's name in an error; but a change to the
 * file comes first, since it explains any other. */
stoker_status mapped_file_conclude(const mapped_file *m, stoker_status status, stoker_error *err);

#endif
