/* The double's memory and copies. A device address is a mapping that cannot be touched, and its
 * bytes lie elsewhere. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/cuda/fake.h"

enum { STALE_BYTE = 0xdd, MEMORY_TYPE_DEVICE = 2 };

typedef struct range {
    struct range *next;
    resource kind;
    uintptr_t start;
    size_t size;
    uint8_t *bytes;
} range;

static range *ranges;

static range *find_overlap(uintptr_t start, size_t size)
{
    range *r = ranges;
    while (r && (start >= r->start + r->size || r->start >= start + size))
        r = r->next;
    return r;
}

static bool contains(const range *r, uintptr_t start, size_t size)
{
    return start >= r->start && start + size <= r->start + r->size;
}

static void *map(size_t size, int protection)
{
    void *data = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        abort();
    return protection == PROT_NONE ? data : memset(data, STALE_BYTE, size);
}

static void add_range(resource kind, void *start, size_t size, void *bytes)
{
    range *r = allocate_zeroed(sizeof *r);
    *r = (range){ranges, kind, (uintptr_t)start, size, bytes};
    ranges = r;
    live[kind]++;
}

static CUresult remove_range(resource kind, uintptr_t start, CUresult if_unknown)
{
    range **link = &ranges;
    while (*link && ((*link)->start != start || (*link)->kind != kind))
        link = &(*link)->next;
    range *r = *link;
    if (!r)
        return misuse(if_unknown, "not the start of such memory");
    if (is_in_use(r->bytes, r->size))
        return misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "queued work still uses this memory");
    if (kind == REGISTRATION && msync(r->bytes, r->size, MS_ASYNC) != 0)
        misuse(CUDA_SUCCESS, "the memory was unmapped while it was registered");
    if (kind != REGISTRATION)
        munmap(r->bytes, r->size);
    if (kind == DEVICE_MEMORY)
        munmap((void *)r->start, r->size);
    *link = r->next;
    free(r);
    live[kind]--;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *data, size_t size, unsigned flags)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (size == 0 || size % page || flags > CUDA_PORTABLE || msync(data, size, MS_ASYNC) != 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "not whole mapped pages, or unknown flags");
    if (find_overlap((uintptr_t)data, size))
        return refuse(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the range overlaps another");
    add_range(REGISTRATION, data, size, data);
    return finish(CUDA_SUCCESS);
}

CUresult cuMemHostUnregister(void *data)
{
    BEGIN(IN_CONTEXT | UNSAFE | EFFECTIVE);
    return finish(
        remove_range(REGISTRATION, (uintptr_t)data, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED));
}

CUresult cuMemHostAlloc(void **data, size_t size, unsigned flags)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    if (size == 0 || flags > CUDA_PORTABLE)
        return refuse(CUDA_ERROR_INVALID_VALUE, "no bytes, or unknown flags");
    if (machine.staging_refused)
        return finish(CUDA_ERROR_OUT_OF_MEMORY);
    *data = map(size, PROT_READ | PROT_WRITE);
    add_range(STAGING, *data, size, *data);
    return finish(CUDA_SUCCESS);
}

CUresult cuMemFreeHost(void *data)
{
    BEGIN(IN_CONTEXT | UNSAFE | EFFECTIVE);
    return finish(remove_range(STAGING, (uintptr_t)data, CUDA_ERROR_INVALID_VALUE));
}

CUresult cuMemAlloc_v2(cuda_address *address, size_t size)
{
    BEGIN(IN_CONTEXT | UNSAFE);
    if (size == 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "no bytes");
    void *untouchable = map(size, PROT_NONE);
    add_range(DEVICE_MEMORY, untouchable, size, map(size, PROT_READ | PROT_WRITE));
    *address = (uintptr_t)untouchable;
    return finish(CUDA_SUCCESS);
}

CUresult cuMemFree_v2(cuda_address address)
{
    BEGIN(IN_CONTEXT | UNSAFE | EFFECTIVE);
    return finish(remove_range(DEVICE_MEMORY, address, CUDA_ERROR_INVALID_VALUE));
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, cuda_address address)
{
    BEGIN(IN_CONTEXT);
    const range *r = find_overlap(address, 1);
    if (!r || (unsigned)attribute != CUDA_POINTER_MEMORY_TYPE)
        return finish(CUDA_ERROR_INVALID_VALUE);
    *(unsigned *)value = r->kind == DEVICE_MEMORY ? MEMORY_TYPE_DEVICE : CUDA_MEMORY_PINNED;
    return finish(CUDA_SUCCESS);
}

/* Where the bytes behind any address are. */
static uint8_t *bytes_at(uintptr_t address)
{
    const range *r = find_overlap(address, 1);
    return r ? r->bytes + (address - r->start) : (uint8_t *)address;
}

void *device_bytes(const void *address, size_t size)
{
    const range *r = find_overlap((uintptr_t)address, 1);
    return r && r->kind == DEVICE_MEMORY && contains(r, (uintptr_t)address, size)
               ? bytes_at((uintptr_t)address)
               : NULL;
}

static CUresult check_copy(uintptr_t device, uintptr_t host, size_t size, cuda_stream *stream)
{
    const range *there = find_overlap(device, size), *here = find_overlap(host, size);
    if (!there || there->kind != DEVICE_MEMORY || !contains(there, device, size))
        return misuse(CUDA_ERROR_INVALID_VALUE, "the device range is not inside one buffer");
    if (here && (here->kind == DEVICE_MEMORY || !contains(here, host, size)))
        return misuse(CUDA_ERROR_INVALID_VALUE, "the host range is only partly in a pinned one");
    return use_stream(stream);
}

CUresult cuMemcpyHtoDAsync_v2(cuda_address to, const void *from, size_t size, cuda_stream stream)
{
    BEGIN(IN_CONTEXT);
    CUresult result = check_copy(to, (uintptr_t)from, size, &stream);
    const range *source = find_overlap((uintptr_t)from, size);
    if (machine.registration_broken && source && source->kind == REGISTRATION)
        from = NULL;
    if (result == CUDA_SUCCESS)
        enqueue(stream, (job){.duration = machine.copy_time,
                              .to_device = true,
                              .to = bytes_at(to),
                              .from = from,
                              .size = size});
    return finish(result);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, cuda_address from, size_t size, cuda_stream stream)
{
    BEGIN(IN_CONTEXT);
    CUresult result = check_copy(from, (uintptr_t)to, size, &stream);
    if (result == CUDA_SUCCESS)
        enqueue(
            stream,
            (job){.duration = machine.copy_time, .to = to, .from = bytes_at(from), .size = size});
    return finish(result);
}

void read_later(void *stream, void *to, const void *from, size_t size)
{
    cuda_stream s = stream;
    pthread_mutex_lock(&lock);
    if (use_stream(&s) == CUDA_SUCCESS)
        enqueue(s, (job){.to = to, .from = bytes_at((uintptr_t)from), .size = size});
    pthread_mutex_unlock(&lock);
}

void peek(void *to, const void *from, size_t size)
{
    pthread_mutex_lock(&lock);
    memcpy(to, bytes_at((uintptr_t)from), size);
    pthread_mutex_unlock(&lock);
}
