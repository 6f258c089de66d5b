#include "loader/order/mix/mixture.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

/* Bounds the cost of a jump. */
#define LEAST_SHARE 1e-7

typedef struct turn {
    int64_t when;
    int source;
} turn;

/* ---- Queues ---- */

static bool is_before(turn a, turn b)
{
    return a.when != b.when ? a.when < b.when : a.source < b.source;
}

static void push(turn_queue *q, turn t)
{
    int at = q->count++;
    for (; at > 0 && is_before(t, q->turns[(at - 1) / 2]); at = (at - 1) / 2)
        q->turns[at] = q->turns[(at - 1) / 2];
    q->turns[at] = t;
}

static int pop(turn_queue *q)
{
    int source = q->turns[0].source, at = 0;
    turn last = q->turns[--q->count];
    for (int child; (child = 2 * at + 1) < q->count; at = child) {
        child += child + 1 < q->count && is_before(q->turns[child + 1], q->turns[child]);
        if (!is_before(q->turns[child], last))
            break;
        q->turns[at] = q->turns[child];
    }
    q->turns[at] = last;
    return source;
}

/* ---- The schedule ---- */

/* The turns that a source must have had before a position. */
static int64_t least_turns(const mixture *m, int source, int64_t position)
{
    return mul_div(position, m->weights[source], m->total);
}

/* The first position for the turn that follows `taken` others, and the one past its last. */
static int64_t opens_at(const mixture *m, int source, int64_t taken)
{
    return mul_div(taken, m->total, m->weights[source]);
}

static int64_t due_at(const mixture *m, int source, int64_t taken)
{
    return mul_div_up(taken + 1, m->total, m->weights[source]);
}

static void queue_next_turn(mixture *m, int source)
{
    push(&m->early, (turn){opens_at(m, source, m->taken[source]), source});
}

/* There always is a turn that may be taken, since the shares add up to 1. */
static int take_turn(mixture *m, int64_t position)
{
    while (m->early.count > 0 && m->early.turns[0].when <= position) {
        int source = pop(&m->early);
        push(&m->ready, (turn){due_at(m, source, m->taken[source]), source});
    }
    int source = pop(&m->ready);
    m->taken[source]++;
    queue_next_turn(m, source);
    return source;
}

/* ---- Jumping ----
 *
 * These take the `rare` lightest sources to have no turn on the way, and leave them as they are. */

static int64_t rare_turns(const mixture *m, int rare)
{
    int64_t turns = 0;
    for (int k = 0; k < rare; k++)
        turns += m->taken[m->by_weight[k]];
    return turns;
}

/* Which turns were taken early at `position` is only a guess, but how many is right. */
static void guess_state(mixture *m, int rare, int64_t position)
{
    int64_t taken_early = position - rare_turns(m, rare);
    m->early.count = m->ready.count = 0;
    for (int k = rare; k < m->active; k++) {
        int source = m->by_weight[k];
        taken_early -= m->taken[source] = least_turns(m, source, position);
        queue_next_turn(m, source);
    }
    for (; taken_early > 0; taken_early--)
        take_turn(m, position - 1);
    for (int k = 0; k < rare; k++)
        queue_next_turn(m, m->by_weight[k]);
    m->position = position;
    m->last = -1;
}

/* Where the oldest of the turns that are open at `position` opened. All turns that are open there
 * fall due before those, and so go first in any case: only their number bears on what follows. A
 * guess made there is therefore exact by `position`. */
static int64_t memory_of(const mixture *m, int rare, int64_t position)
{
    int64_t start = position;
    for (int k = rare; k < m->active; k++) {
        int source = m->by_weight[k];
        start = min_i64(start, opens_at(m, source, least_turns(m, source, position)));
    }
    return start;
}

static int64_t longest_period(const mixture *m, int rare)
{
    return due_at(m, m->by_weight[rare], 0);
}

/* How many of the lightest sources to leap over. Each of their turns costs a landing, and a landing
 * costs a period of the next lightest. */
static int count_rare(const mixture *m, int64_t distance)
{
    double least = (double)distance, rare_weight = 0;
    int best = 0;
    for (int rare = 1; rare < m->active; rare++) {
        rare_weight += (double)m->weights[m->by_weight[rare - 1]];
        double landings = 1 + (double)distance * rare_weight / (double)m->total;
        double cost = 2 * landings * (double)(longest_period(m, rare) + m->active);
        if (cost < least) {
            least = cost;
            best = rare;
        }
    }
    return best;
}

/* Adds 1 to `opened[i]` for each turn of a source that opens at `first + i`, and returns how many
 * opened before. It steps through opens_at without dividing. */
static int64_t count_openings(const mixture *m, int source, int64_t first, int64_t count,
                              int32_t *opened)
{
    uint64_t weight = m->weights[source], whole = m->total / weight, part = m->total % weight;
    int64_t before = mul_div_up(first, weight, m->total);
    uint64_t at = opens_at(m, source, before), rest = before * m->total - at * weight;
    for (at -= first; at < (uint64_t)count;) {
        opened[at]++;
        rest += part;
        bool carries = rest >= weight;
        rest -= carries ? weight : 0;
        at += whole + carries;
    }
    return before;
}

/* The first position before `end` at which no frequent source has a turn open; or else `end`. */
static int64_t first_gap(const mixture *m, int rare, int64_t end)
{
    enum { CHUNK = 1024 };
    uint64_t rare_weight = 0;
    for (int k = 0; k < rare; k++)
        rare_weight += m->weights[m->by_weight[k]];
    /* There is none until the rare sources together are a whole turn behind their share. */
    int64_t turns = rare_turns(m, rare);
    if (mul_div(end, rare_weight, m->total) <= turns)
        return end;
    int64_t first = max_i64(m->position, mul_div(turns + 1, m->total, rare_weight) - 1);
    for (; first < end; first += CHUNK) {
        int32_t opened[CHUNK] = {0};
        int64_t count = min_i64(CHUNK, end - first), waiting = turns - first;
        for (int k = rare; k < m->active; k++)
            waiting += count_openings(m, m->by_weight[k], first, count, opened);
        for (int64_t i = 0; i < count; i++)
            if ((waiting += opened[i] - 1) < 0)
                return first + i;
    }
    return end;
}

/* A rare source gets a turn only in a gap, or when it is due as soon as a frequent one. This leaps
 * to before the first such position, and walks on past that turn, but not past `goal`. */
static void leap(mixture *m, int rare, int64_t goal)
{
    int64_t end = goal, turns = rare_turns(m, rare);
    for (int k = 0; k < rare; k++) {
        int source = m->by_weight[k];
        end = min_i64(end, due_at(m, source, m->taken[source]) - longest_period(m, rare) - 1);
    }
    int64_t start = end > m->position ? memory_of(m, rare, first_gap(m, rare, end)) : 0;
    if (start > m->position)
        guess_state(m, rare, start);
    while (m->position < goal && rare_turns(m, rare) == turns)
        for (int i = 0; i < rare && m->position < goal; i++)
            m->last = take_turn(m, m->position++);
}

static void jump(mixture *m, int64_t position, bool behind)
{
    int64_t start = memory_of(m, 0, position);
    if (behind || start > m->position)
        guess_state(m, 0, start);
    for (int rare; (rare = count_rare(m, position - m->position)) > 0;)
        leap(m, rare, position);
}

int mixture_at(mixture *m, int64_t position, int64_t *turns_before)
{
    bool behind = position < m->position - (m->last >= 0);
    if (behind || position > m->position + m->count)
        jump(m, position, behind);
    while (m->position <= position)
        m->last = take_turn(m, m->position++);
    *turns_before = m->taken[m->last] - 1;
    return m->last;
}

int mixture_pick(const mixture *m, uint64_t bits)
{
    int source = 0;
    for (uint64_t point = scale_bits(bits, m->total); point >= m->weights[source]; source++)
        point -= m->weights[source];
    return source;
}

/* ---- Weights ---- */

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Scaling by a power of ten keeps decimal weights exact, as they were written. */
static void make_whole(mixture *m, const mix_part *parts, double largest)
{
    double scale = 1, limit = fmin(1e15, 4e18 / m->count);
    while (largest * scale > limit)
        scale /= 10;
    while (largest * scale * 10 <= limit && scale < 1e300)
        scale *= 10;
    uint64_t divisor = 0;
    for (int i = 0; i < m->count; i++) {
        m->weights[i] = (uint64_t)llround(parts[i].weight * scale);
        divisor = common_divisor(divisor, m->weights[i]);
    }
    for (int i = 0; divisor > 0 && i < m->count; i++)
        m->total += m->weights[i] /= divisor;
}

static int lighter_first(const void *a, const void *b, void *weights)
{
    uint64_t first = ((uint64_t *)weights)[*(const int *)a];
    uint64_t second = ((uint64_t *)weights)[*(const int *)b];
    return (first > second) - (first < second);
}

static void sort_by_weight(mixture *m)
{
    for (int source = 0; source < m->count; source++)
        if (m->weights[source] > 0)
            m->by_weight[m->active++] = source;
    qsort_r(m->by_weight, m->active, sizeof *m->by_weight, lighter_first, m->weights);
}

stoker_status mixture_open(mixture *m, const mix_part *parts, int count, stoker_error *err)
{
    *m = (mixture){count,
                   calloc(count, sizeof *m->weights),
                   .taken = calloc(count, sizeof *m->taken),
                   .by_weight = calloc(count, sizeof *m->by_weight),
                   .early.turns = calloc(count, sizeof(turn)),
                   .ready.turns = calloc(count, sizeof(turn))};
    if (!m->weights || !m->taken || !m->by_weight || !m->early.turns || !m->ready.turns)
        return FAIL_MEMORY(err);
    double largest = 0, sum = 0;
    for (int i = 0; i < count; i++) {
        largest = fmax(largest, parts[i].weight);
        sum += parts[i].weight;
    }
    make_whole(m, parts, largest);
    if (m->total == 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "all weights are 0, so nothing can be drawn");
    for (int i = 0; i < count; i++)
        if (parts[i].weight > 0 && parts[i].weight < LEAST_SHARE * sum)
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "source %d has a share of %g, and the least is %g; raise its weight, or "
                        "make it 0",
                        i, parts[i].weight / sum, LEAST_SHARE);
    sort_by_weight(m);
    guess_state(m, 0, 0);
    return STOKER_OK;
}

void mixture_free(mixture *m)
{
    free(m->weights);
    free(m->taken);
    free(m->by_weight);
    free(m->early.turns);
    free(m->ready.turns);
}
