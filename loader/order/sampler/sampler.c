#include "loader/order/sampler/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/shard_search.h"
#include "loader/order/sampler/balance.h"
#include "loader/order/sampler/sampler_lanes.h"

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

static double weight_of(const sampler *s, const int64_t *class_sizes, int64_t member)
{
    int64_t sample = sampler_sample(s, member);
    return class_sizes ? s->weights[sample] / (double)class_sizes[s->classes[sample]]
                       : s->weights[sample];
}

/* Whole numbers, so that a draw is the same on every machine. */
static stoker_status add_up_weights(sampler *s, const int64_t *class_sizes, stoker_error *err)
{
    int64_t members = s->order.length;
    double largest = 0, sum = 0;
    for (int64_t k = 0; k < members; k++)
        largest = fmax(largest, weight_of(s, class_sizes, k));
    if (largest == 0)
        return FAIL(err, STOKER_ERROR_CONFIG, "all weights are 0, so nothing can be drawn");
    for (int64_t k = 0; k < members; k++)
        sum += weight_of(s, class_sizes, k) / largest;
    if (!(s->thresholds = malloc(members * sizeof *s->thresholds)))
        return FAIL_MEMORY(err);
    uint64_t total = 0;
    for (int64_t k = 0; k < members; k++)
        s->thresholds[k] = total +=
            (uint64_t)(weight_of(s, class_sizes, k) / largest / sum * 0x1p62);
    return STOKER_OK;
}

static stoker_status find_thresholds(sampler *s, stoker_error *err)
{
    int64_t *class_sizes = s->classes ? balance_count_members(s) : NULL;
    stoker_status status =
        s->classes && !class_sizes ? FAIL_MEMORY(err) : add_up_weights(s, class_sizes, err);
    free(class_sizes);
    return status;
}

static uint64_t with_options(uint64_t print, const order *o)
{
    if (o->copies > 0)
        print = derive_seed(print, o->copies);
    if (o->split.held_out > 0)
        print = derive_seed(derive_seed(print + o->split.key, o->split.held_out), o->split.part) +
                split_fold_print(&o->split);
    return print;
}

stoker_status sampler_settle(sampler *s, stoker_error *err)
{
    if (s->weights)
        TRY(find_thresholds(s, err));
    const mixture *first = sampler_is_mixed(s) ? mixer_weights_at(&s->mixer, 0, 0) : NULL;
    uint64_t print = derive_seed(s->order.length, s->list ? 0 : s->order.start);
    print = derive_seed(print, s->list ? 0 : s->order.step);
    for (int64_t k = 0; (s->list || s->weights) && k < s->order.length; k++)
        print = derive_seed(print + sampler_sample(s, k), s->thresholds ? s->thresholds[k] : 0);
    for (int k = 0; !s->list && k < s->source_count; k++)
        print =
            with_options(derive_seed(print, first ? first->weights[k] : 0), &s->sources[k].order);
    if (first && s->mixer.timeline.count > 1)
        print = derive_seed(print, timeline_fingerprint(&s->mixer.timeline));
    s->fingerprint = derive_seed(with_options(print, &s->order), s->order.block);
    return STOKER_OK;
}

uint64_t sampler_source_rules(const sampler *s)
{
    const split *parts = s->sources ? &s->sources->order.split : &s->order.split;
    const value *fraction = value_get(s->setup->settings.split, "validation");
    double held_out = 0;
    if (fraction)
        value_to_real(fraction, 0, 1, &held_out, NULL);
    uint64_t print =
        derive_seed(parts->key + parts->part, llround(held_out * 0x1p60)) + split_fold_print(parts);
    return derive_seed(derive_seed(print, s->order.copies), s->order.block);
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
    next.lanes = (lane_set){0};
    if (!(next.list = malloc(count * sizeof *indices)))
        return FAIL_MEMORY(err);
    memcpy(next.list, indices, count * sizeof *indices);
    stoker_status status = sampler_settle(&next, err);
    if (status == STOKER_OK)
        status = lane_set_open(&next.lanes, &next, s->lanes.count, NULL, err);
    sampler *unwanted = status == STOKER_OK ? s : &next;
    free(unwanted->list);
    free(unwanted->thresholds);
    lane_set_free(&unwanted->lanes);
    if (status == STOKER_OK)
        *s = next;
    return status;
}

void sampler_free(sampler *s)
{
    free(s->list);
    free(s->weights);
    free(s->classes);
    free(s->thresholds);
    for (int k = 0; k < s->source_count; k++)
        json_decref(s->sources[k].files);
    free(s->sources);
    free(s->source_starts);
    mixer_free(&s->mixer);
    json_decref(s->removed);
    lane_set_free(&s->lanes);
}

int64_t sampler_member(const sampler *s, int64_t member)
{
    int64_t sample = sampler_sample(s, member);
    if (sampler_is_mixed(s)) {
        int source = (int)shard_search(s->source_starts, s->source_count, member);
        return timeline_ever_draws(&s->mixer.timeline, source) ? sample : -1;
    }
    return !s->weights || s->weights[sample] > 0 ? sample : -1;
}

int64_t sampler_pick(const sampler *s, int64_t pass, int64_t position, uint64_t bits)
{
    int64_t low = 0, high = s->order.length - 1;
    if (sampler_is_mixed(s)) {
        int k = mixture_pick(mixer_weights_at(&s->mixer, pass, position), bits);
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

spot sampler_locate(sampler *s, int64_t pass, int64_t position)
{
    spot at = {0};
    int64_t length = s->order.length;
    if (sampler_is_mixed(s)) {
        owed_turn turn;
        at.source = mixer_at(&s->mixer, pass, position, &turn);
        length = s->sources[at.source].order.length;
        at = (spot){at.source, 0, turn.turn / length, turn.turn % length, turn.first, turn.end};
    } else {
        at.pass = pass + position / length;
        at.position =
            s->order.copies ? position % length / (s->order.copies + 1) : position % length;
    }
    at.lane = s->lanes.count ? s->lanes.turns[at.position % s->lanes.count] : 0;
    return at;
}

int64_t sampler_sample_at(sampler *s, spot at)
{
    lane_order *lanes = s->lanes.count ? &s->lanes.sources[at.source].order : NULL;
    int64_t member;
    if (lanes && lanes->lanes > 0) {
        member = lane_member(lanes, lane_spot_at(lanes, at.pass, at.position));
        return lane_set_sample(&s->lanes, s, at.source, member);
    }
    order_members(&s->sources[at.source].order, at.pass, at.position, 1, &member);
    return sample_in_source(s, at.source, member);
}

static int64_t draw_weighted(const sampler *s, int64_t pass, int64_t position)
{
    return sampler_pick(
        s, pass, position,
        order_bits(&s->order, SEED_ORDER, pass, order_original(&s->order, position)));
}

void sampler_draw(sampler *s, positions p, int64_t *out)
{
    bool by_spots = sampler_is_mixed(s) || s->lanes.count > 0;
    if (!s->weights && !by_spots)
        order_members_at(&s->order, p, out);
    for (int64_t i = 0, position = p.first; i < p.count; i++, position += p.stride)
        out[i] = by_spots     ? sampler_sample_at(s, sampler_locate(s, p.pass, position))
                 : s->weights ? draw_weighted(s, p.pass, position)
                              : sampler_sample(s, out[i]);
}
