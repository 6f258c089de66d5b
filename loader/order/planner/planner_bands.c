/* Planning a window in the lane order. Each group is made within one band of neighbouring lanes,
 * and the bands take turns, so that a rank finds its share of each step in its own. The outcome is
 * part of the order format. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "loader/order/permutation.h"
#include "loader/order/planner/planner.h"

typedef struct band {
    int64_t samples_end, groups_end; /* both count on from band to band */
} band;

static int count_bands(const planner *p)
{
    return p->sampler->lanes.bands;
}

static band *bands_of(const planner *p)
{
    return (band *)p->bands.data;
}

static band band_before(const planner *p, int b)
{
    return b > 0 ? bands_of(p)[b - 1] : (band){0};
}

/* Into `sorted`, with the order kept within each band. */
static bool sort_by_band(planner *p, int64_t count)
{
    if (!buffer_reserve(&p->bands, count_bands(p) * sizeof(band)) ||
        !buffer_reserve(&p->sorted, count * sizeof(piece)))
        return false;
    band *bands = memset(p->bands.data, 0, count_bands(p) * sizeof *bands);
    const int *band_of = (const int *)p->sample_bands.data;
    for (int64_t i = 0; i < count; i++)
        if (band_of[i] + 1 < count_bands(p))
            bands[band_of[i] + 1].samples_end++;
    for (int b = 1; b < count_bands(p); b++)
        bands[b].samples_end += bands[b - 1].samples_end;
    for (int64_t i = 0; i < count; i++)
        ((piece *)p->sorted.data)[bands[band_of[i]].samples_end++] = ((piece *)p->samples.data)[i];
    return true;
}

static bool group_each_band(planner *p)
{
    for (int b = 0; b < count_bands(p); b++) {
        int64_t first = band_before(p, b).samples_end, count = bands_of(p)[b].samples_end - first;
        if (count > 0 &&
            !groups_by_size(p->grouping, (piece *)p->sorted.data + first, count, &p->window))
            return false;
        bands_of(p)[b].groups_end = groups_count(&p->window);
    }
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Each group goes to the band of its first sample. */
static bool share_out(planner *p, positions window, const group_list *all)
{
    int64_t count = groups_count(all);
    if (!buffer_reserve(&p->indices, count * sizeof(int64_t)))
        return false;
    int64_t *keys = (int64_t *)p->indices.data, next = 0;
    const int *band_of = (const int *)p->sample_bands.data;
    for (int64_t group = 0; group < count; group++)
        keys[group] = band_of[groups_pieces(all, group)->position - window.first] * count + group;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (int b = 0; b < count_bands(p); b++) {
        for (; next < count && keys[next] / count == b; next++) {
            int64_t group = keys[next] % count;
            if (!groups_add(&p->window, groups_pieces(all, group),
                            groups_start(all, group + 1) - groups_start(all, group)))
                return false;
        }
        bands_of(p)[b].groups_end = next;
    }
    return true;
}

/* Else each band would leave a short batch of every shape. A bucket's images stay sorted by band,
 * so only the batches at the seams draw on more than one. */
static bool group_across_bands(planner *p, positions window)
{
    group_list all = {0};
    bool ok = groups_by_aspect(p->grouping, (piece *)p->sorted.data, window.count, &all) &&
              share_out(p, window, &all);
    groups_free(&all);
    return ok;
}

/* ---- Rows that documents fill end to end ---- */

/* Moves `*next` past `wanted` cells, or to `end`, and appends the pieces unless `out` is NULL.
 * Gives the number of cells, or -1 when memory runs out. */
static int64_t take_cells(const planner *p, piece **next, const piece *end, int64_t wanted,
                          buffer *out)
{
    int64_t taken = 0;
    for (; *next < end; ++*next) {
        piece *s = *next;
        int64_t rest = piece_end(p->grouping, s) - s->first;
        s->count = clamp_i64(rest, 0, wanted - taken);
        if (s->count > 0 && out && !buffer_append(out, s, sizeof *s))
            return -1;
        taken += s->count;
        s->first += s->count;
        if (s->count < rest)
            break;
    }
    return taken;
}

/* The bands lie end to end. Their first `lead` cells complete the row that the last window left
 * open; after a restart that row is gone. What is left after the whole rows stays behind them. */
static bool cut_rows(planner *p, int64_t count, int64_t lead, int64_t *left)
{
    piece *samples = (piece *)p->sorted.data, *next = samples, *end = samples + count;
    int64_t capacity = p->grouping->capacity;
    int64_t cells = take_cells(p, &next, end, lead, p->open_cells ? &p->queue.pieces : NULL);
    if (cells < 0 || (p->open_cells && (p->open_cells += cells) == capacity && !planner_end_row(p)))
        return false;
    *left = 0;
    for (int b = 0; b < count_bands(p); b++) {
        while (next < samples + bands_of(p)[b].samples_end) {
            *left = take_cells(p, &next, end, capacity, &p->window.pieces);
            if (*left < 0 || (*left == capacity && !groups_add(&p->window, NULL, 0)))
                return false;
            *left %= capacity;
        }
        bands_of(p)[b].groups_end = groups_count(&p->window);
    }
    return true;
}

/* ---- Taking turns ---- */

/* Groups leave a band sorted by length, so they are scattered; rows keep their order. */
static int64_t group_at(const planner *p, positions window, int b, int64_t round)
{
    int64_t first = band_before(p, b).groups_end;
    if (p->grouping->kind == GROUP_SPLIT)
        return first + round;
    permutation scattered =
        permutation_make(bands_of(p)[b].groups_end - first, derive_seed(planner_key(p, window), b));
    return first + permutation_at(&scattered, round);
}

/* The cursor of the n-th group has the offset `lead + n * stride`. */
static bool queue_in_turns(planner *p, positions window, int64_t lead, int64_t stride)
{
    if (!buffer_reserve(&p->indices, count_bands(p) * sizeof(int)))
        return false;
    int *turns = (int *)p->indices.data;
    lane_turns(count_bands(p), turns);
    cursor at = {window.first, lead};
    for (int64_t round = 0, active = count_bands(p); active > 0; round++) {
        int64_t count = active;
        active = 0;
        for (int64_t i = 0; i < count; i++) {
            int b = turns[i];
            if (round == bands_of(p)[b].groups_end - band_before(p, b).groups_end)
                continue;
            turns[active++] = b;
            if (at.offset >= p->next.offset &&
                !planner_queue_group(p, group_at(p, window, b, round), at, b))
                return false;
            at.offset += stride;
        }
    }
    return true;
}

static bool add_rows(planner *p, positions window)
{
    int64_t capacity = p->grouping->capacity, left;
    int64_t lead = p->open_cells ? capacity - p->open_cells : p->next.offset % capacity;
    if (!cut_rows(p, window.count, lead, &left) || !queue_in_turns(p, window, lead, capacity))
        return false;
    if (left == 0)
        return true;
    int64_t rows = groups_count(&p->window);
    size_t start = groups_start(&p->window, rows) * sizeof(piece);
    p->open_cells = left;
    p->open_at = (cursor){window.first, lead + rows * capacity};
    return buffer_append(&p->queue.pieces, p->window.pieces.data + start,
                         p->window.pieces.size - start);
}

bool planner_add_bands(planner *p, positions window)
{
    if (!sort_by_band(p, window.count))
        return false;
    if (p->grouping->kind == GROUP_SPLIT)
        return add_rows(p, window);
    return (p->grouping->aspects ? group_across_bands(p, window) : group_each_band(p)) &&
           queue_in_turns(p, window, 0, 1);
}
