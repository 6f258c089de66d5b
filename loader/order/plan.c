#include "loader/order/plan.h"

int64_t plan_index_count(const map_plan *plan)
{
    bool packed = plan->lists == LISTS_PACKS && plan->samples > 0;
    return packed ? listed_indices(plan)[plan->samples - 1] : plan->samples + plan->partners;
}

static int64_t listed_at(const map_plan *plan, int64_t number)
{
    return number < plan->samples ? listed_indices(plan)[number]
                                  : listed_partners(plan)[number - plan->samples];
}

void plan_find_indices(const map_plan *plan, int64_t first, int64_t count, int64_t *out)
{
    if (plan->lists == LISTS_NOTHING)
        order_members_at(&plan->order,
                         (positions){plan->pass, position_of(plan, first), plan->stride, count},
                         out);
    for (int64_t i = 0; i < count; i++)
        out[i] = plan->lists == LISTS_NOTHING   ? order_sample(&plan->order, out[i])
                 : plan->lists == LISTS_INDICES ? listed_at(plan, first + i)
                                                : listed_pieces(plan)[first + i].index;
}
