#include "loader/feed/map_plan.h"

#include "loader/order/partners.h"
#include "loader/order/sampler/sampler_lanes.h"

static void list_stand_ins(const sampler *s, const map_plan *plan, positions step, int64_t *out)
{
    rng bits = {derive_seed(derive_seed(plan->order.seed, SEED_STAND_INS), plan->epoch)};
    bool replaces = s->setup->settings.on_error == ON_ERROR_REPLACE;
    for (int i = 0; i < STAND_IN_TRIES; i++)
        out[i] = replaces ? sampler_pick(s, step.pass, step.first, rng_bits(&bits)) : -1;
}

static bool deal_step(sampler *s, lister *l, positions step)
{
    if (!buffer_reserve(&l->spots, step.count * sizeof(spot)) ||
        !buffer_reserve(&l->lanes, step.count * sizeof(int)))
        return false;
    spot *spots = (spot *)l->spots.data;
    int *lanes = (int *)l->lanes.data;
    for (int64_t i = 0; i < step.count; i++) {
        spots[i] = sampler_locate(s, step.pass, step.first + i);
        lanes[i] = spots[i].lane;
    }
    return dealer_deal(&l->dealer, lanes, step.count, s->lanes.count, s->ranks);
}

static bool list_by_lanes(feed *f, sampler *s, lister *l, positions step, int64_t count,
                          int64_t *indices)
{
    if (!deal_step(s, l, step))
        return false;
    const int64_t *chosen = (const int64_t *)l->dealer.chosen.data;
    for (int64_t row = 0; row < count; row++) {
        spot at = ((const spot *)l->spots.data)[chosen[row]];
        indices[row] = sampler_sample_at(s, at);
        indices[count + STAND_IN_TRIES + row] = step.first + chosen[row];
        if (!sampler_announce(s, at, &f->new_runs))
            return false;
    }
    return true;
}

bool map_write_plan(feed *f, sampler *s, lister *l, map_plan plan, positions step, buffer *payload)
{
    bool has_lanes = s->lanes.count > 0;
    f->new_runs.size = 0;
    plan.partners = s->setup->stages.mosaic ? plan.samples * PARTNERS : 0;
    plan.lists = sampler_has_tables(s) || plan.partners ? LISTS_INDICES : LISTS_NOTHING;
    plan.stride = has_lanes ? 0 : plan.stride;
    plan.working_set = sampler_working_set(s, 0);
    if (!buffer_append(payload, &plan, sizeof plan))
        return false;
    if (plan.lists == LISTS_NOTHING)
        return true;
    int64_t before_partners = plan.samples * (1 + has_lanes) + STAND_IN_TRIES;
    int64_t *indices = buffer_extend(payload, (before_partners + plan.partners) * sizeof *indices);
    if (!indices || (has_lanes && !list_by_lanes(f, s, l, step, plan.samples, indices)))
        return false;
    if (!has_lanes)
        sampler_draw(s, (positions){plan.pass, plan.position, plan.stride, plan.samples}, indices);
    list_stand_ins(s, &plan, step, indices + plan.samples);
    for (int64_t row = 0; row < plan.partners / PARTNERS; row++)
        partners_draw(s, plan.pass, position_of((const map_plan *)indices - 1, row),
                      indices + before_partners + row * PARTNERS);
    return true;
}

void lister_free(lister *l)
{
    dealer_free(&l->dealer);
    buffer_free(&l->spots);
    buffer_free(&l->lanes);
}
