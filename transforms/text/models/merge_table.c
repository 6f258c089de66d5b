#include "transforms/text/models/merge_table.h"

#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "transforms/text/table_memory.h"

#define FREE_PLACE UINT64_MAX

enum { MAX_EVICTIONS = 500 };

static uint64_t *place_of(const merge_table *m, uint64_t entry, int which)
{
    return &m->entries[filter_bit(m, entry, which) / 4];
}

static bool is_in_table(const merge_table *m, uint64_t entry)
{
    return (*place_of(m, entry, 0) ^ entry) <= NO_RANK ||
           (*place_of(m, entry, 1) ^ entry) <= NO_RANK;
}

static void fill_filter(merge_table *m, size_t places)
{
    for (const uint64_t *place = m->entries; place < m->entries + places; place++) {
        size_t bit = filter_bit(m, *place, place != place_of(m, *place, 0));
        m->filter[bit / 64] |= (uint64_t)(*place != FREE_PLACE) << bit % 64;
    }
}

static bool insert(merge_table *m, uint64_t entry)
{
    uint64_t *place = place_of(m, entry, 0);
    for (int i = 0; i < MAX_EVICTIONS; i++) {
        uint64_t evicted = *place;
        *place = entry;
        if (evicted == FREE_PLACE)
            return true;
        entry = evicted;
        place = place_of(m, entry, place == place_of(m, entry, 0));
    }
    return false;
}

static bool insert_all(merge_table *m, const merge *list, size_t count)
{
    m->results_count_up = true;
    for (size_t rank = count; rank-- > 0;) {
        const merge *e = &list[rank];
        m->results_count_up &= e->result == list->result + rank;
        m->results[rank] = e->result;
        uint64_t entry = entry_for(e->left, e->right) | rank;
        if (!is_in_table(m, entry) && !insert(m, entry))
            return false;
    }
    return true;
}

/* All parts share their pages. */
static bool make_room(merge_table *m, int bits, size_t count)
{
    size_t places = (size_t)1 << bits, low_pairs = (size_t)LOW_IDS * LOW_IDS;
    table_memory_unmap(m->entries, m->size);
    m->size =
        (places + places / 16) * sizeof *m->entries + (low_pairs + count + 1) * sizeof(uint32_t);
    if (!(m->entries = table_memory_map(m->size)))
        return false;
    memset(m->entries, 0xff, places * sizeof *m->entries);
    m->filter = m->entries + places;
    m->low_ranks = (uint32_t *)(m->filter + places / 16);
    m->results = m->low_ranks + low_pairs;
    m->shift = 64 - bits;
    return true;
}

stoker_status merge_table_build(merge_table *m, const buffer *list, stoker_error *err)
{
    size_t count = list->size / sizeof(merge);
    if (count >= NO_RANK)
        return FAIL_FILE(err, "it has more than the limit of %d merges", NO_RANK - 1);
    int bits = 4;
    while ((size_t)1 << bits < count * 13 / 6)
        bits++;
    rng random = {0};
    for (int attempt = 1;; bits += attempt++ % 4 == 0) {
        if (!make_room(m, bits, count))
            return FAIL_MEMORY(err);
        m->factors[0] = rng_bits(&random) | 1;
        m->factors[1] = rng_bits(&random) | 1;
        if (insert_all(m, (const merge *)list->data, count))
            break;
    }
    fill_filter(m, (size_t)1 << bits);
    for (uint32_t pair = 0; pair < LOW_IDS * LOW_IDS; pair++)
        m->low_ranks[pair] = rank_of(m, pair / LOW_IDS, pair % LOW_IDS);
    return STOKER_OK;
}

void merge_table_free(merge_table *m)
{
    table_memory_unmap(m->entries, m->size);
}
