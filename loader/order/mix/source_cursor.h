/* How far a source of a mix has come in its own order, whatever the weights were. Buckets and packs
 * hand a window's samples over out of order, so some earlier turns may still be owed. */
#ifndef STOKER_LOADER_ORDER_MIX_SOURCE_CURSOR_H
#define STOKER_LOADER_ORDER_MIX_SOURCE_CURSOR_H

#include <jansson.h>

#include "base/buffer.h"

/* A turn's sample from the entry `first` to before `end`, or with 0 to its end. A document whose
 * rows were partly handed over may be owed in several such runs, and each takes a draw. */
typedef struct owed_turn {
    int64_t turn, first, end;
} owed_turn;

/* Zeroed, it is at the start. */
typedef struct source_cursor {
    int64_t next;
    buffer owed; /* of owed_turn: rising, and before `next` */
} source_cursor;

static inline int64_t source_cursor_owed(const source_cursor *c)
{
    return (int64_t)(c->owed.size / sizeof(owed_turn));
}

/* What the source gives once it has given `given` more: first all that is owed. */
static inline owed_turn source_cursor_at(const source_cursor *c, int64_t given)
{
    int64_t owed = source_cursor_owed(c);
    return given < owed ? ((const owed_turn *)c->owed.data)[given]
                        : (owed_turn){c->next + given - owed};
}

/* Completes `out`, whose `owed` holds those of the `given` next turns of `from` that are owed
 * again. False when memory runs out. */
bool source_cursor_advance(const source_cursor *from, int64_t given, source_cursor *out);

/* A number, or [next, a bit for each turn back from it in hexadecimal, [turn, first, end, ...] of
 * those that are owed in part]. NULL when memory runs out. */
json_t *source_cursor_save(const source_cursor *c);
stoker_status source_cursor_load(source_cursor *c, const json_t *saved, stoker_error *err);

/* The turns whose samples' first entries were handed over. */
int64_t source_cursor_begun(const source_cursor *c);

/* Frees an array of them. NULL is fine. */
void source_cursors_free(source_cursor *cursors, int count);

#endif
