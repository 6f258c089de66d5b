#include "loader/order/lanes/lane_order.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"
#include "loader/order/permutation.h"

/* Branches of a pass's key. The lanes' follow. */
enum { KEY_BLOCKS, KEY_TURN, KEY_LANES };

static int64_t sample_of_order(const void *o, int64_t member)
{
    return order_sample(o, member);
}

member_map member_map_of(const order *o)
{
    return (member_map){sample_of_order, o};
}

/* ---- Opening ---- */

static int64_t members_before(member_map map, int64_t low, int64_t high, int64_t sample)
{
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (map.sample_of(map.user, middle) < sample)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_blocks(lane_order *l, member_map map, const dataset_blocks *blocks)
{
    int64_t last = 0;
    for (int64_t b = 1; b < blocks->count; b++) {
        int64_t start = members_before(map, last, l->length, blocks->starts[b]);
        if (start > last && start < l->length)
            l->block_starts[++l->block_count] = last = start;
    }
    l->block_starts[++l->block_count] = l->length;
}

void lane_turns(int lanes, int *turns)
{
    int size = 1;
    while (size < lanes)
        size *= 2;
    for (int lane = 0, turn = 0; lane < lanes;) {
        if (turn < lanes)
            turns[turn] = lane++;
        int bit = size / 2; /* counts on, from the highest bit down */
        for (; turn & bit; bit /= 2)
            turn ^= bit;
        turn |= bit;
    }
}

/* The lanes whose turns come first get the members that are left over. */
static void cut_lanes(lane_order *l)
{
    lane_turns(l->lanes, l->turns);
    for (int turn = 0; turn < l->lanes; turn++)
        l->lane_starts[l->turns[turn] + 1] = l->length / l->lanes + (turn < l->length % l->lanes);
    for (int lane = 0; lane < l->lanes; lane++)
        l->lane_starts[lane + 1] += l->lane_starts[lane];
}

stoker_status lane_order_open(lane_order *l, const order *o, member_map map,
                              const dataset_blocks *blocks, int lanes, int64_t window,
                              stoker_error *err)
{
    size_t room = (size_t)clamp_i64(blocks->count, 1, o->length) + 1;
    *l = (lane_order){derive_seed(o->seed, SEED_ORDER),
                      o->shuffle,
                      o->length,
                      window,
                      lanes,
                      .turns = calloc(lanes, sizeof(int)),
                      .lane_starts = calloc(lanes + 1, sizeof(int64_t)),
                      .block_starts = calloc(room, sizeof(int64_t))};
    bool ok = l->turns && l->lane_starts && l->block_starts;
    for (lane_line *line = l->lines; line < l->lines + COUNT_OF(l->lines); line++) {
        *line = (lane_line){-1, 0, calloc(room, sizeof(int64_t)), calloc(room, sizeof(int64_t))};
        ok = ok && line->blocks && line->starts;
    }
    if (!ok)
        return FAIL_MEMORY(err);
    find_blocks(l, map, blocks);
    cut_lanes(l);
    return STOKER_OK;
}

void lane_order_free(lane_order *l)
{
    free(l->turns);
    free(l->lane_starts);
    free(l->block_starts);
    for (size_t i = 0; i < COUNT_OF(l->lines); i++) {
        free(l->lines[i].blocks);
        free(l->lines[i].starts);
    }
    *l = (lane_order){0};
}

/* ---- Drawing ---- */

static uint64_t key_of(const lane_order *l, int64_t pass, int branch)
{
    return derive_seed(derive_seed(l->seed, pass), branch);
}

static const lane_line *line_of(lane_order *l, int64_t pass)
{
    lane_line *line = &l->lines[pass % 2];
    if (line->pass == pass)
        return line;
    permutation blocks = permutation_make(l->block_count, key_of(l, pass, KEY_BLOCKS));
    permutation_fill(&blocks, 0, l->block_count, line->blocks);
    for (int64_t i = 0; i < l->block_count; i++) {
        const int64_t *start = &l->block_starts[line->blocks[i]];
        line->starts[i + 1] = line->starts[i] + start[1] - start[0];
    }
    line->turn = (int64_t)scale_bits(key_of(l, pass, KEY_TURN), l->length);
    line->pass = pass;
    return line;
}

int64_t lane_run(lane_order *l, lane_spot at, int64_t *count)
{
    int64_t point = l->lane_starts[at.lane] + at.number;
    if (!l->shuffle) {
        *count = l->block_starts[shard_search(l->block_starts, l->block_count, point) + 1] - point;
        return point;
    }
    const lane_line *line = line_of(l, at.pass);
    point += line->turn - (point + line->turn < l->length ? 0 : l->length);
    size_t i = shard_search(line->starts, l->block_count, point);
    *count = line->starts[i + 1] - point;
    return l->block_starts[line->blocks[i]] + point - line->starts[i];
}

/* Each lane's first window is cut short at random, or all lanes would need new data at once. */
static lane_window window_for(const lane_order *l, lane_spot at, uint64_t lane_key)
{
    int64_t length = lane_length(l, at.lane);
    int64_t cut = length > l->window ? (int64_t)scale_bits(lane_key, l->window) : 0;
    int64_t first = at.number - (at.number + cut) % l->window;
    return (lane_window){max_i64(first, 0), min_i64(first + l->window, length)};
}

lane_window lane_window_at(const lane_order *l, lane_spot at)
{
    return window_for(l, at, key_of(l, at.pass, KEY_LANES + at.lane));
}

int64_t lane_member(lane_order *l, lane_spot at)
{
    int64_t unused;
    if (l->shuffle) {
        uint64_t key = key_of(l, at.pass, KEY_LANES + at.lane);
        lane_window w = window_for(l, at, key);
        permutation within = permutation_make(w.end - w.first, derive_seed(key, w.first));
        at.number = w.first + permutation_at(&within, at.number - w.first);
    }
    return lane_run(l, at, &unused);
}
