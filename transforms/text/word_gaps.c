#include "transforms/text/word_gaps.h"

#include <string.h>

#include "base/text/text.h"

void gaps_add(gaps *g, span word, uint64_t hash, size_t place)
{
    size_t i = 0;
    while (i < g->group.count && (g->hashes[i] != hash || !text_equals(g->group.words[i], word)))
        i++;
    g->hashes[i] = hash;
    g->group.words[i] = word;
    g->group.count += i == g->group.count;
    g->list[g->count++] = (gap){place, i};
}

/* From the last gap to the first, so that no id moves twice. */
stoker_status gaps_fill(const gaps *g, const uint32_t *fresh, numbers *ids, stoker_error *err)
{
    size_t added = 0, end = ids->count;
    for (size_t i = 0; i < g->count; i++)
        added += word_group_size(&g->group, g->list[i].word);
    if (!numbers_room(ids, added))
        return FAIL_MEMORY(err);
    ids->count += added;
    for (size_t i = g->count; i-- > 0; end = g->list[i].place) {
        uint32_t *place = numbers_of(ids) + g->list[i].place;
        size_t word = g->list[i].word, count = word_group_size(&g->group, word);
        memmove(place + added, place, (end - g->list[i].place) * sizeof *place);
        added -= count;
        memcpy(place + added, fresh + g->group.bounds[word], count * sizeof *place);
    }
    return STOKER_OK;
}
