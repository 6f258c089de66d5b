#include "datasets/tokens/megatron.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

#define MAGIC "MMIDIDX\0"

/* Where the header's numbers are. */
enum { VERSION_AT = 9, DTYPE_AT = 17, SEQUENCES_AT = 18, STARTS_AT = 26, HEADER_SIZE = 34 };

/* 6 and 7 are floats, which are no tokens. */
static const stoker_dtype dtypes[] = {
    [1] = STOKER_UINT8, [2] = STOKER_INT8,  [3] = STOKER_INT16,
    [4] = STOKER_INT32, [5] = STOKER_INT64, [8] = STOKER_UINT16,
};

/* Packing looks up several documents for each row, so these are single loads. */
static int64_t int64_at(const uint8_t *list, int64_t index)
{
    uint64_t number;
    memcpy(&number, list + 8 * index, sizeof number);
    return (int64_t)le64toh(number);
}

static int32_t int32_at(const uint8_t *list, int64_t index)
{
    uint32_t number;
    memcpy(&number, list + 4 * index, sizeof number);
    return (int32_t)le32toh(number);
}

static bool find_sequence(const megatron_index *index, int64_t sequence, token_run *out)
{
    int64_t offset = int64_at(index->offsets, sequence), end;
    int64_t size = (int64_t)1 << index->size_bits;
    *out = (token_run){offset >> index->size_bits, int32_at(index->lengths, sequence)};
    return offset >= 0 && (offset & (size - 1)) == 0 && out->count >= 0 &&
           checked_add(offset, out->count * size, &end);
}

static const uint8_t *take_list(span *file, int64_t count, size_t size)
{
    size_t bytes;
    return checked_mul(count, size, &bytes) ? span_skip(file, bytes) : NULL;
}

/* `room` has 12 bytes for each. Makes the sequences from `first` on the only ones of `index`. */
static stoker_status copy_sequences(const mapped_file *file, megatron_index *index, int64_t first,
                                    int64_t count, uint8_t *room, stoker_error *err)
{
    TRY(mapped_file_copy(file, (span){index->offsets + 8 * first, 8 * count}, room, err));
    TRY(mapped_file_copy(file, (span){index->lengths + 4 * first, 4 * count}, room + 8 * count,
                         err));
    index->offsets = room;
    index->lengths = room + 8 * count;
    index->sequence_count = count;
    return STOKER_OK;
}

static stoker_status count_tokens(const mapped_file *file, megatron_index *index, stoker_error *err)
{
    megatron_index end = *index;
    uint8_t entry[12];
    token_run last;
    TRY(copy_sequences(file, &end, index->sequence_count - 1, 1, entry, err));
    if (!find_sequence(&end, 0, &last))
        return FAIL(err, STOKER_ERROR_DATA, "the entry of the last sequence is damaged");
    index->token_count = last.first + last.count;
    return STOKER_OK;
}

stoker_status megatron_parse(const mapped_file *file, span bytes, megatron_index *out,
                             stoker_error *err)
{
    uint8_t header[HEADER_SIZE] = {0};
    const uint8_t *start = span_skip(&bytes, HEADER_SIZE);
    if (start)
        TRY(mapped_file_copy(file, (span){start, HEADER_SIZE}, header, err));
    if (memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return FAIL(err, STOKER_ERROR_DATA, "not a Megatron index of the mmap kind (MMIDIDX)");
    if (int64_at(header + VERSION_AT, 0) != 1)
        return FAIL(err, STOKER_ERROR_DATA, "unknown Megatron index version %" PRId64,
                    int64_at(header + VERSION_AT, 0));
    uint8_t code = header[DTYPE_AT];
    if (code >= COUNT_OF(dtypes) || !dtypes[code])
        return FAIL(err, STOKER_ERROR_DATA, "its dtype code %d is not an integer type's", code);

    int64_t start_count = int64_at(header + STARTS_AT, 0);
    *out = (megatron_index){dtypes[code], int64_at(header + SEQUENCES_AT, 0)};
    out->size_bits = __builtin_ctzll(stoker_dtype_size(out->dtype));
    if (!(out->lengths = take_list(&bytes, out->sequence_count, 4)) ||
        !(out->offsets = take_list(&bytes, out->sequence_count, 8)) ||
        !(out->document_starts = take_list(&bytes, start_count, 8)))
        return FAIL(err, STOKER_ERROR_DATA, "truncated: it is too short for %" PRId64 " sequences",
                    out->sequence_count);
    out->document_count = max_i64(start_count - 1, 0);
    return out->sequence_count > 0 ? count_tokens(file, out, err) : STOKER_OK;
}

/* Makes the starts count from the lowest, and damaged ones -1. Gives the range of the sound ones.
 */
static void rebase_starts(uint8_t *starts, int64_t count, int64_t sequences, int64_t *lowest,
                          int64_t *highest)
{
    *lowest = sequences;
    *highest = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t start = int64_at(starts, i);
        if (start >= 0 && start <= sequences) {
            *lowest = min_i64(*lowest, start);
            *highest = max_i64(*highest, start);
        }
    }
    *highest = max_i64(*highest, *lowest);
    for (int64_t i = 0; i < count; i++) {
        int64_t start = int64_at(starts, i);
        uint64_t stored = htole64(start >= 0 && start <= sequences ? start - *lowest : -1);
        memcpy(starts + 8 * i, &stored, sizeof stored);
    }
}

stoker_status megatron_excerpt(const mapped_file *file, const megatron_index *index, int64_t first,
                               int64_t end, buffer *memory, megatron_index *out, stoker_error *err)
{
    span starts = {index->document_starts + 8 * first, 8 * (end - first + 1)};
    int64_t lowest, highest;
    if (!buffer_reserve(memory, starts.size))
        return FAIL_MEMORY(err);
    TRY(mapped_file_copy(file, starts, memory->data, err));
    rebase_starts(memory->data, end - first + 1, index->sequence_count, &lowest, &highest);
    memory->size = starts.size;
    uint8_t *room = buffer_extend(memory, 12 * (highest - lowest));
    if (!room)
        return FAIL_MEMORY(err);
    *out = *index;
    out->document_starts = memory->data;
    out->first_document = first;
    return copy_sequences(file, out, lowest, highest - lowest, room, err);
}

/* A document's sequences lie end to end. */
static bool join_sequences(const megatron_index *index, int64_t first, int64_t end, token_run *out)
{
    *out = (token_run){0};
    if (first < 0 || end < first || end > index->sequence_count)
        return false;
    for (int64_t i = first; i < end; i++) {
        token_run next;
        if (!find_sequence(index, i, &next) || (i > first && next.first != out->first + out->count))
            return false;
        *out = (token_run){next.first - out->count, out->count + next.count};
    }
    return out->first + out->count <= index->token_count;
}

stoker_status megatron_document(const megatron_index *index, int64_t document, token_run *out,
                                stoker_error *err)
{
    int64_t at = document - index->first_document;
    if (!join_sequences(index, int64_at(index->document_starts, at),
                        int64_at(index->document_starts, at + 1), out))
        return FAIL(err, STOKER_ERROR_DATA, "the entries of document %" PRId64 " are damaged",
                    document);
    return STOKER_OK;
}

void megatron_prefetch(const megatron_index *index, int64_t document)
{
    __builtin_prefetch(index->document_starts + 8 * document);
    if (document < index->sequence_count) {
        __builtin_prefetch(index->offsets + 8 * document);
        __builtin_prefetch(index->lengths + 4 * document);
    }
}
