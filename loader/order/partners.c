#include "loader/order/partners.h"

static int64_t draw_nearby(sampler *s, spot at, uint64_t bits)
{
    const lane_order *lanes = &s->lanes.sources[at.source].order;
    if (lanes->lanes == 0) { /* a source of a mix that is shuffled whole */
        at.position = (int64_t)scale_bits(bits, s->sources[at.source].order.length);
        return sampler_sample_at(s, at);
    }
    lane_window window = lane_window_at(lanes, lane_spot_at(lanes, at.pass, at.position));
    int64_t number = window.first + (int64_t)scale_bits(bits, window.end - window.first);
    at.position = number * lanes->lanes + at.position % lanes->lanes;
    return sampler_sample_at(s, at);
}

void partners_draw(sampler *s, int64_t pass, int64_t position, int64_t *out)
{
    rng random = {order_bits(&s->order, SEED_PARTNERS, pass, position)};
    for (int k = 0; k < PARTNERS; k++)
        out[k] = s->lanes.count > 0
                     ? draw_nearby(s, sampler_locate(s, pass, position), rng_bits(&random))
                     : sampler_pick(s, pass, position, rng_bits(&random));
}
