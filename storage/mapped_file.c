#include "storage/mapped_file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/sizes.h"

stoker_status mapped_file_open(mapped_file *out, const data_file *file, stoker_error *err)
{
    if (file->size == 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s: the file is empty", file->path);
    int fd;
    TRY(data_file_open(file, &fd, err));
    void *data = mmap(NULL, (size_t)file->size, PROT_READ, MAP_PRIVATE, fd, 0);
    fd_close(&fd);
    if (data == MAP_FAILED && errno == ENOMEM)
        return FAIL(err, STOKER_ERROR_MEMORY,
                    "%s: cannot map it; raise vm.max_map_count (one mapping a file) or ulimit -v",
                    file->path);
    if (data == MAP_FAILED)
        return FAIL_ERRNO(err, STOKER_ERROR_IO, "%s: cannot map it", file->path);
    *out = (mapped_file){.file = file, .bytes = {data, (size_t)file->size}};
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
    int64_t units = 0;
    for (size_t i = 0; i < list->count; i++)
        units += 1 + list->files[i].size / MIB;
    return units * 5 * MICROSECOND;
}

/* Where the kernel's copy is forbidden; and to learn why it failed. */
static stoker_status read_parts(const mapped_gather *g, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    const mapped_file *in_hand = NULL;
    int fd = -1;
    uint8_t *out = g->out;
    for (size_t i = 0; status == STOKER_OK && i < g->count; out += g->parts[i++].iov_len) {
        const mapped_file *m = g->files[i];
        span part = {g->parts[i].iov_base, g->parts[i].iov_len};
        if (!mapped_file_holds(m, part.data)) {
            memcpy(out, part.data, part.size);
            continue;
        }
        if (m != in_hand) {
            fd_close(&fd);
            if ((status = data_file_check(m->file, -1, err)) == STOKER_OK)
                status = data_file_open(m->file, &fd, err);
            in_hand = m;
        }
        if (status == STOKER_OK)
            status =
                error_name(fd_read_exact_at(fd, out, part.size, part.data - m->bytes.data, err),
                           m->file->path, err);
    }
    fd_close(&fd);
    return status;
}

/* The kernel gives EFAULT where we would get SIGBUS. The parts are the call's local side, which it
 * reads at the speed of memory; it would pin the pages of each remote one. */
stoker_status mapped_gather_flush(mapped_gather *g, stoker_error *err)
{
    struct iovec room = {g->out, g->bytes};
    if (g->bytes > 0 &&
        process_vm_writev(getpid(), g->parts, g->count, &room, 1, 0) != (ssize_t)g->bytes)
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
    TRY(data_file_check(m->file, -1, err));
    return error_name(status, m->file->path, err);
}

int64_t mapped_file_trust(const stoker_worker_info *worker, size_t file_count)
{
    bool in_caller = worker->done_fd < 0;
    return in_caller ? NO_TRUST : min_i64((int64_t)file_count * MILLISECOND, SECOND);
}

void mapped_read_ahead(const void *data, size_t size)
{
    size_t into_page = (uintptr_t)data % (size_t)sysconf(_SC_PAGESIZE);
    madvise((uint8_t *)data - into_page, size + into_page, MADV_WILLNEED);
}
