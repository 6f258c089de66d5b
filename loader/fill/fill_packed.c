/* Filling packed rows, each from the pieces of documents that its plan lists. */
#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "datasets/tokens/token_copy.h"
#include "loader/fill/filler.h"
#include "loader/order/plan.h"

/* One task's view of the row in hand. */
typedef struct packer {
    filler *filler;
    const grouping *how;
    const map_plan *plan;
    int64_t now;
    size_t token_size;
    uint8_t *input, *target;
    int32_t *segments, *positions;
    int64_t used;
    int32_t segment;
    const uint8_t *next_run;
} packer;

static void put_tokens(const packer *p, uint8_t *row, int64_t at, int64_t count, int64_t token)
{
    for (int64_t i = at; i < at + count; i++) {
        if (p->token_size == sizeof(int64_t))
            ((int64_t *)row)[i] = token;
        else
            ((int32_t *)row)[i] = (int32_t)token;
    }
}

/* ---- Reading ---- */

static const cell *cell_of(const packer *p, int value_number)
{
    return &p->filler->rows.in.sample.cells[value_number];
}

static int64_t entry_at(const cell *c, int64_t at)
{
    return dtype_integer_at(c->field->dtype, c->data, at);
}

static stoker_status check_mask_entry(const grouping *how, const char *name, int64_t entry,
                                      stoker_error *err)
{
    int64_t most = how->dtype == STOKER_INT32 ? INT32_MAX : INT64_MAX;
    if (!how->mask_has_labels && entry != 0 && entry != 1)
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' holds %" PRId64 ", and `pack.mask` takes only 0 and 1; for labels "
                    "that are -100 where a token is no target, use `pack.labels`",
                    name, entry);
    if (how->mask_has_labels && entry != NO_LABEL && entry != how->ignore &&
        (entry < 0 || entry > most))
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' holds %" PRId64 ", and a label is a token or -100", name, entry);
    return STOKER_OK;
}

static stoker_status check_mask(const packer *p, int64_t size, stoker_error *err)
{
    if (p->how->mask_value < 0)
        return STOKER_OK;
    const cell *mask = cell_of(p, p->how->mask_value);
    if (mask->shape[0] != size)
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' has %" PRId64 " entries for the %" PRId64 " tokens of '%s'",
                    mask->field->name, mask->shape[0], size, p->how->field.name);
    for (int64_t i = 0; i < size; i++)
        TRY(check_mask_entry(p->how, mask->field->name, entry_at(mask, i), err));
    return STOKER_OK;
}

/* Hugging Face's labels repeat their tokens. Others may be meant, so this is only a warning. */
static stoker_status note_odd_labels(const packer *p, const piece *part, stoker_error *err)
{
    const cell *labels = cell_of(p, p->how->mask_value), *tokens = cell_of(p, p->how->value);
    for (int64_t i = 0; i < part->size; i++) {
        if (entry_at(labels, i) < 0 || entry_at(labels, i) == entry_at(tokens, i))
            continue;
        int64_t *note = reply_add(p->filler->rows.task->reply, NOTE_ODD_LABELS, sizeof *note);
        if (!note)
            return FAIL_MEMORY(err);
        *note = part->index;
        break;
    }
    return STOKER_OK;
}

/* A document that goes on in the next row is still there. */
static stoker_status read_document(packer *p, const piece *part, stoker_error *err)
{
    filler *f = p->filler;
    const stoker_dataset *d = &f->setup->dataset;
    uint64_t seed = order_bits(&p->plan->order, SEED_SAMPLES, p->plan->pass, part->position);
    stoker_sample *sample = &f->rows.in.sample;
    if (f->document == part->index && sample->seed == seed && sample->epoch == p->plan->epoch)
        return STOKER_OK;
    f->document = -1;
    inputs_begin(&f->rows.in, p->plan->epoch, seed);
    error_clear(err);
    TRY(inputs_check(&f->rows.in, d->fill(d->user, part->index, sample, err), "fill", err));
    TRY(rows_commit(&f->rows, 0, err));
    TRY(grouping_check_size(p->how, sample, part->size, err));
    TRY(check_mask(p, part->size, err));
    if (p->how->mask_has_labels)
        TRY(note_odd_labels(p, part, err));
    f->document = part->index;
    return STOKER_OK;
}

static stoker_status copy_run(const packer *p, sample_run run, stoker_error *err)
{
    const filler *f = p->filler;
    if (f->runs.read_run)
        return f->runs.read_run(f->setup->dataset.user, run, p->now, err);
    const cell *document = cell_of(p, p->how->value);
    array_view tokens = {document->field->dtype, 1, {document->shape[0]}, .data = document->data};
    int64_t followers = min_i64(run.count, document->shape[0] - run.first - 1);
    token_transfer transfer = {run.first, run.count, run.entries, followers, run.followers};
    return token_copy(&tokens, p->how->dtype, &transfer, err);
}

/* ---- Writing ---- */

/* The `eos` is a target if the token before it is. */
static void apply_mask(const packer *p, const piece *part)
{
    const cell *mask = cell_of(p, p->how->mask_value);
    bool has_labels = p->how->mask_has_labels;
    for (int64_t i = 0; part->size > 0 && i < part->count; i++) {
        int64_t next = part->first + i + 1, entry = entry_at(mask, min_i64(next, part->size - 1));
        if (has_labels ? entry < 0 : entry == 0)
            put_tokens(p, p->target, p->used + i, 1, p->how->ignore);
        else if (has_labels && next < part->size)
            put_tokens(p, p->target, p->used + i, 1, entry);
    }
}

/* The last target of a piece is its document's next token, in whichever row that is. */
static stoker_status write_tokens(packer *p, const piece *part, stoker_error *err)
{
    size_t start = p->used * p->token_size;
    int64_t left = part->size - part->first, eos = p->how->eos;
    sample_run run = {part->index,      part->first,       min_i64(part->count, left),
                      p->input + start, p->target + start, p->next_run};
    if (left > 0)
        TRY(copy_run(p, run, err));
    if (left > 0 && left <= part->count)
        put_tokens(p, p->target, p->used + left - 1, 1, eos >= 0 ? eos : p->how->ignore);
    if (left < part->count) {
        put_tokens(p, p->input, p->used + left, 1, eos);
        put_tokens(p, p->target, p->used + left, 1, p->how->ignore);
    }
    return STOKER_OK;
}

static stoker_status add_piece(packer *p, const piece *part, int64_t mark, stoker_error *err)
{
    task *t = p->filler->rows.task;
    if (!task_begin(t, mark, part->index))
        return STOKER_INTERRUPTED;
    if (p->filler->document != part->index)
        p->filler->rows.in.sample.origin[0] = '\0';
    const char *deaths = task_death_cause(t, mark);
    if (deaths)
        return FAIL(err, STOKER_ERROR_DATA, "%s", deaths);
    if (!p->filler->runs.read_run || part->size < 0) /* which fails, and says why */
        TRY(read_document(p, part, err));
    TRY(write_tokens(p, part, err));
    if (p->how->mask_value >= 0)
        apply_mask(p, part);
    token_number(p->segments + p->used, ++p->segment, p->positions + p->used, part->count);
    p->used += part->count;
    return STOKER_OK;
}

/* A bad document has no stand-in, since none would be of its length. Its room becomes padding. */
static stoker_status leave_out(packer *p, const piece *part, int64_t number, stoker_error *err)
{
    rows *r = &p->filler->rows;
    TRY(rows_report_bad(r, number, part->index, err));
    cells_note *lost = reply_add(r->task->reply, NOTE_CELLS, sizeof *lost);
    if (!lost)
        return FAIL_MEMORY(err);
    lost->padding = part->count;
    return STOKER_OK;
}

static void begin_row(packer *p, int64_t row)
{
    rows *r = &p->filler->rows;
    int64_t start = row * p->how->capacity;
    p->input = r->bases[PACK_INPUT] + start * p->token_size;
    p->target = r->bases[PACK_TARGET] + start * p->token_size;
    p->segments = (int32_t *)r->bases[PACK_SEGMENTS] + start;
    p->positions = (int32_t *)r->bases[PACK_POSITIONS] + start;
    p->used = p->segment = 0;
    rows_indices(r)[row] = -1;
}

static void end_row(packer *p, int64_t row)
{
    int64_t rest = p->how->capacity - p->used;
    put_tokens(p, p->input, p->used, rest, p->how->pad);
    put_tokens(p, p->target, p->used, rest, p->how->ignore);
    memset(p->segments + p->used, 0, rest * sizeof(int32_t));
    memset(p->positions + p->used, 0, rest * sizeof(int32_t));
    rows_valid(&p->filler->rows)[row] = p->used > 0;
}

/* Documents are short and lie anywhere, so waiting for memory would cost more than copying. */
static void look_ahead(packer *p, const piece *part, const piece *end)
{
    enum { ENTRIES_AHEAD = 4 };
    const filler *f = p->filler;
    if (f->runs.read_run && end - part > ENTRIES_AHEAD)
        f->runs.expect_size(f->setup->dataset.user, part[ENTRIES_AHEAD].index);
    if (f->runs.read_run && end - part > 1)
        p->next_run =
            f->runs.find_run(f->setup->dataset.user, part[1].index, part[1].first, p->now);
}

static stoker_status add_pieces(packer *p, int64_t row, stoker_error *err)
{
    const int64_t *ends = listed_indices(p->plan);
    const piece *pieces = listed_pieces(p->plan);
    for (int64_t number = row > 0 ? ends[row - 1] : 0; number < ends[row]; number++) {
        look_ahead(p, &pieces[number], pieces + ends[p->plan->samples - 1]);
        stoker_status status = add_piece(p, &pieces[number], number, err);
        if (status == STOKER_OK && p->segment == 1)
            rows_indices(&p->filler->rows)[row] = pieces[number].index;
        TRY(status < 0 ? leave_out(p, &pieces[number], number, err) : status);
    }
    return STOKER_OK;
}

stoker_status fill_packed(filler *f, task *t, stoker_error *err)
{
    const grouping *how = &f->setup->grouping;
    const map_plan *plan = (const map_plan *)t->payload.data;
    packer p = {f, how, plan, clock_now(), stoker_dtype_size(how->dtype)};
    for (int64_t row = t->first; row < t->first + t->count; row++) {
        begin_row(&p, row);
        if (row < plan->samples)
            TRY(add_pieces(&p, row, err));
        end_row(&p, row);
    }
    if (!task_begin(t, NO_MARK, -1))
        return STOKER_INTERRUPTED;
    f->rows.batch_seed = order_bits(&plan->order, SEED_SAMPLES, plan->pass, plan->position);
    return rows_finish(&f->rows, t->first + t->count, plan->epoch, err);
}
