#include "loader/order/planner.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/order/permutation.h"

/* Weighted draws may miss the samples that count for a while, so one barren pass proves nothing. */
enum { LEAST_BARREN_POSITIONS = 1 << 16 };

enum { SIZES_AHEAD = 12 };

void planner_start(planner *p, int64_t pass, cursor at)
{
    p->pass = pass;
    p->next = at;
    p->queue.pieces.size = p->queue.ends.size = p->cursors.size = 0;
    p->head = p->open_cells = 0;
}

void planner_free(planner *p)
{
    groups_free(&p->queue);
    groups_free(&p->window);
    buffer_free(&p->cursors);
    buffer_free(&p->indices);
    buffer_free(&p->samples);
}

cursor planner_cursor(const planner *p)
{
    return p->head < groups_count(&p->queue) ? ((const cursor *)p->cursors.data)[p->head] : p->next;
}

static bool is_over(const planner *p)
{
    return !p->endless && p->next.position >= p->sampler->order.length;
}

/* A pass is cut into windows of even size, so that the last is not left with too little to group.
 */
static positions window_at(const planner *p, int64_t position)
{
    int64_t length = p->sampler->order.length, in_pass = position % length;
    int64_t windows = divide_up(length, p->grouping->window);
    int64_t number = mul_div_up(in_pass + 1, windows, length) - 1;
    int64_t start = mul_div(number, length, windows);
    int64_t end = mul_div(number + 1, length, windows);
    if (p->grouping->kind == GROUP_SPLIT)
        start = in_pass;
    return (positions){p->pass, position - in_pass + start, 1, end - start};
}

static stoker_status draw(planner *p, positions window, stoker_error *err)
{
    if (!buffer_reserve(&p->indices, window.count * sizeof(int64_t)) ||
        !buffer_reserve(&p->samples, window.count * sizeof(piece)))
        return FAIL_MEMORY(err);
    int64_t *indices = (int64_t *)p->indices.data;
    piece *samples = (piece *)p->samples.data;
    sampler_draw(p->sampler, window, indices);
    for (int64_t i = 0; i < window.count; i++) {
        if (i + SIZES_AHEAD < window.count)
            sample_sizes_expect(p->sizes, indices[i + SIZES_AHEAD]);
        samples[i] = (piece){indices[i], window.first + i, sample_sizes_at(p->sizes, indices[i])};
    }
    return sample_sizes_check(p->sizes, err);
}

static bool end_row(planner *p)
{
    const piece *first = groups_pieces(&p->queue, groups_count(&p->queue));
    cursor at = {first->position, first->first};
    p->open_cells = 0;
    return buffer_append(&p->cursors, &at, sizeof at) && groups_add(&p->queue, NULL, 0);
}

static bool add_end_to_end(planner *p, positions window)
{
    piece *samples = (piece *)p->samples.data;
    samples->first = p->next.offset;
    for (piece *s = samples; s < samples + window.count; s++) {
        for (int64_t length = grouping_cost(p->grouping, s->size); s->first < length;
             s->first += s->count) {
            s->count = min_i64(length - s->first, p->grouping->capacity - p->open_cells);
            p->open_cells += s->count;
            if (!buffer_append(&p->queue.pieces, s, sizeof *s) ||
                (p->open_cells == p->grouping->capacity && !end_row(p)))
                return false;
        }
    }
    return true;
}

/* Groups leave their window sorted by length, so they are scattered even without `shuffle`. */
static bool add_grouped(planner *p, positions window)
{
    group_list *groups = &p->window;
    groups->pieces.size = groups->ends.size = 0;
    if (!(p->grouping->kind == GROUP_BUCKETS ? groups_by_bucket : groups_by_best_fit)(
            p->grouping, (piece *)p->samples.data, window.count, groups))
        return false;
    const order *o = &p->sampler->order;
    permutation scattered =
        permutation_make(max_i64(groups_count(groups), 1),
                         order_bits(o, SEED_GROUPS, o->shuffle ? p->pass : 0, window.first));
    if (!buffer_reserve(&p->indices, groups_count(groups) * sizeof(int64_t)))
        return false;
    permutation_fill(&scattered, 0, groups_count(groups), (int64_t *)p->indices.data);
    for (cursor at = {window.first, p->next.offset}; at.offset < groups_count(groups);
         at.offset++) {
        int64_t group = ((int64_t *)p->indices.data)[at.offset];
        if (!buffer_append(&p->cursors, &at, sizeof at) ||
            !groups_add(&p->queue, groups_pieces(groups, group),
                        groups_start(groups, group + 1) - groups_start(groups, group)))
            return false;
    }
    return true;
}

static stoker_status plan_window(planner *p, stoker_error *err)
{
    positions window = window_at(p, p->next.position);
    TRY(draw(p, window, err));
    bool ok = (p->grouping->kind == GROUP_SPLIT ? add_end_to_end : add_grouped)(p, window);
    p->next = (cursor){window.first + window.count};
    return ok && (!is_over(p) || p->open_cells == 0 || end_row(p)) ? STOKER_OK : FAIL_MEMORY(err);
}

static void drop_front(buffer *b, size_t bytes)
{
    b->size -= bytes;
    memmove(b->data, b->data + bytes, b->size);
}

static void forget_taken(planner *p)
{
    if (p->head == 0)
        return;
    int64_t pieces = groups_start(&p->queue, p->head);
    drop_front(&p->queue.pieces, pieces * sizeof(piece));
    drop_front(&p->queue.ends, p->head * sizeof(int64_t));
    drop_front(&p->cursors, p->head * sizeof(cursor));
    p->head = 0;
    for (int64_t group = 0; group < groups_count(&p->queue); group++)
        ((int64_t *)p->queue.ends.data)[group] -= pieces;
}

stoker_status planner_look(planner *p, int64_t wanted, int64_t *waiting, stoker_error *err)
{
    int64_t patience = max_i64(2 * p->sampler->order.length, LEAST_BARREN_POSITIONS);
    int64_t barren_from = p->next.position;
    while (groups_count(&p->queue) - p->head < wanted && !is_over(p)) {
        forget_taken(p);
        size_t before = p->queue.pieces.size;
        TRY(plan_window(p, err));
        if (p->queue.pieces.size > before)
            barren_from = p->next.position;
        if (p->next.position - barren_from > patience)
            return grouping_fail_empty(p->grouping, err);
    }
    *waiting = min_i64(wanted, groups_count(&p->queue) - p->head);
    return STOKER_OK;
}

stoker_status planner_skip(planner *p, int64_t wanted, int64_t *skipped, stoker_error *err)
{
    int64_t waiting = 1;
    for (*skipped = 0; *skipped < wanted && waiting > 0; *skipped += waiting) {
        TRY(planner_look(p, min_i64(wanted - *skipped, p->grouping->window), &waiting, err));
        p->head += waiting;
    }
    return STOKER_OK;
}
