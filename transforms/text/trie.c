#include "transforms/text/trie.h"

#include <stdlib.h>

enum { MAX_PLACES = 1 << 23 };

/* False once the table is too full. */
static bool insert_all(trie *t, const trie_entry *entries, size_t count)
{
    size_t room = t->mask / 8 * 5;
    for (const trie_entry *e = entries; e < entries + count; e++) {
        if (entries + count - e > 4)
            trie_prefetch(t, e[4].text, SIZE_MAX);
        trie_walk walk = TRIE_ROOT;
        for (size_t i = 0; i < e->text.size; i++) {
            uint32_t edge = walk.number << 8 | e->text.data[i];
            if (trie_step(t, &walk, e->text.data[i]))
                continue;
            if (room-- == 0)
                return false;
            t->nodes[walk.number - 2] = (trie_node){edge, NO_ID};
        }
        if (e->text.size > 0)
            t->nodes[walk.number - 2].id = e->id;
    }
    return true;
}

stoker_status trie_build(trie *t, const buffer *entries, stoker_error *err)
{
    size_t count = entries->size / sizeof(trie_entry), places = 256;
    while (places < 3 * count)
        places *= 2;
    for (; places <= MAX_PLACES; places *= 2) {
        *t = (trie){calloc(places, sizeof *t->nodes), (uint32_t)places - 1};
        if (!t->nodes)
            return FAIL_MEMORY(err);
        if (count == 0 || insert_all(t, (const trie_entry *)entries->data, count))
            return STOKER_OK;
        trie_free(t);
    }
    return FAIL_FILE(err, "its tokens have more than the limit of %d different beginnings",
                     MAX_PLACES / 8 * 5);
}

void trie_free(trie *t)
{
    free(t->nodes);
    t->nodes = NULL;
}

bool trie_follow(const trie *t, trie_walk *walk, span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!trie_step(t, walk, text.data[i]))
            return false;
    return true;
}

uint32_t trie_find(const trie *t, span text)
{
    trie_walk walk = TRIE_ROOT;
    return trie_follow(t, &walk, text) ? walk.id : NO_ID;
}

size_t trie_longest(const trie *t, trie_walk walk, span text, uint32_t *id)
{
    size_t longest = 0;
    for (size_t i = 0; i < text.size && trie_step(t, &walk, text.data[i]); i++)
        if (walk.id != NO_ID) {
            longest = i + 1;
            *id = walk.id;
        }
    return longest;
}
