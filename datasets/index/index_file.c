#include "datasets/index/index_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/thread.h"

static size_t padded(size_t size)
{
    return round_up(size + 1, sizeof(uint64_t));
}

static uint64_t checksum_of(const dataset_index *index)
{
    return XXH3_64bits((uint64_t *)index->mapping + 1, index->mapping_size - sizeof(uint64_t));
}

static bool map_memory(dataset_index *index, size_t size)
{
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED)
        *index = (dataset_index){.mapping = mapping, .mapping_size = size};
    return mapping != MAP_FAILED;
}

static bool find_sections(dataset_index *index)
{
    span rest = {index->mapping, index->mapping_size};
    const index_header *header = span_skip(&rest, sizeof *header);
    for (int i = 0; header && i <= INDEX_SECTIONS; i++) {
        size_t size = header->sizes[i];
        const uint8_t *data = size < rest.size ? span_skip(&rest, padded(size)) : NULL;
        if (!data || data[size] != 0)
            return false;
        index->sections[i] = (span){data, size};
    }
    return header && rest.size == 0;
}

/* From the end, a piece at a time, so that a large section is never held twice. */
static void move_section(buffer *part, uint8_t *to)
{
    while (part->size > 0) {
        size_t piece = (size_t)min_i64((int64_t)part->size, 8 * MIB);
        part->size -= piece;
        memcpy(to + part->size, part->data + part->size, piece);
        uint8_t *shrunk = realloc(part->data, part->size + 1);
        part->data = shrunk ? shrunk : part->data;
    }
    buffer_free(part);
}

stoker_status index_assemble(index_builder *builder, uint64_t identity, dataset_index *out,
                             stoker_error *err)
{
    size_t size = sizeof(index_header);
    for (int i = 0; i <= INDEX_SECTIONS; i++)
        size += padded(builder->sections[i].size);
    if (!map_memory(out, size))
        return FAIL(err, STOKER_ERROR_MEMORY, "out of memory for an index of %s",
                    format_bytes((int64_t)size).text);
    index_header *header = out->mapping;
    *header = (index_header){.version = INDEX_VERSION, .identity = identity};
    uint8_t *at = (uint8_t *)(header + 1);
    for (int i = 0; i <= INDEX_SECTIONS; i++) {
        buffer *part = &builder->sections[i];
        header->sizes[i] = part->size;
        move_section(part, at);
        at += padded(header->sizes[i]);
    }
    header->checksum = checksum_of(out);
    find_sections(out);
    return STOKER_OK;
}

void index_builder_free(index_builder *builder)
{
    for (int i = 0; i <= INDEX_SECTIONS; i++)
        buffer_free(&builder->sections[i]);
}

/* So that a large file of another kind is not read whole. */
static bool has_size_of_index(int fd, int64_t size)
{
    index_header header;
    if (fd_read_exact_at(fd, &header, sizeof header, 0, NULL) != STOKER_OK)
        return false;
    size_t expected = sizeof header;
    for (int i = 0; i <= INDEX_SECTIONS; i++)
        expected += padded(header.sizes[i]);
    return expected == (size_t)size;
}

/* A mapping of the file would change, or raise SIGBUS, when someone writes over it. */
static bool read_file(int fd, dataset_index *index)
{
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && has_size_of_index(fd, info.st_size) &&
           map_memory(index, (size_t)info.st_size) &&
           fd_read_exact(fd, index->mapping, index->mapping_size, NULL) == STOKER_OK;
}

static bool is_intact(dataset_index *index, uint64_t identity)
{
    const index_header *header = index->mapping;
    return header->version == INDEX_VERSION && header->identity == identity &&
           find_sections(index) && header->checksum == checksum_of(index);
}

bool index_load(const char *path, uint64_t identity, dataset_index *out)
{
    *out = (dataset_index){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool loaded = fd >= 0 && read_file(fd, out) && is_intact(out, identity);
    fd_close(&fd);
    if (!loaded)
        index_close(out);
    return loaded;
}

stoker_status index_read(const open_object *object, int64_t offset, size_t size, dataset_index *out,
                         stoker_error *err)
{
    if (size < sizeof(index_header))
        return STOKER_END;
    if (!map_memory(out, size))
        return FAIL_MEMORY(err);
    TRY(object_read(object, offset, out->mapping, size, err));
    return is_intact(out, ((const index_header *)out->mapping)->identity) ? STOKER_OK : STOKER_END;
}

static void unmap_and_free(void *user)
{
    dataset_index *index = user;
    munmap(index->mapping, index->mapping_size);
    free(index);
}

void index_close(dataset_index *index)
{
    if (index->proof)
        munmap(index->proof, index->proof_size);
    dataset_index *large = index->mapping_size > QUICK_TO_RELEASE ? malloc(sizeof *large) : NULL;
    if (large)
        thread_free_later(unmap_and_free, memcpy(large, index, sizeof *large));
    else if (index->mapping)
        munmap(index->mapping, index->mapping_size);
    *index = (dataset_index){0};
}

/* ---- The lock ---- */

/* A builder touches its lock as it works. Others wait for as long as it does, and no longer. */
#define HEARTBEAT SECOND
#define PATIENCE (15 * SECOND)
#define LOCK_RETRY (20 * MILLISECOND)

/* A failure shows when the index is written. */
static void make_folders(char *file)
{
    for (char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(file, 0777);
        *slash = '/';
    }
}

static void unlock(int lock)
{
    flock(lock, LOCK_UN); /* closing is not enough if another thread has forked */
    close(lock);
}

static stoker_status wait_for_lock(int lock, const stoker_hooks *hooks, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    progress waiting = progress_begin(hooks, "waiting for another process's index", 0);
    int64_t last_beat = 0;
    for (int64_t silence = 0; status == STOKER_OK && silence < PATIENCE; silence += LOCK_RETRY) {
        struct stat info;
        if (flock(lock, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK || fstat(lock, &info) != 0)
            break;
        if (timespec_to_ns(info.st_mtim) != last_beat)
            silence = 0;
        last_beat = timespec_to_ns(info.st_mtim);
        status = progress_advance(&waiting, silence == 0, err);
        poll_for(NULL, 0, LOCK_RETRY);
    }
    progress_end(&waiting);
    return status;
}

stoker_status index_lock_take(const char *index_path, const stoker_hooks *hooks, index_lock *out,
                              stoker_error *err)
{
    *out = (index_lock){0};
    snprintf(out->path, sizeof out->path, "%s.lock", index_path);
    make_folders(out->path);
    int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    out->fd = fd_above_stdio(open(out->path, flags, 0666));
    if (out->fd < 0 || flock(out->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return STOKER_OK;
    stoker_status status = wait_for_lock(out->fd, hooks, err);
    unlock(out->fd);
    out->fd = -1;
    return status;
}

void index_lock_touch(index_lock *lock)
{
    if (lock->fd >= 0 && clock_now() >= lock->next_heartbeat) {
        lock->next_heartbeat = clock_now() + HEARTBEAT;
        futimens(lock->fd, NULL);
    }
}

void index_lock_release(const index_lock *lock)
{
    if (lock->fd < 0)
        return;
    unlink(lock->path);
    unlock(lock->fd);
}
