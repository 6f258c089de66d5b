/* Filling packed rows, each from the pieces of documents that its plan lists. */
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/prefetcher.h"
#include "datasets/columns/page_cache.h"
#include "loader/fill/filler.h"
#include "loader/fill/held_sample.h"

typedef struct packer {
    filler *filler;
    const map_plan *plan;
    int64_t now;
    dataset_extras extras; /* only where segments tell their sources */
    packed_row row;
    int64_t foreseen, end; /* numbers of pieces: the first that `ahead` lacks, and the task's end */
    prefetcher ahead;
    span runs[PREFETCHER_PARTS];
    const piece *wanted; /* of the document that is being shared */
} packer;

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
    TRY(grouping_check_size(p->row.how, sample, part->size, err));
    TRY(packed_document_check(&f->rows, part->index, err));
    f->document = part->index;
    return STOKER_OK;
}

static stoker_status make_shared(void *context, page_user *user, stoker_error *err)
{
    packer *p = context;
    filler *f = p->filler;
    TRY(read_document(p, p->wanted, err));
    f->held.size = 0;
    void *room = held_sample_keep(&f->held, &f->rows) ? page_room(user, f->held.size) : NULL;
    if (!room)
        return FAIL_MEMORY(err);
    memcpy(room, f->held.data, f->held.size);
    return STOKER_OK;
}

/* The rows of a long document go to any batches and workers, and its steps should run only once. */
static stoker_status find_document(packer *p, const piece *part, packed_document *document,
                                   stoker_error *err)
{
    filler *f = p->filler;
    if (!f->setup->documents || part->count >= grouping_cost(p->row.how, part->size)) {
        TRY(read_document(p, part, err));
        *document = packed_document_in(&f->rows);
        return STOKER_OK;
    }
    if (!f->documents && !(f->documents = page_user_new(f->setup->documents, &f->rows.worker)))
        return FAIL_MEMORY(err);
    uint64_t seed = order_bits(&p->plan->order, SEED_SAMPLES, p->plan->pass, part->position);
    span held;
    p->wanted = part;
    TRY(page_get(f->documents, (page_key){part->index, (int64_t)derive_seed(seed, p->plan->epoch)},
                 make_shared, p, &held, err));
    *document = held_document(held.data, &f->rows);
    return STOKER_OK;
}

void fill_packed_close(filler *f)
{
    page_user_free(f->documents);
    buffer_free(&f->held);
    f->documents = NULL;
}

static stoker_status read_run(packer *p, const piece *part, stoker_error *err)
{
    const filler *f = p->filler;
    sample_run run = packed_row_run(&p->row, part);
    run.ahead = &p->ahead;
    return run.count > 0 ? f->runs.read_run(f->setup->dataset.user, &run, p->now, err) : STOKER_OK;
}

static int source_of(const dataset_extras *e, int64_t index)
{
    int first = 0;
    for (int end = e->part_count; end - first > 1;) {
        int middle = (first + end) / 2;
        *(e->parts[middle].start <= index ? &first : &end) = middle;
    }
    return first;
}

static stoker_status add_piece(packer *p, const piece *part, int64_t mark, stoker_error *err)
{
    filler *f = p->filler;
    if (!task_begin(f->rows.task, mark, part->index))
        return STOKER_INTERRUPTED;
    if (f->document != part->index)
        f->rows.in.sample.origin[0] = '\0';
    const char *deaths = task_death_cause(f->rows.task, mark);
    if (deaths)
        return FAIL(err, STOKER_ERROR_DATA, "%s", deaths);
    bool by_run = f->runs.read_run && part->size >= 0; /* else reading fails, and says why */
    packed_document document = {0};
    TRY(by_run ? read_run(p, part, err) : find_document(p, part, &document, err));
    document.source = source_of(&p->extras, part->index);
    return packed_row_add(&p->row, part, &document, err);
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

/* Documents are short and lie anywhere, so waiting for memory would cost more than copying. */
static void look_ahead(packer *p, int64_t number)
{
    const filler *f = p->filler;
    if (!f->runs.read_run || number < p->foreseen)
        return;
    const piece *parts = listed_pieces(p->plan) + number;
    void *dataset = f->setup->dataset.user;
    int64_t count = min_i64(p->end - number, PREFETCHER_PARTS);
    for (int64_t i = 0; i < count; i++)
        f->runs.expect_size(dataset, parts[i].index);
    for (int64_t i = 0; i < count; i++)
        p->runs[i] = f->runs.find_run(
            dataset, &(sample_run){parts[i].index, parts[i].first, parts[i].count}, p->now);
    p->ahead = prefetcher_start(p->runs, count);
    p->foreseen = number + count;
}

static stoker_status add_pieces(packer *p, int64_t row, stoker_error *err)
{
    const int64_t *ends = listed_indices(p->plan);
    const piece *pieces = listed_pieces(p->plan);
    for (int64_t number = row > 0 ? ends[row - 1] : 0; number < ends[row]; number++) {
        look_ahead(p, number);
        stoker_status status = add_piece(p, &pieces[number], number, err);
        TRY(status < 0 ? leave_out(p, &pieces[number], number, err) : status);
    }
    return STOKER_OK;
}

stoker_status fill_packed(filler *f, task *t, stoker_error *err)
{
    const map_plan *plan = (const map_plan *)t->payload.data;
    packer p = {f, plan, clock_now()};
    int64_t planned_rows = min_i64(t->first + t->count, plan->samples);
    p.end = planned_rows > 0 ? listed_indices(plan)[planned_rows - 1] : 0;
    if (f->setup->grouping.origins_field)
        p.extras = dataset_extras_of(f->setup->type, &f->setup->dataset);
    for (int64_t row = t->first; row < t->first + t->count; row++) {
        packed_row_begin(&p.row, &f->rows, row);
        if (row < plan->samples)
            TRY(add_pieces(&p, row, err));
        TRY(packed_row_end(&p.row, err));
    }
    if (!task_begin(t, NO_MARK, -1))
        return STOKER_INTERRUPTED;
    f->rows.batch_seed = order_bits(&plan->order, SEED_SAMPLES, plan->pass, plan->position);
    return rows_finish(&f->rows, t->first + t->count, plan->epoch, err);
}
