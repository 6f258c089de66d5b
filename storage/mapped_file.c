#include "storage/mapped_file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"

static stoker_status reserve_addresses(size_t size, void **out, stoker_error *err)
{
    *out = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *out != MAP_FAILED ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status map(const data_file *file, const object_store *store, void **out,
                         stoker_error *err)
{
    open_object object;
    TRY(object_open_listed(file, &object, err));
    stoker_status status = store->map ? store->map(object.handle, (size_t)file->size, out, err)
                                      : reserve_addresses((size_t)file->size, out, err);
    object_close(&object);
    if (status == STOKER_ERROR_MEMORY)
        return FAIL(err, status,
                    "%s: cannot map it; raise vm.max_map_count (one mapping a file) or ulimit -v",
                    file->path);
    if (status != STOKER_OK)
        error_prefix(err, "%s: cannot map it", file->path);
    return status;
}

stoker_status mapped_file_open(mapped_file *out, const data_file *file, stoker_error *err)
{
    if (file->size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s: the file is empty", file->path);
    const object_store *store = store_of(file->path);
    void *data;
    TRY(map(file, store, &data, err));
    *out = (mapped_file){file, {data, (size_t)file->size}, .is_unbacked = !store->map};
    return STOKER_OK;
}

void mapped_file_close(mapped_file *m)
{
    if (m->bytes.data)
        munmap((void *)m->bytes.data, m->bytes.size);
    *m = (mapped_file){0};
}

int64_t mapped_files_unmapping_time(const file_list *list)
{
    int64_t steps = 0;
    for (size_t i = 0; i < list->count; i++)
        steps += 1 + list->files[i].size / MIB;
    return steps * 5 * MICROSECOND;
}

/* Where the kernel's copy is forbidden or a file is unbacked; and to learn why the copy failed. */
static stoker_status read_parts(const mapped_gather *g, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    const mapped_file *in_hand = NULL;
    open_object own = {0};
    const open_object *object = &own;
    uint8_t *out = g->out;
    for (size_t i = 0; status == STOKER_OK && i < g->count; out += g->parts[i++].iov_len) {
        const mapped_file *m = g->files[i];
        span part = {g->parts[i].iov_base, g->parts[i].iov_len};
        if (!mapped_file_holds(m, part.data)) {
            memcpy(out, part.data, part.size);
            continue;
        }
        if (m != in_hand) {
            object_close(&own);
            object = &own;
            status = m->kept ? open_files_find(m->kept, m->file, &object, err)
                             : object_open_listed(m->file, &own, err);
            if (status == STOKER_ERROR_IO) /* which says best how it has changed */
                TRY(object_check_listed(m->file, NULL, err));
            in_hand = m;
        }
        if (status == STOKER_OK)
            status = error_name(object_read(object, part.data - m->bytes.data, out, part.size, err),
                                m->file->path, err);
    }
    object_close(&own);
    return status;
}

/* Asks for the unbacked parts all at once, unless there is only one. True if there are any. */
static bool expect_unbacked(const mapped_gather *g)
{
    bool any = false;
    for (size_t i = 0; i < g->count; i++) {
        const mapped_file *m = g->files[i];
        any |= m && m->is_unbacked;
        if (m && m->is_unbacked && g->count > 1)
            mapped_file_read_ahead(m, (span){g->parts[i].iov_base, g->parts[i].iov_len});
    }
    return any;
}

/* The kernel gives EFAULT where we would get SIGBUS. The parts are the call's local side, which it
 * reads at the speed of memory; it would pin the pages of each remote one. */
stoker_status mapped_gather_flush(mapped_gather *g, stoker_error *err)
{
    struct iovec room = {g->out, g->bytes};
    if (g->bytes > 0 && (expect_unbacked(g) || process_vm_writev(getpid(), g->parts, g->count,
                                                                 &room, 1, 0) != (ssize_t)g->bytes))
        TRY(read_parts(g, err));
    mapped_gather_begin(g, g->out + g->bytes);
    return STOKER_OK;
}

stoker_status mapped_file_copy(const mapped_file *m, span part, void *out, stoker_error *err)
{
    if (!mapped_file_holds(m, part.data)) {
        span_read(&part, out, part.size);
        return STOKER_OK;
    }
    mapped_gather g;
    mapped_gather_begin(&g, out);
    TRY(mapped_gather_add(&g, m, part, err));
    return mapped_gather_flush(&g, err);
}

stoker_status mapped_file_conclude(const mapped_file *m, stoker_status status, stoker_error *err)
{
    TRY(object_check_listed(m->file, NULL, err));
    return error_name(status, m->file->path, err);
}

int64_t mapped_file_trust(const stoker_worker_info *worker, size_t file_count, bool any_unbacked)
{
    bool in_caller = worker->done_fd < 0;
    return in_caller || any_unbacked ? NO_TRUST
                                     : min_i64((int64_t)file_count * MILLISECOND, SECOND);
}

void mapped_file_read_ahead(const mapped_file *m, span part)
{
    if (part.size == 0 || !mapped_file_holds(m, part.data))
        return;
    size_t into_page = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
    if (m->is_unbacked)
        object_expect(m->file, part.data - m->bytes.data, (int64_t)part.size);
    else
        madvise((uint8_t *)part.data - into_page, part.size + into_page, MADV_WILLNEED);
}
