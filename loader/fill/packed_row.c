#include "loader/fill/packed_row.h"

#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "datasets/tokens/token_copy.h"

static void put_tokens(const packed_row *p, uint8_t *row, int64_t at, int64_t count, int64_t token)
{
    for (int64_t i = at; i < at + count; i++) {
        if (p->token_size == sizeof(int64_t))
            ((int64_t *)row)[i] = token;
        else
            ((int32_t *)row)[i] = (int32_t)token;
    }
}

/* ---- The tensors with an entry for each segment of the batch ---- */

static buffer *list_of(const packed_row *p, int field)
{
    return &p->rows->staged[stages_fields(&p->rows->setup->stages)[field].column].store;
}

static bool list_length(const packed_row *p, int64_t count)
{
    buffer *ends = list_of(p, p->how->cu_seqlens_field);
    buffer *longest = list_of(p, p->how->cu_seqlens_field + 1);
    int32_t zero = 0, end = (int32_t)(p->number * p->how->capacity + p->used + count);
    if (ends->size == 0 &&
        !(buffer_append(ends, &zero, sizeof zero) && buffer_append(longest, &zero, sizeof zero)))
        return false;
    *(int32_t *)longest->data = (int32_t)max_i64(*(int32_t *)longest->data, count);
    return buffer_append(ends, &end, sizeof end);
}

static bool list_origin(const packed_row *p, int64_t index, int32_t source)
{
    return buffer_append(list_of(p, p->how->origins_field), &index, sizeof index) &&
           buffer_append(list_of(p, p->how->origins_field + 1), &source, sizeof source);
}

static stoker_status list_segment(const packed_row *p, int64_t count, int64_t index, int source,
                                  stoker_error *err)
{
    bool ok = (!p->how->cu_seqlens_field || list_length(p, count)) &&
              (!p->how->origins_field || list_origin(p, index, source));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

/* ---- Rows ---- */

void packed_row_begin(packed_row *p, rows *r, int64_t number)
{
    const grouping *how = &r->setup->grouping;
    size_t token_size = stoker_dtype_size(how->dtype);
    int64_t start = number * how->capacity;
    *p = (packed_row){r,
                      how,
                      number,
                      token_size,
                      r->bases[PACK_INPUT] + start * token_size,
                      r->bases[PACK_TARGET] + start * token_size,
                      (int32_t *)r->bases[PACK_SEGMENTS] + start,
                      (int32_t *)r->bases[PACK_POSITIONS] + start};
    rows_indices(r)[number] = -1;
}

/* Padding is listed as a segment, since attention kernels leave what no segment covers unwritten.
 */
stoker_status packed_row_end(packed_row *p, stoker_error *err)
{
    int64_t rest = p->how->capacity - p->used;
    put_tokens(p, p->input, p->used, rest, p->how->pad);
    put_tokens(p, p->target, p->used, rest, p->how->ignore);
    memset(p->segments + p->used, 0, rest * sizeof(int32_t));
    memset(p->positions + p->used, 0, rest * sizeof(int32_t));
    rows_valid(p->rows)[p->number] = p->used > 0;
    return rest > 0 ? list_segment(p, rest, -1, -1, err) : STOKER_OK;
}

sample_run packed_row_run(const packed_row *p, const piece *part)
{
    size_t start = p->used * p->token_size;
    return (sample_run){part->index, part->first, min_i64(part->count, part->size - part->first),
                        p->input + start, p->target + start};
}

/* The last target of a piece is its document's next token, in whichever row that is. */
static stoker_status copy_tokens(const packed_row *p, const piece *part, document_entries from,
                                 stoker_error *err)
{
    sample_run run = packed_row_run(p, part);
    array_view tokens = {from.dtype, 1, {part->size}, .data = from.data};
    int64_t followers = min_i64(run.count, part->size - run.first - 1);
    token_transfer transfer = {run.first, run.count, run.entries, followers, run.followers};
    return run.count > 0 ? token_copy(&tokens, p->how->dtype, &transfer, err) : STOKER_OK;
}

static void end_document(const packed_row *p, const piece *part)
{
    int64_t left = part->size - part->first, eos = p->how->eos;
    if (left > 0 && left <= part->count)
        put_tokens(p, p->target, p->used + left - 1, 1, eos >= 0 ? eos : p->how->ignore);
    if (left < part->count) {
        put_tokens(p, p->input, p->used + left, 1, eos);
        put_tokens(p, p->target, p->used + left, 1, p->how->ignore);
    }
}

/* The `eos` is a target if the token before it is. */
static void apply_mask(const packed_row *p, const piece *part, document_entries mask)
{
    bool has_labels = p->how->mask_has_labels;
    for (int64_t i = 0; part->size > 0 && i < part->count; i++) {
        int64_t next = part->first + i + 1;
        int64_t entry = dtype_integer_at(mask.dtype, mask.data, min_i64(next, part->size - 1));
        if (has_labels ? entry < 0 : entry == 0)
            put_tokens(p, p->target, p->used + i, 1, p->how->ignore);
        else if (has_labels && next < part->size)
            put_tokens(p, p->target, p->used + i, 1, entry);
    }
}

stoker_status packed_row_add(packed_row *p, const piece *part, const packed_document *document,
                             stoker_error *err)
{
    if (document->tokens.data)
        TRY(copy_tokens(p, part, document->tokens, err));
    TRY(list_segment(p, part->count, part->index, document->source, err));
    end_document(p, part);
    if (document->mask.data)
        apply_mask(p, part, document->mask);
    if (p->segment == 0)
        rows_indices(p->rows)[p->number] = part->index;
    token_number(p->segments + p->used, ++p->segment, p->positions + p->used, part->count);
    p->used += part->count;
    return STOKER_OK;
}
