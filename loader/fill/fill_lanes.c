/* Filling a batch from several job-wide lanes. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/fill/filler.h"
#include "loader/fill/group_window.h"
#include "loader/fill/packed_row.h"

typedef struct job_lane {
    lane_reader reader;
    group_window window; /* under `pack` or `bucket` */
} job_lane;

/* All that one worker has opened. */
typedef struct job_lanes {
    job_sources sources;
    buffer *lanes;   /* for each source: of pointers to job_lane, by number */
    buffer progress; /* of lane_progress, for the plan's entries */
} job_lanes;

typedef struct batch_work {
    rows *rows;
    job_lanes *all;
    const lane_plan *plan;
    const int64_t *choices; /* or NULL */
    lane_progress *progress;
    job_lane *faulty;
    int64_t units;        /* taken so far */
    stoker_error failure; /* of the first bad sample that fails the batch */
} batch_work;

/* ---- The lanes ---- */

static void free_lane(job_lane **lane)
{
    if (!*lane)
        return;
    lane_close(&(*lane)->reader);
    group_window_free(&(*lane)->window);
    free(*lane);
    *lane = NULL;
}

void fill_lanes_close(filler *f)
{
    job_lanes *all = f->job_lanes;
    if (!all)
        return;
    for (int k = 0; all->lanes && k < all->sources.count; k++) {
        job_lane **lanes = (job_lane **)all->lanes[k].data;
        for (size_t i = 0; i < all->lanes[k].size / sizeof *lanes; i++)
            free_lane(&lanes[i]);
        buffer_free(&all->lanes[k]);
    }
    free(all->lanes);
    job_sources_free(&all->sources);
    buffer_free(&all->progress);
    free(all);
    f->job_lanes = NULL;
}

static stoker_status open_sources(filler *f, stoker_error *err)
{
    job_lanes *all = f->job_lanes = calloc(1, sizeof *all);
    stoker_status status = all ? job_sources_open(&all->sources, f->setup, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK && !(all->lanes = calloc(all->sources.count, sizeof *all->lanes)))
        status = FAIL_MEMORY(err);
    if (status != STOKER_OK)
        fill_lanes_close(f);
    return status;
}

static job_lane **slot_of(const batch_work *w, lane_name name)
{
    return (job_lane **)w->all->lanes[name.source].data + name.number;
}

static stoker_status add_lane(batch_work *w, lane_name name, stoker_error *err)
{
    job_source *source = &w->all->sources.all[name.source];
    buffer *list = &w->all->lanes[name.source];
    TRY(job_source_prepare(source, name, err));
    while (list->size <= name.number * sizeof(job_lane *))
        if (!buffer_append(list, &(job_lane *){NULL}, sizeof(job_lane *)))
            return FAIL_MEMORY(err);
    job_lane **slot = slot_of(w, name);
    if (!*slot && (*slot = calloc(1, sizeof **slot)))
        (*slot)->reader = (lane_reader){w->rows, source, true};
    return *slot ? STOKER_OK : FAIL_MEMORY(err);
}

static const grouping *grouping_of(const batch_work *w)
{
    return &w->rows->setup->grouping;
}

static bool is_grouped(const batch_work *w)
{
    return grouping_of(w)->kind != GROUP_NONE;
}

/* ---- Units ---- */

static stoker_status checked(batch_work *w, job_lane *lane, stoker_status status)
{
    if (status < 0 && lane->reader.fault)
        w->faulty = lane;
    return status;
}

/* Gets the lane ready to give its unit `next`. */
static stoker_status move(batch_work *w, const lane_entry *e, int64_t next, stoker_error *err)
{
    job_lane *lane = *slot_of(w, e->name);
    return checked(w, lane,
                   is_grouped(w)
                       ? group_window_move_to(&lane->window, &lane->reader, e, err)
                       : lane_move_to(&lane->reader, e->name, &e->known.before, next, err));
}

/* Only finds out whether the lane has its next unit, which it normally knows. */
static stoker_status pass_unit(batch_work *w, const lane_entry *e, stoker_error *err)
{
    const job_lane *lane = *slot_of(w, e->name);
    bool is_same = lane->reader.in_use && (!is_grouped(w) || lane->window.is_whole) &&
                   memcmp(&e->name, &lane->reader.name, sizeof e->name) == 0;
    if (is_same && e->next < (is_grouped(w) ? lane->window.next.unit : lane->reader.count))
        return STOKER_OK;
    return is_same && lane->reader.ended ? STOKER_END : move(w, e, e->next + 1, err);
}

static stoker_status write_unit(batch_work *w, lane_progress *p, stoker_error *err)
{
    job_lane *lane = *slot_of(w, p->after.name);
    if (!is_grouped(w)) {
        stoker_status status = checked(w, lane, lane_fill_row(&lane->reader, w->units, err));
        p->samples += status == STOKER_OK;
        if (status == STOKER_OK && rows_valid(w->rows)[w->units])
            p->tokens += rows_count_tokens(w->rows);
        return status;
    }
    TRY(move(w, &p->after, p->after.next, err));
    p->after.known = lane->window.start;
    return grouping_packs(grouping_of(w))
               ? group_window_write_row(&lane->window, w->rows, w->units, p, err)
               : group_window_write_bucket(&lane->window, &lane->reader, w->plan->epoch, p, err);
}

/* NULL once all have ended. */
static lane_progress *least_taken(const batch_work *w)
{
    lane_progress *least = NULL;
    for (lane_progress *p = w->progress; p < w->progress + w->plan->entries; p++)
        if (!p->after.ended && (!least || p->after.next < least->after.next))
            least = p;
    return least;
}

static stoker_status end_lane(batch_work *w, lane_progress *p, stoker_error *err)
{
    p->after.ended = true;
    if (!w->choices)
        return STOKER_OK;
    w->faulty = *slot_of(w, p->after.name);
    return FAIL(err, STOKER_ERROR_DATA, "it gives no sample, pass after pass");
}

/* A batch that a bad sample has failed still uses up its units. */
static stoker_status take_units(batch_work *w, int64_t count, bool writes, stoker_error *err)
{
    for (w->units = 0; w->units < count;) {
        lane_progress *p = w->choices ? &w->progress[w->choices[w->units]] : least_taken(w);
        if (!p)
            break;
        stoker_status status = writes && w->failure.status == STOKER_OK
                                   ? write_unit(w, p, err)
                                   : pass_unit(w, &p->after, err);
        if (status == STOKER_END) {
            TRY(end_lane(w, p, err));
            continue;
        }
        if (status > 0 || w->faulty || (status < 0 && error_holds_up(err)))
            return status;
        if (status < 0)
            w->failure = *err;
        p->after.next++;
        w->units++;
    }
    return STOKER_OK;
}

/* Before the first row, since getting past samples disturbs it. All lanes then also fetch at once.
 */
static stoker_status move_all(batch_work *w, stoker_error *err)
{
    for (lane_progress *p = w->progress; p < w->progress + w->plan->entries; p++) {
        stoker_status status = p->after.ended ? STOKER_OK : move(w, &p->after, p->after.next, err);
        TRY(status == STOKER_END ? end_lane(w, p, err) : status);
    }
    return STOKER_OK;
}

/* ---- The batch ---- */

static stoker_status pad(batch_work *w, int64_t row, stoker_error *err)
{
    packed_row blank;
    if (!grouping_packs(grouping_of(w))) {
        rows_blank(w->rows, row);
        return STOKER_OK;
    }
    packed_row_begin(&blank, w->rows, row);
    return packed_row_end(&blank, err);
}

static stoker_status finish(batch_work *w, lane_note *note, stoker_error *err)
{
    const settings *s = &w->rows->setup->settings;
    bool is_bucket = grouping_of(w)->kind == GROUP_BUCKETS;
    note->samples = is_bucket ? 0 : w->units;
    for (int64_t i = 0; is_bucket && i < w->plan->entries; i++)
        note->samples += w->progress[i].samples;
    if (w->failure.status != STOKER_OK)
        return error_copy(err, &w->failure);
    if (w->units == 0 || (w->units < w->plan->units && s->tail == TAIL_DROP))
        return STOKER_OK;
    task_begin(w->rows->task, NO_MARK, -1);
    if (!is_grouped(w) || grouping_of(w)->aspects)
        rows_repeat_good(w->rows, note->samples);
    note->rows = s->tail == TAIL_PAD ? grouping_padded_rows(grouping_of(w), w->plan->units)
                                     : max_i64(note->samples, 1);
    for (int64_t row = note->samples; row < note->rows; row++)
        TRY(pad(w, row, err));
    const lane_entry *first = &w->progress->after;
    uint64_t seed = derive_seed(w->all->sources.all[first->name.source].seed, first->name.number);
    for (int64_t i = 0; i < w->plan->entries; i++)
        seed = derive_seed(seed, w->progress[i].after.next);
    w->rows->batch_seed = derive_seed(seed, first->name.first_pass);
    return rows_finish(w->rows, note->rows, w->plan->epoch, err);
}

static bool add_note(batch_work *w, note_type type, const void *data, size_t size)
{
    void *note = reply_add(w->rows->task->reply, type, size);
    return note && memcpy(note, data, size);
}

static void note_places(batch_work *w)
{
    for (lane_progress *p = w->progress; p < w->progress + w->plan->entries; p++) {
        lane_reader *reader = &(*slot_of(w, p->after.name))->reader;
        if (is_grouped(w) || !reader->open || reader->count != p->after.next)
            continue;
        lane_ask_position(reader);
        p->after.known =
            (lane_place){reader->latest.count, reader->latest.count, 0, reader->latest};
    }
}

static stoker_status fill(batch_work *w, stoker_error *err)
{
    const lane_entry *entries = (const lane_entry *)(w->plan + 1);
    for (int64_t i = 0; i < w->plan->entries; i++) {
        w->progress[i] = (lane_progress){entries[i]};
        TRY(add_lane(w, entries[i].name, err));
    }
    TRY(take_units(w, w->plan->passed, false, err));
    if (!is_grouped(w))
        TRY(move_all(w, err));
    TRY(take_units(w, w->plan->units, true, err));
    note_places(w);
    lane_note note = {0};
    stoker_status status = finish(w, &note, err);
    bool noted = add_note(w, NOTE_PROGRESS, w->progress, w->plan->entries * sizeof *w->progress) &&
                 add_note(w, NOTE_LANE, &note, sizeof note);
    return noted ? status : FAIL_MEMORY(err);
}

stoker_status fill_lanes(filler *f, task *t, stoker_error *err)
{
    const lane_plan *plan = (const lane_plan *)t->payload.data;
    TRY(rows_settle(&f->rows, 0, plan->epoch, err));
    if (!f->job_lanes)
        TRY(open_sources(f, err));
    if (!buffer_reserve(&f->job_lanes->progress, plan->entries * sizeof(lane_progress)))
        return FAIL_MEMORY(err);
    batch_work w = {&f->rows, f->job_lanes, plan,
                    f->setup->settings.epoch_steps > 0 ? lane_plan_choices(plan) : NULL,
                    (lane_progress *)f->job_lanes->progress.data};
    stoker_status status = fill(&w, err);
    for (int64_t i = 0; status == STOKER_OK && plan->closes_lanes && i < plan->entries; i++)
        free_lane(slot_of(&w, w.progress[i].after.name));
    if (w.faulty)
        lane_name_fault(&w.faulty->reader, err);
    return status;
}
