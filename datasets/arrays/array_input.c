#include "datasets/arrays/array_input.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/limits.h"

/* A millisecond's work or so; and the least that is worth asking the system about. */
enum { STEP = 1 << 20, LARGE = 64 << 20 };

/* ---- Memory for what is decompressed ---- */

void array_memory_free(array_memory *memory)
{
    for (size_t i = 0; i < memory->blocks.size / sizeof(void *); i++)
        free(((void **)memory->blocks.data)[i]);
    buffer_free(&memory->blocks);
}

static size_t memory_room(const array_memory *memory)
{
    return (size_t)(memory->limit - memory->used);
}

static stoker_status memory_check(const array_memory *memory, size_t size, stoker_error *err)
{
    if (size > memory_room(memory))
        return FAIL(err, STOKER_ERROR_DATA,
                    "decompresses to more than the limit of %s; raise decompress_limit, or store "
                    "the arrays uncompressed",
                    format_bytes(memory->limit).text);
    if (size < LARGE)
        return STOKER_OK;
    limits machine = limits_read("");
    if ((int64_t)size > limits_free_bytes(&machine))
        return FAIL(err, STOKER_ERROR_MEMORY,
                    "decompresses to %s, and the free memory is %s; store the arrays uncompressed",
                    format_bytes((int64_t)size).text,
                    format_bytes(limits_free_bytes(&machine)).text);
    return STOKER_OK;
}

/* Takes `block` in any case. */
static stoker_status memory_keep(array_memory *memory, void *block, size_t size, stoker_error *err)
{
    if (!block || !buffer_append(&memory->blocks, &block, sizeof block)) {
        free(block);
        return FAIL_MEMORY(err);
    }
    memory->used += (int64_t)size;
    return STOKER_OK;
}

/* ---- Decompressing ---- */

/* Asks about an interruption too, since any amount of input may give no output. */
static stoker_status read_stored(void *user, void *data, size_t size, size_t *got,
                                 stoker_error *err)
{
    array_input *in = user;
    TRY(progress_advance(in->progress, 0, err));
    *got = size < in->stored.size ? size : in->stored.size;
    return mapped_file_copy(in->file, (span){span_skip(&in->stored, *got), *got}, data, err);
}

stoker_status array_input_inflate(array_input *in, compression wrapping, array_memory *memory,
                                  progress *p, stoker_error *err)
{
    TRY(decompressor_new(&in->inflater, wrapping, err));
    mapped_file_expect(in->file, in->stored);
    decompressor_start(in->inflater, (span){0}, read_stored, in);
    in->head.size = 0;
    in->memory = memory;
    in->progress = p;
    in->is_member = wrapping == BARE_DEFLATE;
    return STOKER_OK;
}

void array_input_free(array_input *in)
{
    decompressor_free(in->inflater);
    buffer_free(&in->head);
}

/* Adds to `*filled` until that is `size`, or the content ends. */
static stoker_status inflate_into(array_input *in, uint8_t *data, size_t size, size_t *filled,
                                  stoker_error *err)
{
    for (size_t got = 1; got > 0 && *filled < size; *filled += got) {
        size_t asked = size - *filled < STEP ? size - *filled : STEP;
        TRY(decompress(in->inflater, data + *filled, asked, &got, err));
        TRY(progress_advance(in->progress, 0, err));
        in->inflated += got;
        if (in->is_member)
            in->crc = (uint32_t)crc32_z(in->crc, data + *filled, got);
    }
    return STOKER_OK;
}

static stoker_status inflate_head(array_input *in, size_t size, stoker_error *err)
{
    buffer *head = &in->head;
    for (size_t goal = head->size; head->size == goal && goal < size;) {
        goal = size - goal < STEP ? size : goal + STEP;
        if (!buffer_reserve(head, goal))
            return FAIL_MEMORY(err);
        TRY(inflate_into(in, head->data, goal, &head->size, err));
    }
    return STOKER_OK;
}

static stoker_status inflate_body(array_input *in, size_t offset, size_t size, span *out,
                                  stoker_error *err)
{
    TRY(memory_check(in->memory, size, err));
    uint8_t *body = malloc(size + 1);
    TRY(memory_keep(in->memory, body, size, err));
    *out = (span){body, in->head.size - offset < size ? in->head.size - offset : size};
    memcpy(body, in->head.data + offset, out->size);
    return inflate_into(in, body, size, &out->size, err);
}

static stoker_status inflate_surplus(array_input *in, uint64_t end, stoker_error *err)
{
    uint8_t unused[16 << 10];
    for (size_t got = 1; got > 0 && in->inflated - end <= MAX_SURPLUS;) {
        got = 0;
        TRY(inflate_into(in, unused, sizeof unused, &got, err));
    }
    return STOKER_OK;
}

/* ---- Reading ---- */

stoker_status array_input_head(array_input *in, size_t size, span *out, stoker_error *err)
{
    buffer *head = &in->head;
    size_t there = size < in->stored.size ? size : in->stored.size;
    if (in->inflater) {
        TRY(inflate_head(in, size, err));
    } else if (there > head->size) {
        if (!buffer_reserve(head, there))
            return FAIL_MEMORY(err);
        TRY(mapped_file_copy(in->file, (span){in->stored.data, there}, head->data, err));
        head->size = there;
    }
    *out = (span){head->data, size < head->size ? size : head->size};
    return STOKER_OK;
}

stoker_status array_input_body(array_input *in, size_t offset, size_t size, span *out,
                               size_t *surplus, stoker_error *err)
{
    if (in->inflater) {
        TRY(inflate_body(in, offset, size, out, err));
        TRY(inflate_surplus(in, offset + out->size, err));
    } else {
        size_t there = in->stored.size - offset;
        *out = (span){in->stored.data + offset, size < there ? size : there};
    }
    *surplus = (in->inflater ? in->inflated : in->stored.size) - offset - out->size;
    return STOKER_OK;
}

stoker_status array_input_whole(array_input *in, span *out, stoker_error *err)
{
    *out = in->stored;
    if (!in->inflater)
        return STOKER_OK;
    /* A step at most doubles the size, and comes only if that much memory is free again. */
    for (size_t goal = STEP, room = memory_room(in->memory);;
         goal = goal <= room / 2 ? 2 * goal : room + 1) {
        TRY(array_input_head(in, goal, out, err));
        TRY(memory_check(in->memory, out->size, err));
        if (out->size < goal)
            break;
    }
    in->head = (buffer){0};
    return memory_keep(in->memory, (void *)out->data, out->size, err);
}
