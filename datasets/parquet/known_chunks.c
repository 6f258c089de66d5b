#include "datasets/parquet/known_chunks.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"

enum { SLOTS = 1 << 16, MOST_BYTES = 64 << 20, LIST_PART = -2 };

bool known_chunks_init(known_chunks *k, const reader_setup *setup)
{
    *k = (known_chunks){page_user_new(setup->cache, setup->worker),
                        calloc(SLOTS, sizeof(known_chunk *))};
    return k->user && k->slots;
}

static void forget(known_chunks *k, known_chunk **slot)
{
    if (!*slot)
        return;
    k->bytes -= (*slot)->size;
    free((*slot)->damage);
    free(*slot);
    *slot = NULL;
}

static void forget_all(known_chunks *k)
{
    for (size_t i = 0; k->bytes > 0; i++)
        forget(k, &k->slots[i]);
}

void known_chunks_free(known_chunks *k)
{
    forget_all(k);
    free(k->slots);
    page_user_free(k->user);
    buffer_free(&k->scratch);
}

typedef struct list_order {
    page_reader *reader;
    const chunk_address *chunk;
    buffer *scratch;
} list_order;

static stoker_status make_list(void *context, page_user *user, stoker_error *err)
{
    list_order *o = context;
    TRY(page_list_make(o->reader, o->chunk, o->scratch, err));
    void *room = page_room(user, o->scratch->size);
    if (!room)
        return FAIL_MEMORY(err);
    memcpy(room, o->scratch->data, o->scratch->size);
    return STOKER_OK;
}

static stoker_status learn(known_chunks *k, page_reader *r, const chunk_address *chunk,
                           known_chunk **slot, stoker_error *err)
{
    span list = text_of("");
    stoker_status status = page_get(k->user, (page_key){chunk->number, LIST_PART}, make_list,
                                    &(list_order){r, chunk, &k->scratch}, &list, err);
    if (status != STOKER_OK && status != STOKER_ERROR_DATA)
        return status;
    forget(k, slot);
    if (k->bytes > MOST_BYTES)
        forget_all(k);
    known_chunk *known = *slot = malloc(sizeof *known + list.size);
    if (!known)
        return FAIL_MEMORY(err);
    *known = (known_chunk){.number = chunk->number, .size = sizeof *known + list.size};
    memcpy(known->list, list.data, list.size);
    k->bytes += known->size;
    if (known_chunk_note(known, NULL, status, err) != STOKER_OK && !known->damage)
        forget(k, slot);
    return status;
}

stoker_status known_chunks_find(known_chunks *k, page_reader *r, const chunk_address *chunk,
                                known_chunk **out, stoker_error *err)
{
    /* Chunks in use lie in runs, which must not meet again and again at some fixed distance. */
    uint64_t number = (uint64_t)chunk->number;
    known_chunk **slot = &k->slots[(number + mix_bits(number / SLOTS)) % SLOTS];
    if (!*slot || (*slot)->number != chunk->number)
        TRY(learn(k, r, chunk, slot, err));
    *out = *slot;
    return (*out)->damage && !(*out)->damaged ? error_copy(err, (*out)->damage) : STOKER_OK;
}

stoker_status known_chunk_note(known_chunk *chunk, const listed_page *where, stoker_status status,
                               const stoker_error *err)
{
    if (status != STOKER_ERROR_DATA)
        return status;
    if (!chunk->damage)
        chunk->damage = malloc(sizeof *err);
    if (chunk->damage)
        *chunk->damage = *err;
    chunk->damaged = chunk->damage ? where : NULL;
    return status;
}
