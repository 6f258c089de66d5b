/* A growable list of ids, or of offsets in a text. */
#ifndef STOKER_TRANSFORMS_TEXT_NUMBERS_H
#define STOKER_TRANSFORMS_TEXT_NUMBERS_H

#include "base/buffer.h"
#include "base/error.h"

typedef struct numbers {
    buffer store; /* only its capacity counts */
    size_t count;
} numbers;

static inline uint32_t *numbers_of(const numbers *list)
{
    return (uint32_t *)list->store.data;
}

/* Room for so many more, after the last; NULL when memory runs out. */
static inline uint32_t *numbers_room(numbers *list, size_t more)
{
    size_t needed = (list->count + more + 1) * sizeof(uint32_t);
    return needed <= list->store.capacity || buffer_reserve(&list->store, needed)
               ? numbers_of(list) + list->count
               : NULL;
}

static inline stoker_status numbers_add(numbers *list, uint32_t number, stoker_error *err)
{
    if (!numbers_room(list, 1))
        return FAIL_MEMORY(err);
    numbers_of(list)[list->count++] = number;
    return STOKER_OK;
}

enum { MAX_GROUP = 32 };

/* Words that are encoded together, so that their reads of memory can overlap. */
typedef struct word_group {
    size_t count;
    span words[MAX_GROUP];
    size_t
        bounds[MAX_GROUP + 1]; /* in a list of ids: word i has those from bounds[i] to the next */
} word_group;

/* How many ids the word has. */
static inline size_t word_group_size(const word_group *group, size_t word)
{
    return group->bounds[word + 1] - group->bounds[word];
}

/* Parts of a text. Part i runs from bounds[i * stride] to the bound after that, so that parts with
 * no gaps between them can share their bounds. None is empty. */
typedef struct cuts {
    numbers bounds;
    size_t stride; /* 1 or 2 */
} cuts;

static inline size_t cuts_count(const cuts *c)
{
    return c->stride == 1 ? c->bounds.count - 1 : c->bounds.count / 2;
}

static inline span cuts_part(const cuts *c, span text, size_t i)
{
    const uint32_t *bound = numbers_of(&c->bounds) + i * c->stride;
    return (span){text.data + bound[0], bound[1] - bound[0]};
}

#endif
