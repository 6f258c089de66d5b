#include "loader/feed/source_counts.h"

#include <stdlib.h>

#include "base/dtype.h"
#include "base/error.h"
#include "loader/order/plan.h"

stoker_status source_counts_open(feed *f, const sampler *s, stoker_error *err)
{
    if (s->source_count > 0 && !(f->sources = calloc(s->source_count, sizeof *f->sources)))
        return FAIL_MEMORY(err);
    for (; f->source_count < s->source_count; f->source_count++)
        f->sources[f->source_count].name = s->extras.parts[f->source_count].name;
    return STOKER_OK;
}

static stoker_source_stats *source_of(const feed *f, const sampler *s, int64_t index)
{
    int low = 0;
    for (int count = s->source_count; count > 1; count -= count / 2)
        low += s->sources[low + count / 2].start <= index ? count / 2 : 0;
    return &f->sources[low];
}

/* How to tell the tokens in each row of a batch. Zeroed, there are none. */
typedef struct token_counts {
    int64_t each;
    const int64_t *lengths, *offsets;
} token_counts;

/* Workers share their memory with users' callbacks, so where they put a tensor is checked. */
static const int64_t *find_numbers(const layout *l, int tensor, int64_t count,
                                   const job_result *result)
{
    span reply = result->reply;
    const tensor_location *places =
        reply_next(&reply, NOTE_TENSORS, l->tensor_count * sizeof *places);
    if (!places || tensor < 0 || places[tensor].offset > result->bytes ||
        (result->bytes - places[tensor].offset) / sizeof(int64_t) < (size_t)count)
        return NULL;
    return (const int64_t *)(result->host + places[tensor].offset);
}

static token_counts find_tokens(const layout *l, int64_t rows, const job_result *result)
{
    for (const column *c = l->columns; c < l->columns + l->column_count; c++) {
        const stoker_field *field = &c->field;
        if (field->kind != STOKER_KIND_ARRAY || field->ndim != 1 || !dtype_is_integer(field->dtype))
            continue;
        if (c->collate == COLLATE_STACK)
            return (token_counts){field->shape[0]};
        if (c->collate == COLLATE_PAD)
            return (token_counts){.lengths = find_numbers(l, c->sizes_tensor, rows, result)};
        return (token_counts){.offsets = find_numbers(l, c->offsets_tensor, rows + 1, result)};
    }
    return (token_counts){0};
}

static void count_rows(feed *f, const sampler *s, int64_t rows, const job_result *result)
{
    token_counts t = find_tokens(f->setup->layout, rows, result);
    const int64_t *indices = (const int64_t *)result->host;
    for (int64_t row = 0; row < rows; row++) {
        if (indices[row] < 0)
            continue;
        stoker_source_stats *source = source_of(f, s, indices[row]);
        source->samples++;
        source->tokens += t.lengths   ? t.lengths[row]
                          : t.offsets ? t.offsets[row + 1] - t.offsets[row]
                                      : t.each;
    }
}

void source_counts_add(feed *f, const sampler *s, const job_result *result)
{
    const map_plan *plan = (const map_plan *)result->payload.data;
    if (f->source_count == 0 || result->error)
        return;
    if (plan->lists != LISTS_PACKS) {
        count_rows(f, s, plan->samples, result);
        return;
    }
    const piece *pieces = listed_pieces(plan);
    for (const piece *p = pieces; p < pieces + plan_index_count(plan); p++) {
        stoker_source_stats *source = source_of(f, s, p->index);
        source->samples += p->first == 0;
        source->tokens += p->count;
    }
}

void source_counts_set_passes(feed *f, sampler *s, standpoint at)
{
    source_cursor *cursors = sampler_is_mixed(s) ? mixer_cursors(&s->mixer, at) : NULL;
    for (int k = 0; cursors && k < f->source_count; k++)
        f->sources[k].passes =
            (double)source_cursor_begun(&cursors[k]) / (double)s->sources[k].order.length;
    for (int k = 0; !sampler_is_mixed(s) && k < f->source_count; k++)
        f->sources[k].passes = (double)at.pass + (double)at.position / (double)s->order.length;
    source_cursors_free(cursors, s->source_count);
}
