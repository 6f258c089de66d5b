#include "loader/order/planner/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

bool groups_add(group_list *l, const piece *pieces, int64_t count)
{
    int64_t end = (int64_t)(l->pieces.size / sizeof *pieces) + count;
    return buffer_append(&l->pieces, pieces, count * sizeof *pieces) &&
           buffer_append(&l->ends, &end, sizeof end);
}

void groups_free(group_list *l)
{
    buffer_free(&l->pieces);
    buffer_free(&l->ends);
}

/* By `count`, which is at most `most`; equals keep their order. A radix sort, since the trainer's
 * thread does this for the samples of all ranks. */
static bool sort_longest_first(piece *pieces, int64_t count, int64_t most)
{
    enum { BITS = 11, DIGITS = 1 << BITS };
    piece *spare = malloc(count * sizeof *spare + 1), *from = pieces, *to = spare;
    if (!spare)
        return false;
    for (int shift = 0; shift < 63 && (most - 1) >> shift > 0; shift += BITS) {
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[((most - from[i].count) >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            to[starts[((most - from[i].count) >> shift) % DIGITS]++] = from[i];
        piece *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != pieces)
        memcpy(pieces, from, count * sizeof *pieces);
    free(spare);
    return true;
}

/* ---- Buckets ---- */

static int64_t rows_that_fit(const grouping *g, const piece *longest_first, int64_t count)
{
    count = min_i64(count, g->max_rows);
    if (!g->sums)
        return min_i64(count, g->capacity / grouping_cost(g, longest_first->size));
    int64_t rows = 0;
    for (int64_t room = g->capacity; rows < count && longest_first[rows].count <= room; rows++)
        room -= longest_first[rows].count;
    return rows;
}

bool groups_by_bucket(const grouping *g, piece *samples, int64_t count, group_list *out)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        samples[i].count = grouping_cost(g, samples[i].size);
        if (samples[i].count <= g->capacity)
            samples[kept++] = samples[i];
    }
    bool ok = sort_longest_first(samples, kept, g->capacity);
    for (int64_t done = 0, rows; ok && done < kept; done += rows) {
        rows = rows_that_fit(g, samples + done, kept - done);
        ok = groups_add(out, samples + done, rows);
    }
    return ok;
}

/* ---- Buckets by aspect ratio ---- */

/* The rows are sorted by their own shapes, and all get that of the middle one. */
static bool add_in_one_shape(group_list *out, piece *rows, int64_t count)
{
    int64_t shape = rows[count / 2].count - 1;
    for (int64_t i = 0; i < count; i++)
        rows[i].count = shape;
    return groups_add(out, rows, count);
}

/* Adds each bucket's full batches. `*left` gets the number of the other samples that are to be
 * merged, which move to the front. */
static bool add_by_shape(const grouping *g, piece *sorted, int64_t count, group_list *out,
                         int64_t *left)
{
    *left = 0;
    for (int64_t done = 0, rows; done < count; done += rows) {
        piece *first = sorted + done;
        for (rows = 1;
             rows < g->max_rows && done + rows < count && first[rows].count == first->count;)
            rows++;
        if (rows < g->max_rows && g->leftovers == LEFTOVERS_MERGE) {
            memmove(sorted + *left, first, rows * sizeof *first);
            *left += rows;
        } else if ((rows == g->max_rows || !g->drops_short) &&
                   !add_in_one_shape(out, first, rows)) {
            return false;
        }
    }
    return true;
}

bool groups_by_aspect(const grouping *g, piece *samples, int64_t count, group_list *out)
{
    int64_t kept = 0, left = 0;
    for (int64_t i = 0; i < count; i++) {
        samples[i].count = aspects_nearest(g->aspects, samples[i].size) + 1;
        if (samples[i].size != SIZE_FILTERED)
            samples[kept++] = samples[i];
    }
    /* Now, since what is left after merging would always be the tallest. */
    if (g->drops_short && g->leftovers == LEFTOVERS_MERGE)
        kept -= kept % g->max_rows;
    bool ok = sort_longest_first(samples, kept, g->aspects->count) &&
              add_by_shape(g, samples, kept, out, &left);
    for (int64_t done = 0; ok && done < left; done += g->max_rows)
        ok = add_in_one_shape(out, samples + done, min_i64(g->max_rows, left - done));
    return ok;
}

/* ---- Best fit ---- */

/* The rows that are not full, by the room that they have left: a stack for each amount. */
typedef struct open_rows {
    int32_t *tops;   /* for each room, a row's number plus 1; or 0 */
    int32_t *below;  /* likewise, for each row */
    uint64_t *rooms; /* a bit for each stack that holds rows */
    uint64_t *words; /* a bit for each word of `rooms` that is not 0 */
    int64_t word_count;
} open_rows;

static void put_back(open_rows *o, int32_t row, int64_t room)
{
    o->below[row] = o->tops[room];
    o->tops[room] = row + 1;
    o->rooms[room / 64] |= UINT64_C(1) << room % 64;
    o->words[room / 4096] |= UINT64_C(1) << room / 64 % 64;
}

static int32_t take_out(open_rows *o, int64_t room)
{
    int32_t row = o->tops[room] - 1;
    if (!(o->tops[room] = o->below[row]) && !(o->rooms[room / 64] &= ~(UINT64_C(1) << room % 64)))
        o->words[room / 4096] &= ~(UINT64_C(1) << room / 64 % 64);
    return row;
}

/* The least room of `needed` or more that a row has; -1 if there is none. */
static int64_t tightest_room(const open_rows *o, int64_t needed)
{
    uint64_t near = o->rooms[needed / 64] >> needed % 64;
    if (near)
        return needed + __builtin_ctzll(near);
    for (int64_t word = needed / 64 + 1; word < o->word_count; word = (word / 64 + 1) * 64) {
        uint64_t further = o->words[word / 64] >> word % 64;
        if (further) {
            word += __builtin_ctzll(further);
            return word * 64 + __builtin_ctzll(o->rooms[word]);
        }
    }
    return -1;
}

/* Gives each piece its row, and returns the number of rows; -1 when memory runs out. */
static int32_t choose_rows(const piece *pieces, int64_t count, int64_t length, int32_t *row_of)
{
    int64_t word_count = length / 64 + 1;
    open_rows o = {calloc(length + 1, sizeof *o.tops), calloc(count + 1, sizeof *o.below),
                   calloc(word_count, sizeof *o.rooms),
                   calloc(word_count / 64 + 1, sizeof *o.words), word_count};
    int32_t rows = o.tops && o.below && o.rooms && o.words ? 0 : -1;
    for (int64_t i = 0; rows >= 0 && i < count; i++) {
        int64_t room = tightest_room(&o, pieces[i].count);
        row_of[i] = room < 0 ? rows++ : take_out(&o, room);
        put_back(&o, row_of[i], (room < 0 ? length : room) - pieces[i].count);
    }
    free(o.tops);
    free(o.below);
    free(o.rooms);
    free(o.words);
    return rows;
}

static bool add_rows(const piece *pieces, int64_t count, const int32_t *row_of, int32_t rows,
                     group_list *out)
{
    int64_t start = groups_start(out, groups_count(out));
    int64_t *ends = buffer_extend(&out->ends, rows * sizeof *ends);
    if (!ends || !buffer_extend(&out->pieces, count * sizeof *pieces))
        return false;
    memset(ends, 0, rows * sizeof *ends);
    for (int64_t i = 0; i < count; i++)
        ends[row_of[i]]++;
    for (int32_t row = 0; row < rows; row++) {
        int64_t size = ends[row];
        ends[row] = start; /* moves to the end as the row is filled */
        start += size;
    }
    for (int64_t i = 0; i < count; i++)
        ((piece *)out->pieces.data)[ends[row_of[i]]++] = pieces[i];
    return true;
}

/* Best fit decreasing. A document gives as many whole rows as it can, and only its rest is fitted.
 */
bool groups_by_best_fit(const grouping *g, piece *samples, int64_t count, group_list *out)
{
    int64_t rests = 0;
    for (int64_t i = 0; i < count; i++) {
        piece p = samples[i];
        int64_t length = piece_end(g, &p);
        for (p.count = g->capacity; length - p.first >= g->capacity; p.first += g->capacity)
            if (!groups_add(out, &p, 1))
                return false;
        if ((p.count = length - p.first) > 0)
            samples[rests++] = p;
    }
    int32_t *row_of = malloc(rests * sizeof *row_of + 1), rows = -1;
    if (row_of && sort_longest_first(samples, rests, g->capacity))
        rows = choose_rows(samples, rests, g->capacity, row_of);
    bool ok = rows == 0 || (rows > 0 && add_rows(samples, rests, row_of, rows, out));
    free(row_of);
    return ok;
}
