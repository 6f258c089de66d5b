#include "loader/order/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"

static int64_t sample_in_source(const sampler *s, size_t k, int64_t member)
{
    return s->sources[k].start + order_sample(&s->sources[k].order, member);
}

int64_t sampler_sample(const sampler *s, int64_t member)
{
    if (s->list)
        return s->list[member];
    int64_t sample = order_sample(&s->order, member);
    if (!s->sources)
        return sample;
    size_t k = shard_search(s->source_starts, s->source_count, sample);
    return sample_in_source(s, k, sample - s->source_starts[k]);
}

static bool is_mixed(const sampler *s)
{
    return s->mixture.count > 0 && !s->list;
}

/* Whole numbers, so that a draw is the same on every machine. */
static stoker_status add_up_weights(sampler *s, stoker_error *err)
{
    int64_t members = s->order.length;
    double largest = 0, sum = 0;
    for (int64_t k = 0; k < members; k++)
        largest = fmax(largest, s->weights[sampler_sample(s, k)]);
    if (largest == 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "all weights are 0, so nothing can be drawn");
    for (int64_t k = 0; k < members; k++)
        sum += s->weights[sampler_sample(s, k)] / largest;
    if (!(s->thresholds = malloc(members * sizeof *s->thresholds)))
        return FAIL_MEMORY(err);
    uint64_t total = 0;
    for (int64_t k = 0; k < members; k++)
        s->thresholds[k] = total +=
            (uint64_t)(s->weights[sampler_sample(s, k)] / largest / sum * 0x1p62);
    return STOKER_OK;
}

static uint64_t with_options(uint64_t print, const order *o)
{
    if (o->copies > 0)
        print = derive_seed(print, o->copies);
    if (o->split.held_out > 0)
        print = derive_seed(derive_seed(print + o->split.key, o->split.held_out), o->split.part);
    return print;
}

stoker_status sampler_settle(sampler *s, stoker_error *err)
{
    if (s->weights)
        TRY(add_up_weights(s, err));
    uint64_t print = derive_seed(s->order.length, s->list ? 0 : s->order.start);
    print = derive_seed(print, s->list ? 0 : s->order.step);
    for (int64_t k = 0; (s->list || s->weights) && k < s->order.length; k++)
        print = derive_seed(print + sampler_sample(s, k), s->thresholds ? s->thresholds[k] : 0);
    for (int k = 0; !s->list && k < s->source_count; k++)
        print = with_options(derive_seed(print, is_mixed(s) ? s->mixture.weights[k] : 0),
                             &s->sources[k].order);
    s->fingerprint = derive_seed(with_options(print, &s->order), s->order.block);
    return STOKER_OK;
}

static stoker_status check_indices(const int64_t *indices, int64_t count, int64_t samples,
                                   stoker_error *err)
{
    if (count <= 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "the list of indices is empty");
    for (int64_t i = 0; i < count; i++)
        if (indices[i] < 0 || indices[i] >= samples)
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "entry %" PRId64 " is the index %" PRId64 ", and the dataset has %" PRId64
                        " samples",
                        i, indices[i], samples);
    return STOKER_OK;
}

stoker_status sampler_set_list(sampler *s, const int64_t *indices, int64_t count, stoker_error *err)
{
    if (s->is_split)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "a list of indices could name samples of both parts of `split`; remove one of "
                    "the two, or take a range of the part, as in `subset: {stop: 1000}`");
    TRY(check_indices(indices, count, s->samples, err));
    sampler next = *s;
    next.order.length = count;
    next.thresholds = NULL;
    if (!(next.list = malloc(count * sizeof *indices)))
        return FAIL_MEMORY(err);
    memcpy(next.list, indices, count * sizeof *indices);
    stoker_status status = sampler_settle(&next, err);
    sampler *unwanted = status == STOKER_OK ? s : &next;
    free(unwanted->list);
    free(unwanted->thresholds);
    if (status == STOKER_OK)
        *s = next;
    return status;
}

void sampler_free(sampler *s)
{
    free(s->list);
    free(s->weights);
    free(s->thresholds);
    free(s->sources);
    free(s->source_starts);
    mixture_free(&s->mixture);
}

int64_t sampler_member(const sampler *s, int64_t member)
{
    int64_t sample = sampler_sample(s, member);
    if (is_mixed(s))
        return s->mixture.weights[shard_search(s->source_starts, s->source_count, member)] ? sample
                                                                                           : -1;
    return !s->weights || s->weights[sample] > 0 ? sample : -1;
}

int64_t sampler_pick(const sampler *s, uint64_t bits)
{
    int64_t low = 0, high = s->order.length - 1;
    if (is_mixed(s)) {
        int k = mixture_pick(&s->mixture, bits);
        return sample_in_source(s, k,
                                (int64_t)scale_bits(mix_bits(bits), s->sources[k].order.length));
    }
    if (!s->thresholds)
        return sampler_sample(s, (int64_t)scale_bits(bits, s->order.length));
    uint64_t point = scale_bits(bits, s->thresholds[high]);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (s->thresholds[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return sampler_sample(s, low);
}

/* A mixture has no end, so a pass goes on where the last stopped; unless all are to be alike. */
static int64_t draw_mixed(sampler *s, int64_t pass, int64_t position)
{
    uint64_t before = s->order.shuffle ? (uint64_t)pass * s->order.length : 0;
    int64_t overall = (int64_t)((before + position) & MIXTURE_MAX_POSITION), turn, member;
    int k = mixture_at(&s->mixture, overall / (s->order.copies + 1), &turn);
    order_members(&s->sources[k].order, 0, turn, 1, &member);
    return sample_in_source(s, k, member);
}

static int64_t draw_weighted(const sampler *s, int64_t pass, int64_t position)
{
    return sampler_pick(
        s, order_bits(&s->order, SEED_ORDER, pass, order_original(&s->order, position)));
}

void sampler_draw(sampler *s, positions p, int64_t *out)
{
    if (!s->weights && !is_mixed(s))
        order_members_at(&s->order, p, out);
    for (int64_t i = 0, position = p.first; i < p.count; i++, position += p.stride)
        out[i] = is_mixed(s)  ? draw_mixed(s, p.pass, position)
                 : s->weights ? draw_weighted(s, p.pass, position)
                              : sampler_sample(s, out[i]);
}
