#include "loader/order/plan.h"

#include <string.h>

typedef struct record_header {
    uint32_t type, size;
} record_header;

_Static_assert(sizeof(replaced_record) % 8 == 0 && sizeof(lane_record) % 8 == 0,
               "records keep each other aligned");

int64_t plan_index_count(const map_plan *plan)
{
    bool packed = plan->lists == LISTS_PACKS && plan->samples > 0;
    return packed ? listed_indices(plan)[plan->samples - 1] : plan->samples;
}

void plan_find_indices(const map_plan *plan, int64_t first, int64_t count, int64_t *out)
{
    if (plan->lists == LISTS_NOTHING)
        order_members_at(&plan->order,
                         (positions){plan->pass, position_of(plan, first), plan->stride, count},
                         out);
    for (int64_t i = 0; i < count; i++)
        out[i] = plan->lists == LISTS_NOTHING   ? order_sample(&plan->order, out[i])
                 : plan->lists == LISTS_INDICES ? listed_indices(plan)[first + i]
                                                : listed_pieces(plan)[first + i].index;
}

void *record_add(buffer *reply, record_type type, size_t size)
{
    record_header *header = buffer_extend(reply, sizeof *header + size);
    if (!header)
        return NULL;
    *header = (record_header){type, (uint32_t)size};
    return memset(header + 1, 0, size);
}

const void *record_next(span *reply, record_type type, size_t size)
{
    for (record_header header; span_read(reply, &header, sizeof header);) {
        const void *record = span_skip(reply, header.size);
        if (header.type == type && header.size == size)
            return record;
    }
    return NULL;
}
