#include "loader/order/planner/planner.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "loader/order/permutation.h"
#include "loader/order/sampler/sampler_lanes.h"

/* Weighted draws may miss the samples that count for a while, so one barren pass proves nothing. */
enum { LEAST_BARREN_POSITIONS = 1 << 16 };

enum { SIZES_AHEAD = 12 };

/* In the lane order, each 8 bands get one window's worth, as far as the trainer can plan at once.
 */
enum { BANDS_PER_WINDOW = 8, SPLIT_WINDOW = 8192, LARGEST_WINDOW = 1 << 21 };

void planner_start(planner *p, int64_t pass, cursor at)
{
    p->pass = pass;
    p->next = at;
    p->queue.pieces.size = p->queue.ends.size = p->cursors.size = p->group_bands.size = 0;
    p->head = p->open_cells = 0;
}

void planner_free(planner *p)
{
    groups_free(&p->queue);
    groups_free(&p->window);
    buffer *buffers[] = {&p->cursors,      &p->group_bands, &p->indices, &p->samples,
                         &p->sample_bands, &p->sorted,      &p->bands,   &p->owed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

cursor planner_cursor(const planner *p)
{
    return p->head < groups_count(&p->queue) ? ((const cursor *)p->cursors.data)[p->head] : p->next;
}

static bool is_over(const planner *p)
{
    return !p->endless && p->next.position >= p->sampler->order.length;
}

static bool has_lanes(const planner *p)
{
    return p->sampler->lanes.count > 0;
}

int64_t planner_window(const planner *p)
{
    if (!has_lanes(p))
        return p->grouping->window;
    int64_t size = p->grouping->kind == GROUP_SPLIT ? SPLIT_WINDOW : p->grouping->window;
    return max_i64(size,
                   min_i64(p->sampler->lanes.bands / BANDS_PER_WINDOW * size, LARGEST_WINDOW));
}

/* A pass is cut into windows of even size, so that the last is not left with too little to group.
 * One also begins where a mix was changed. */
static positions window_at(const planner *p, int64_t position)
{
    const mixer *mix = &p->sampler->mixer;
    int64_t length = p->sampler->order.length, in_pass = position % length;
    int64_t windows = divide_up(length, planner_window(p));
    int64_t number = mul_div_up(in_pass + 1, windows, length) - 1;
    int64_t start = position - in_pass + mul_div(number, length, windows);
    int64_t end = position - in_pass + mul_div(number + 1, length, windows);
    if (p->grouping->kind == GROUP_SPLIT && !has_lanes(p))
        start = position;
    if (mixer_is_changed_at(mix, p->pass, position) && p->pass == mix->change.pass)
        start = max_i64(start, mix->change.position);
    return (positions){p->pass, start, 1, end - start};
}

static bool draw_by_spots(planner *p, positions window, piece *samples)
{
    sampler *s = p->sampler;
    if (!buffer_reserve(&p->sample_bands, window.count * sizeof(int)))
        return false;
    for (int64_t i = 0; i < window.count; i++) {
        spot at = sampler_locate(s, window.pass, window.first + i);
        samples[i] =
            (piece){sampler_sample_at(s, at), window.first + i, .first = at.first, .end = at.end};
        if (!has_lanes(p))
            continue;
        ((int *)p->sample_bands.data)[i] = lane_set_band(&s->lanes, at.lane);
        if (p->new_runs && !sampler_announce(s, at, p->new_runs))
            return false;
    }
    return true;
}

static bool draw_at_once(planner *p, positions window, piece *samples)
{
    if (!buffer_reserve(&p->indices, window.count * sizeof(int64_t)))
        return false;
    int64_t *indices = (int64_t *)p->indices.data;
    sampler_draw(p->sampler, window, indices);
    for (int64_t i = 0; i < window.count; i++)
        samples[i] = (piece){indices[i], window.first + i};
    return true;
}

static stoker_status draw(planner *p, positions window, stoker_error *err)
{
    bool by_spots = has_lanes(p) || sampler_is_mixed(p->sampler);
    if (!buffer_reserve(&p->samples, window.count * sizeof(piece)) ||
        !(by_spots ? draw_by_spots : draw_at_once)(p, window, (piece *)p->samples.data))
        return FAIL_MEMORY(err);
    piece *samples = (piece *)p->samples.data;
    for (int64_t i = 0; i < window.count; i++) {
        if (i + SIZES_AHEAD < window.count)
            sample_sizes_expect(p->sizes, samples[i + SIZES_AHEAD].index);
        samples[i].size = sample_sizes_at(p->sizes, samples[i].index);
    }
    return sample_sizes_check(p->sizes, err);
}

static bool queue_pieces(planner *p, const piece *pieces, int64_t count, cursor at, int band)
{
    return buffer_append(&p->cursors, &at, sizeof at) &&
           buffer_append(&p->group_bands, &band, sizeof band) &&
           groups_add(&p->queue, pieces, count);
}

bool planner_end_row(planner *p)
{
    p->open_cells = 0;
    return queue_pieces(p, NULL, 0, p->open_at, 0);
}

bool planner_queue_group(planner *p, int64_t group, cursor at, int band)
{
    const group_list *groups = &p->window;
    return queue_pieces(p, groups_pieces(groups, group),
                        groups_start(groups, group + 1) - groups_start(groups, group), at, band);
}

static bool add_end_to_end(planner *p, positions window)
{
    piece *samples = (piece *)p->samples.data;
    samples->first = max_i64(samples->first, p->next.offset);
    for (piece *s = samples; s < samples + window.count; s++) {
        for (int64_t length = piece_end(p->grouping, s); s->first < length; s->first += s->count) {
            if (p->open_cells == 0)
                p->open_at = (cursor){s->position, s->first};
            s->count = min_i64(length - s->first, p->grouping->capacity - p->open_cells);
            p->open_cells += s->count;
            if (!buffer_append(&p->queue.pieces, s, sizeof *s) ||
                (p->open_cells == p->grouping->capacity && !planner_end_row(p)))
                return false;
        }
    }
    return true;
}

uint64_t planner_key(const planner *p, positions window)
{
    const order *o = &p->sampler->order;
    return order_bits(o, SEED_GROUPS, o->shuffle ? p->pass : 0, window.first);
}

/* Groups leave their window sorted by length, so they are scattered even without `shuffle`. */
static bool add_grouped(planner *p, positions window)
{
    if (!groups_by_size(p->grouping, (piece *)p->samples.data, window.count, &p->window))
        return false;
    int64_t count = groups_count(&p->window);
    permutation scattered = permutation_make(max_i64(count, 1), planner_key(p, window));
    if (!buffer_reserve(&p->indices, count * sizeof(int64_t)))
        return false;
    permutation_fill(&scattered, 0, count, (int64_t *)p->indices.data);
    for (cursor at = {window.first, p->next.offset}; at.offset < count; at.offset++)
        if (!planner_queue_group(p, ((int64_t *)p->indices.data)[at.offset], at, 0))
            return false;
    return true;
}

static stoker_status plan_window(planner *p, stoker_error *err)
{
    positions window = window_at(p, p->next.position);
    TRY(draw(p, window, err));
    p->window.pieces.size = p->window.ends.size = 0;
    bool ok = has_lanes(p)                       ? planner_add_bands(p, window)
              : p->grouping->kind == GROUP_SPLIT ? add_end_to_end(p, window)
                                                 : add_grouped(p, window);
    p->next = (cursor){window.first + window.count};
    return ok && (!is_over(p) || p->open_cells == 0 || planner_end_row(p)) ? STOKER_OK
                                                                           : FAIL_MEMORY(err);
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
    drop_front(&p->group_bands, p->head * sizeof(int));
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
