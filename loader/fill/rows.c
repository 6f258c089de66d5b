#include "loader/fill/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/order/plan.h"
#include "loader/schema/batch_shapes.h"
#include "loader/schema/objects/object_plans.h"

static int field_count(const rows *r)
{
    return stages_field_count(&r->setup->stages);
}

static const batch_field *field_at(const rows *r, int field)
{
    return &stages_fields(&r->setup->stages)[field];
}

/* NULL for what a batch step makes. */
static cell *final_cell(rows *r, int field)
{
    int number = field_at(r, field)->value;
    return number >= 0 ? &r->in.sample.cells[number] : NULL;
}

/* NULL for a field of fixed shape. */
static staged_column *staging_of(rows *r, int field)
{
    int number = field_at(r, field)->column;
    return number >= 0 && r->staged[number].rows ? &r->staged[number] : NULL;
}

static stoker_status open_field(rows *r, int field, stoker_error *err)
{
    const batch_field *f = field_at(r, field);
    staged_column *staged = f->column >= 0 ? &r->staged[f->column] : NULL;
    size_t bytes = f->room;
    if (!staged &&
        !((f->room || shape_bytes(f->field.dtype, f->field.shape, f->field.ndim, &bytes)) &&
          checked_mul(bytes, r->layout->rows, &bytes) && buffer_reserve(&r->held[field], bytes)))
        return FAIL_MEMORY(err);
    if (staged && !f->is_whole && r->layout->columns[f->column].collate != COLLATE_STACK &&
        !(staged->rows = calloc(r->layout->rows, sizeof(staged_row))))
        return FAIL_MEMORY(err);
    if (f->value >= 0 && !f->room)
        cell_init(final_cell(r, field), &f->field, staged ? &staged->store : NULL);
    return STOKER_OK;
}

static bool is_final(const rows *r, int value_number)
{
    for (int field = 0; field < field_count(r); field++)
        if (field_at(r, field)->value == value_number)
            return true;
    return false;
}

/* Zeroed unless a pipeline is the value's only reader. */
static cache_lookup sole_reader(const rows *r, int value_number)
{
    const stages *s = &r->setup->stages;
    pipeline *reader = NULL;
    int readers = is_final(r, value_number);
    for (int i = 0; i < stages_count(s); i++) {
        const stage *step = &stages_list(s)[i];
        readers += stage_reads(step, value_number);
        reader = step->input == value_number ? step->pipeline : reader;
    }
    return readers == 1 && reader ? pipeline_cache_lookup(reader) : (cache_lookup){0};
}

stoker_status rows_open(rows *r, const setup *s, const stoker_worker_info *worker,
                        stoker_error *err)
{
    int count = stages_field_count(&s->stages);
    *r = (rows){.setup = s,
                .layout = s->layout,
                .worker = *worker,
                .in_worker = worker->done_fd >= 0,
                .staged = calloc(s->layout->column_count, sizeof(staged_column)),
                .held = calloc(count, sizeof(buffer)),
                .bases = calloc(count, sizeof(uint8_t *)),
                .values = malloc(s->stages.values.size),
                .terms.epoch = -1,
                .column_starts = calloc(s->layout->column_count, sizeof(void *))};
    if (!r->staged || !r->held || !r->bases || !r->values || !r->column_starts)
        return FAIL_MEMORY(err);
    TRY(inputs_open(&r->in, &s->stages, &r->worker, err));
    for (int number = 0; number < r->in.count; number++)
        if (!is_final(r, number))
            TRY(inputs_use_scratch_for(&r->in, number, err));
    for (int field = 0; field < count; field++)
        TRY(open_field(r, field, err));
    bool holds_files = s->grouping.aspects && s->reads_in_lanes;
    for (int field = 0; !holds_files && field < s->stages.dataset_fields; field++)
        r->in.sample.cells[field].reader = sole_reader(r, field);
    return rows_settle(r, 0, 0, err);
}

void rows_close(rows *r)
{
    for (int i = 0; r->staged && i < r->layout->column_count; i++) {
        buffer_free(&r->staged[i].store);
        free(r->staged[i].rows);
    }
    for (int field = 0; r->held && field < field_count(r); field++)
        buffer_free(&r->held[field]);
    inputs_close(&r->in);
    drafter_free(&r->drafter);
    free(r->staged);
    free(r->held);
    free(r->bases);
    free(r->values);
    free(r->column_starts);
    *r = (rows){0};
}

void rows_discard_staged(rows *r)
{
    for (int field = 0; field < r->layout->column_count; field++)
        r->staged[field].store.size = 0;
}

static void find_bases(rows *r)
{
    for (int field = 0; field < field_count(r); field++) {
        int number = field_at(r, field)->column;
        r->bases[field] =
            number >= 0 ? r->task->data + r->layout->columns[number].offset : r->held[field].data;
    }
}

void rows_begin(rows *r, task *t)
{
    r->task = t;
    r->batch_seed = 0;
    find_bases(r);
    rows_discard_staged(r);
}

stoker_status rows_settle(rows *r, int64_t bucket, int64_t epoch, stoker_error *err)
{
    size_terms terms = aspects_terms(&r->setup->aspects, bucket, epoch);
    if (memcmp(&terms, &r->terms, sizeof terms) == 0)
        return STOKER_OK;
    TRY(batch_shapes_settle(&r->setup->stages, terms, r->values, err));
    r->terms = terms;
    for (int field = 0; field < field_count(r); field++)
        if (field_at(r, field)->room && final_cell(r, field))
            cell_init(final_cell(r, field), &r->values[field_at(r, field)->value], NULL);
    return STOKER_OK;
}

static stoker_status note_shapes(rows *r, stoker_error *err)
{
    tensor_location *shapes =
        reply_add(r->task->reply, NOTE_SHAPES, r->layout->tensor_count * sizeof *shapes);
    if (!shapes)
        return FAIL_MEMORY(err);
    for (int field = 0; field < field_count(r); field++) {
        const batch_field *f = field_at(r, field);
        if (!f->room || f->column < 0)
            continue;
        const column *c = &r->layout->columns[f->column];
        memcpy(shapes[c->tensor].shape + 1, r->values[f->shaped_like].shape,
               f->field.ndim * sizeof(int64_t));
        if (c->finish)
            *(size_t *)(r->task->data + c->finish->size_offset) = final_cell(r, field)->bytes;
    }
    return STOKER_OK;
}

static stoker_status finish_whole(rows *r, int64_t count, int64_t epoch, stoker_error *err)
{
    if (r->setup->stages.may_filter && !grouping_packs(&r->setup->grouping))
        TRY(rows_drop_filtered(r, &count, err));
    if (!r->layout->fixed) {
        TRY(collate_columns(r->layout, r->staged, count, r->task, err));
        find_bases(r); /* the slot may have moved */
    }
    filled_batch batch = {&r->setup->stages, r->layout, r->task, r->bases, count, epoch,
                          r->batch_seed,     r->values};
    return count > 0 ? batch_steps_run(&r->setup->batch_steps, &r->drafter, &batch, err)
                     : STOKER_OK;
}

stoker_status rows_finish(rows *r, int64_t count, int64_t epoch, stoker_error *err)
{
    if (r->layout->shapes_by_batch)
        TRY(note_shapes(r, err));
    if (!setup_keeps_batches_whole(r->setup))
        return STOKER_OK;
    int64_t start = clock_now();
    stoker_status status = finish_whole(r, count, epoch, err);
    tally_add(r->setup->tally, TALLY_STEPS_TIME, clock_now() - start);
    return status;
}

static void aim_cells(rows *r, int64_t row, int64_t epoch, uint64_t seed)
{
    inputs_begin(&r->in, epoch, seed);
    for (int field = 0; field < field_count(r); field++) {
        cell *target = final_cell(r, field);
        if (target && !target->store)
            target->data = r->bases[field] + row * target->bytes;
    }
}

stoker_sample *rows_aim(rows *r, int64_t row, int64_t epoch, uint64_t seed)
{
    if (row == 0)
        r->batch_seed = seed;
    aim_cells(r, row, epoch, seed);
    return &r->in.sample;
}

void rows_stage(rows *r, int64_t row)
{
    for (int field = 0; !r->layout->fixed && field < field_count(r); field++) {
        staged_column *staged = staging_of(r, field);
        if (!staged)
            continue;
        const cell *done = final_cell(r, field);
        staged->rows[row].start = done->start;
        staged->rows[row].bytes = done->bytes;
        memcpy(staged->rows[row].shape, done->shape, sizeof done->shape);
    }
}

stoker_status rows_commit(rows *r, int64_t row, stoker_error *err)
{
    const stages *s = &r->setup->stages;
    if (stages_count(s) > 0) {
        int64_t start = clock_now();
        stoker_status status = stages_run(s, &r->in.sample, &r->own_output, err);
        tally_add(r->setup->tally, TALLY_STEPS_TIME, clock_now() - start);
        if (status < 0 && r->layout->shapes_by_batch && error_mentions(err, "which cannot hold"))
            error_append(err,
                         "; if a step of yours changes the size, `collate` that field with `pad`");
        TRY(status);
        if (!r->layout->fixed && !r->in.sample.is_filtered)
            TRY(objects_check_fit(s, r->layout, r->in.sample.cells, err));
    }
    rows_stage(r, row);
    return STOKER_OK;
}

int64_t rows_count_tokens(const rows *r)
{
    for (int field = 0; field < field_count(r); field++) {
        const batch_field *f = field_at(r, field);
        if (f->value >= 0 && f->field.kind == STOKER_KIND_ARRAY && f->field.ndim == 1 &&
            dtype_is_integer(f->field.dtype))
            return r->in.sample.cells[f->value].shape[0];
    }
    return 0;
}

void rows_blank(rows *r, int64_t row)
{
    aim_cells(r, row, 0, 0);
    for (int field = 0; field < field_count(r); field++) {
        cell *target = final_cell(r, field);
        if (target && !target->store)
            padding_fill(target->field->dtype, field_at(r, field)->fill, target->data,
                         target->bytes);
    }
    rows_stage(r, row);
    rows_indices(r)[row] = -1;
    rows_valid(r)[row] = false;
}

void rows_copy(rows *r, int64_t from, int64_t to)
{
    for (int field = 0; field < field_count(r); field++) {
        staged_column *staged = staging_of(r, field);
        const cell *c = final_cell(r, field);
        if (staged)
            staged->rows[to] = staged->rows[from];
        else if (c)
            memcpy(r->bases[field] + to * c->bytes, r->bases[field] + from * c->bytes, c->bytes);
    }
    rows_indices(r)[to] = rows_indices(r)[from];
    rows_valid(r)[to] = false;
}

void rows_repeat_good(rows *r, int64_t count)
{
    int64_t good = 0;
    while (good < count && !rows_valid(r)[good])
        good++;
    for (int64_t row = 0; row < count; row++) {
        if (rows_valid(r)[row])
            good = row;
        else if (good < count)
            rows_copy(r, good, row);
        else
            rows_blank(r, row);
    }
}

/* A row's name is its place and then the files that it names: "t.csv:2, a.jpg". A message that
 * gives the place is the dataset's own, and names the file that is at fault. */
static bool tells_the_place(const stoker_error *err, const char *name)
{
    for (const char *end = name; (end = strstr(end, ", ")); end++) {
        char place[sizeof err->message];
        snprintf(place, sizeof place, "%.*s: ", (int)(end - name), name);
        if (error_mentions(err, place))
            return true;
    }
    return error_mentions(err, name);
}

static void name_the_sample(const rows *r, int64_t index, stoker_error *err)
{
    char described[sizeof r->in.sample.origin];
    setup_describe(r->setup, index, described, sizeof described);
    const char *name = r->in.sample.origin[0] ? r->in.sample.origin : described;
    /* A member's name is "shard: key", and its message may begin with the shard too. */
    const char *colon = strstr(name, ": ");
    size_t file = colon ? (size_t)(colon - name) + 2 : 0;
    if (name[0] && !tells_the_place(err, name)) {
        if (strncmp(err->message, name, file) == 0)
            memmove(err->message, err->message + file, strlen(err->message + file) + 1);
        error_prefix(err, "%s", name);
    }
    err->sample = index;
}

stoker_status rows_report_bad(rows *r, int64_t row, int64_t index, stoker_error *err)
{
    name_the_sample(r, index, err);
    if (r->setup->settings.on_error == ON_ERROR_FAIL || is_runtime_failure(err->status)) {
        if (r->in_worker)
            error_prefix(err, "worker %d, sample %" PRId64, r->worker.id, index);
        else
            error_prefix(err, "sample %" PRId64, index);
        err->worker = r->worker.id;
        return err->status;
    }
    replaced_note *note = reply_add(r->task->reply, NOTE_REPLACED, sizeof *note);
    if (!note)
        return FAIL_MEMORY(err);
    error_prefix(err, "sample %" PRId64, index);
    *note = (replaced_note){.row = row, .sample = index, .worker = r->worker.id};
    snprintf(note->message, sizeof note->message, "%s", err->message);
    return STOKER_OK;
}
