#include "loader/fill/group_window.h"

#include <string.h>

#include "base/mishap.h"
#include "base/sizes.h"
#include "loader/fill/held_sample.h"
#include "loader/order/permutation.h"

/* A rank holds a window for each of its lanes, and the first batch waits for several. With 64 rows
 * or buckets to choose among, grouping wastes little more than it does with thousands. */
enum { GROUPS_IN_WINDOW = 64, LEAST_ROWS = 16, ROWS_END_TO_END = 4 };
enum { MOST_TOKENS = 1 << 19, LEAST_TOKENS = 1 << 15 };
#define MOST_BYTES (128 * MIB)

static const grouping *grouping_of(const lane_reader *lane)
{
    return &lane->rows->setup->grouping;
}

static int64_t sample_count(const group_window *w)
{
    return (int64_t)(w->samples.size / sizeof(piece));
}

void group_window_free(group_window *w)
{
    buffer_free(&w->store);
    buffer_free(&w->samples);
    groups_free(&w->groups);
}

/* ---- Gathering ---- */

/* So that merging leaves no batch short. */
static bool lacks_images(const grouping *g, int64_t cost)
{
    return g->aspects && g->leftovers == LEFTOVERS_MERGE && cost % g->capacity != 0;
}

static bool is_full(const group_window *w, const grouping *g, int64_t cost)
{
    if (g->kind == GROUP_SPLIT)
        return cost >= ROWS_END_TO_END * g->capacity;
    int64_t groups = GROUPS_IN_WINDOW;
    if (g->kind == GROUP_BEST_FIT)
        groups = max_i64(clamp_i64(MOST_TOKENS / g->capacity, LEAST_ROWS, GROUPS_IN_WINDOW),
                         LEAST_TOKENS / g->capacity);
    if (lacks_images(g, cost))
        return false;
    return cost >= groups * g->capacity || sample_count(w) >= g->window ||
           (g->kind == GROUP_BUCKETS && (int64_t)w->store.size >= MOST_BYTES);
}

static stoker_status measure(lane_reader *lane, int64_t *size, stoker_error *err)
{
    const grouping *g = grouping_of(lane);
    stoker_sample *sample = &lane->rows->in.sample;
    if (g->aspects) { /* a bad header is reported when the stages meet it */
        *size = max_i64(grouping_size_of(g, sample), 0);
        return STOKER_OK;
    }
    TRY(lane_commit(lane, 0, err));
    *size = grouping_size_of(g, sample);
    TRY(grouping_check_size(g, sample, *size, err));
    if (grouping_packs(g) && !sample->is_filtered)
        TRY(packed_document_check(lane->rows, lane->index, err));
    if (!grouping_refuses(g, *size))
        return STOKER_OK;
    if (!sample->origin[0])
        setup_describe(lane->rows->setup, lane->index, sample->origin, sizeof sample->origin);
    return grouping_fail_long(g, lane->index, sample->origin, *size, err);
}

/* Reads a sample, and adds the room that it takes to `*cost`. A bad one has the size -1. */
static stoker_status add_sample(group_window *w, lane_reader *lane, int64_t *cost,
                                stoker_error *err)
{
    const grouping *g = grouping_of(lane);
    piece p = {.position = (int64_t)w->store.size};
    if (!grouping_packs(g))
        rows_discard_staged(lane->rows);
    stoker_status status = lane_read_in_pass(lane, 0, err);
    if (status == STOKER_OK)
        status = measure(lane, &p.size, err);
    /* Else the groups before it would change, and be given out before the error. */
    if (lane->rows->setup->settings.on_error == ON_ERROR_FAIL)
        status = blame_the_disk(status, err);
    if (status > 0 || lane->fault || is_runtime_failure(status))
        return status;
    p.index = lane->index;
    p.size = status < 0 ? -1 : p.size;
    p.first = lane->count - 1 == w->start.sample ? w->start.offset : 0;
    p.count = grouping_cost(g, p.size) - p.first;
    if (p.count <= 0 || (!grouping_packs(g) && p.count > g->capacity))
        return STOKER_OK;
    *cost += p.count;
    bool kept = status < 0   ? held_sample_keep_error(&w->store, lane->rows, err)
                : g->aspects ? held_sample_keep_as_read(&w->store, lane->rows, lane->count - 1)
                             : held_sample_keep(&w->store, lane->rows);
    return kept && buffer_append(&w->samples, &p, sizeof p) ? STOKER_OK : FAIL_MEMORY(err);
}

static void ask_place(lane_reader *lane, lane_place *place)
{
    lane_ask_position(lane);
    *place = (lane_place){place->unit, lane->count, 0, lane->latest};
}

/* Only rows that lie end to end, and a last batch of images, go on across the end of a pass. Such
 * rows fill the window at some sample, so `next` is left before the last one that was read. */
static stoker_status gather(group_window *w, lane_reader *lane, stoker_error *err)
{
    const grouping *g = grouping_of(lane);
    int64_t cost = w->rest.count;
    bool pass_ended = false;
    for (int64_t barren_passes = 0; !is_full(w, g, cost);) {
        int64_t before = cost;
        if (g->kind == GROUP_SPLIT)
            ask_place(lane, &w->next);
        stoker_status status = add_sample(w, lane, &cost, err);
        barren_passes = cost > before ? 0 : barren_passes + (status == STOKER_END);
        if (barren_passes > 16 * lane->name.count)
            return grouping_fail_empty(g, err);
        if (status == STOKER_END && (status = lane_start_next_pass(lane, err)) == STOKER_OK)
            pass_ended = cost > 0;
        if (status != STOKER_OK)
            return status == STOKER_END && cost > 0 ? STOKER_OK : status;
        if (pass_ended && g->kind != GROUP_SPLIT && !lacks_images(g, cost))
            break;
    }
    return STOKER_OK;
}

/* ---- Grouping ---- */

static bool lay_end_to_end(group_window *w, int64_t length, bool is_last)
{
    const piece *samples = (const piece *)w->samples.data;
    int64_t used = 0;
    for (const piece *s = samples; s < samples + sample_count(w); s++) {
        for (piece p = *s; p.first < s->first + s->count; p.first += p.count) {
            p.count = min_i64(s->first + s->count - p.first, length - used);
            used = (used + p.count) % length;
            w->rest = p;
            if (!buffer_append(&w->groups.pieces, &p, sizeof p) ||
                (used == 0 && !groups_add(&w->groups, NULL, 0)))
                return false;
        }
    }
    if (used == 0 || is_last)
        w->rest.count = 0;
    return used == 0 || !is_last || groups_add(&w->groups, NULL, 0);
}

static bool group(group_window *w, lane_reader *lane)
{
    const grouping *g = grouping_of(lane);
    piece *samples = (piece *)w->samples.data;
    bool ok = g->kind == GROUP_SPLIT ? lay_end_to_end(w, g->capacity, lane->ended)
                                     : groups_by_size(g, samples, sample_count(w), &w->groups);
    if (w->rest.count > 0)
        w->next.offset = w->rest.first;
    else
        ask_place(lane, &w->next);
    w->next.unit = w->start.unit + groups_count(&w->groups);
    return ok;
}

/* ---- Moving ---- */

static stoker_status make_next(group_window *w, lane_reader *lane, stoker_error *err)
{
    size_t kept = w->rest.count > 0 ? w->store.size - w->rest.position : 0;
    if (kept > 0)
        memmove(w->store.data, w->store.data + w->rest.position, kept);
    w->store.size = kept;
    w->samples.size = w->groups.pieces.size = w->groups.ends.size = w->rest.position = 0;
    w->start = w->next;
    if (kept > 0 && !buffer_append(&w->samples, &w->rest, sizeof w->rest))
        return FAIL_MEMORY(err);
    TRY(gather(w, lane, err));
    return group(w, lane) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status move_to(group_window *w, lane_reader *lane, const lane_entry *wanted,
                             stoker_error *err)
{
    bool is_same = w->is_whole && memcmp(&wanted->name, &lane->name, sizeof lane->name) == 0;
    if (!is_same || wanted->next < w->start.unit || wanted->known.unit > w->next.unit) {
        w->start = w->next = wanted->known;
        w->rest.count = 0;
        TRY(lane_move_to(lane, wanted->name, &w->start.before, w->start.sample, err));
    }
    while (wanted->next >= w->next.unit)
        TRY(make_next(w, lane, err));
    return STOKER_OK;
}

stoker_status group_window_move_to(group_window *w, lane_reader *lane, const lane_entry *wanted,
                                   stoker_error *err)
{
    stoker_status status = move_to(w, lane, wanted, err);
    w->is_whole = status == STOKER_OK || status == STOKER_END;
    return status < 0 && !lane->fault ? lane_fail(lane, LANE_HELD_UP, err) : status;
}

/* ---- Writing ---- */

/* Groups come sorted by length, so they are scattered even without `shuffle`. */
static span pieces_of(const group_window *w, rows *r, const lane_entry *at)
{
    const settings *s = &r->setup->settings;
    int64_t group = at->next - w->start.unit;
    uint64_t seed = derive_seed(derive_seed(s->seed, SEED_GROUPS), at->name.number);
    seed = derive_seed(derive_seed(seed, s->shuffle ? at->name.first_pass : 0), w->start.unit);
    if (r->setup->grouping.kind != GROUP_SPLIT) {
        permutation scattered = permutation_make(groups_count(&w->groups), seed);
        group = permutation_at(&scattered, group);
    }
    int64_t count = groups_start(&w->groups, group + 1) - groups_start(&w->groups, group);
    return (span){(const uint8_t *)groups_pieces(&w->groups, group), count * sizeof(piece)};
}

/* The groups are scattered, so each counts for an equal share of the window's samples. */
static void note_reach(const group_window *w, lane_entry *at)
{
    int64_t samples = w->next.sample - w->start.sample, groups = w->next.unit - w->start.unit;
    at->reached = w->start.sample + samples * (at->next + 1 - w->start.unit) / groups;
}

stoker_status group_window_write_row(const group_window *w, rows *r, int64_t row,
                                     lane_progress *given, stoker_error *err)
{
    span pieces = pieces_of(w, r, &given->after);
    note_reach(w, &given->after);
    packed_row out;
    packed_row_begin(&out, r, row);
    int64_t number = row * out.how->capacity;
    for (piece p; span_read(&pieces, &p, sizeof p); number++) {
        const uint8_t *held = w->store.data + p.position;
        given->samples += p.first == 0;
        if (p.size < 0) {
            TRY(held_sample_report(held, r, number, p.index, err));
            continue;
        }
        packed_document document = held_document(held, r);
        document.source = (int)given->after.name.source;
        r->in.sample.origin[0] = '\0';
        if (packed_row_add(&out, &p, &document, err) != STOKER_OK)
            TRY(rows_report_bad(r, number, p.index, err));
    }
    given->tokens += out.used;
    return packed_row_end(&out, err);
}

static stoker_status write_image(const uint8_t *held, const piece *p, lane_reader *lane,
                                 int64_t row, stoker_error *err)
{
    rows *r = lane->rows;
    int64_t number;
    rows_indices(r)[row] = p->index;
    rows_valid(r)[row] = false;
    if (p->size < 0)
        return held_sample_report(held, r, row, p->index, err);
    TRY(held_sample_put_as_read(held, r, row, &number, err));
    stoker_status status = lane_commit_earlier(lane, row, number, p->index, err);
    rows_valid(r)[row] = status == STOKER_OK;
    if (r->in.sample.is_filtered)
        rows_indices(r)[row] = FILTERED_ROW;
    return status < 0 ? rows_report_bad(r, row, p->index, err) : status;
}

static stoker_status write_images(const group_window *w, lane_reader *lane, span pieces,
                                  int64_t epoch, lane_progress *given, stoker_error *err)
{
    TRY(rows_settle(lane->rows, ((const piece *)pieces.data)->count, epoch, err));
    for (piece p; span_read(&pieces, &p, sizeof p); given->samples++)
        TRY(write_image(w->store.data + p.position, &p, lane, given->samples, err));
    return STOKER_OK;
}

stoker_status group_window_write_bucket(const group_window *w, lane_reader *lane, int64_t epoch,
                                        lane_progress *given, stoker_error *err)
{
    rows *r = lane->rows;
    span pieces = pieces_of(w, r, &given->after);
    note_reach(w, &given->after);
    rows_discard_staged(r);
    if (grouping_of(lane)->aspects)
        return write_images(w, lane, pieces, epoch, given, err);
    int64_t number = 0;
    for (piece p; span_read(&pieces, &p, sizeof p); number++) {
        const uint8_t *held = w->store.data + p.position;
        if (p.size < 0) {
            TRY(held_sample_report(held, r, number, p.index, err));
            continue;
        }
        TRY(held_sample_put(held, r, given->samples, err));
        rows_indices(r)[given->samples] = p.index;
        rows_valid(r)[given->samples++] = true;
        given->tokens += rows_count_tokens(r);
    }
    return STOKER_OK;
}
