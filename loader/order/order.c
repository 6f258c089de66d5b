#include "loader/order/order.h"

#include "base/sizes.h"
#include "loader/order/permutation.h"

/* A block shuffle mixes this many blocks at a time. */
enum { BLOCKS_PER_WINDOW = 8 };

static uint64_t pass_seed(const order *o, int use, int64_t pass)
{
    return derive_seed(derive_seed(o->seed, use), pass);
}

uint64_t order_bits(const order *o, int use, int64_t pass, int64_t position)
{
    return derive_seed(pass_seed(o, use, pass + position / o->length), position % o->length);
}

/* Blocks start at a random offset, so that they differ between passes. A short one comes last. */
static int64_t member_by_blocks(const order *o, uint64_t key, int64_t position)
{
    int64_t block = min_i64(o->block, o->length), whole_blocks = o->length / block;
    int64_t window_size = min_i64(whole_blocks + 1, BLOCKS_PER_WINDOW) * block;
    int64_t window = position / window_size, window_start = window * window_size;
    permutation within = permutation_make(min_i64(window_size, o->length - window_start),
                                          derive_seed(key, window + 2));
    int64_t member = window_start + permutation_at(&within, position - window_start);
    if (member / block < whole_blocks) {
        permutation blocks = permutation_make(whole_blocks, derive_seed(key, 0));
        member = permutation_at(&blocks, member / block) * block + member % block;
    }
    return (member + (int64_t)scale_bits(derive_seed(key, 1), o->length)) % o->length;
}

static void members_in_pass(const order *o, int64_t pass, int64_t first, int64_t count,
                            int64_t *out)
{
    uint64_t key = pass_seed(o, SEED_ORDER, pass);
    if (o->shuffle && o->block == 0) {
        permutation p = permutation_make(o->length, key);
        permutation_fill(&p, first, count, out);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        out[i] = o->shuffle ? member_by_blocks(o, key, first + i) : first + i;
}

void order_members(const order *o, int64_t pass, int64_t position, int64_t count, int64_t *out)
{
    pass += position / o->length;
    position %= o->length;
    for (int64_t part; count > 0; count -= part, out += part, position = 0, pass++) {
        part = min_i64(count, o->length - position);
        members_in_pass(o, pass, position, part, out);
    }
}

int64_t order_original(const order *o, int64_t position)
{
    int64_t in_pass = position % o->length;
    return position - in_pass + in_pass / (o->copies + 1);
}

void order_members_at(const order *o, positions p, int64_t *out)
{
    if (p.stride == 1 && o->copies == 0) {
        order_members(o, p.pass, p.first, p.count, out);
        return;
    }
    for (int64_t i = 0; i < p.count; i++)
        order_members(o, p.pass, order_original(o, p.first + i * p.stride), 1, &out[i]);
}
