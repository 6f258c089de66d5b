#include "loader/order/mix/source_cursor.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "loader/order/mix/mixture.h"

static const char digits[] = "0123456789abcdef";

static bool is_whole(owed_turn t)
{
    return t.first == 0 && t.end == 0;
}

int64_t source_cursor_begun(const source_cursor *c)
{
    int64_t begun = c->next;
    for (int64_t i = 0; i < source_cursor_owed(c); i++)
        begun -= source_cursor_at(c, i).first == 0;
    return begun;
}

bool source_cursor_advance(const source_cursor *from, int64_t given, source_cursor *out)
{
    int64_t owed = source_cursor_owed(from);
    out->next = from->next + (given > owed ? given - owed : 0);
    if (given < owed && !buffer_append(&out->owed, (const owed_turn *)from->owed.data + given,
                                       (owed - given) * sizeof(owed_turn)))
        return false;
    /* Whole samples that are owed at the very end have simply not had their turn. */
    for (; out->owed.size > 0; out->owed.size -= sizeof(owed_turn), out->next--) {
        owed_turn last = source_cursor_at(out, source_cursor_owed(out) - 1);
        if (last.turn != out->next - 1 || !is_whole(last))
            break;
    }
    return true;
}

json_t *source_cursor_save(const source_cursor *c)
{
    if (c->owed.size == 0)
        return json_integer(c->next);
    size_t length = (size_t)(c->next - 1 - source_cursor_at(c, 0).turn) / 4 + 1;
    char *bits = calloc(length + 1, 1);
    json_t *begun = json_array();
    bool ok = bits && begun;
    for (int64_t i = 0; ok && i < source_cursor_owed(c); i++) {
        owed_turn t = source_cursor_at(c, i);
        int64_t back = c->next - 1 - t.turn;
        bits[back / 4] = (char)(bits[back / 4] | 1 << back % 4);
        ok = is_whole(t) || (json_array_append_new(begun, json_integer(t.turn)) == 0 &&
                             json_array_append_new(begun, json_integer(t.first)) == 0 &&
                             json_array_append_new(begun, json_integer(t.end)) == 0);
    }
    for (size_t i = 0; ok && i < length; i++)
        bits[i] = digits[(int)bits[i]];
    json_t *saved = ok ? json_pack("[IsO]", (json_int_t)c->next, bits, begun) : NULL;
    json_decref(begun);
    free(bits);
    return saved;
}

static stoker_status fail_unsound(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_STATE, "its place is not one in this dataset");
}

static int64_t number_at(const json_t *list, size_t at)
{
    return at < json_array_size(list) ? json_integer_value(json_array_get(list, at)) : -1;
}

/* Moves `*at` past the runs that `parts` has of this turn. */
static stoker_status load_turn(source_cursor *c, int64_t turn, const json_t *parts, size_t *at,
                               stoker_error *err)
{
    do {
        owed_turn t = {turn};
        if (number_at(parts, *at) == turn) {
            t = (owed_turn){turn, number_at(parts, *at + 1), number_at(parts, *at + 2)};
            *at += 3;
        }
        if (t.turn < 0 || t.first < 0 || t.end < 0)
            return fail_unsound(err);
        if (!buffer_append(&c->owed, &t, sizeof t))
            return FAIL_MEMORY(err);
    } while (number_at(parts, *at) == turn);
    return STOKER_OK;
}

stoker_status source_cursor_load(source_cursor *c, const json_t *saved, stoker_error *err)
{
    const json_t *next = json_is_array(saved) ? json_array_get(saved, 0) : saved;
    const json_t *bits = json_array_get(saved, 1);
    const char *text = json_is_string(bits) ? json_string_value(bits) : "";
    size_t at = 0;
    c->next = json_integer_value(next);
    if (!json_is_integer(next) || c->next < 0 || c->next > MIXTURE_MAX_POSITION ||
        text[strspn(text, digits)])
        return fail_unsound(err);
    for (int64_t back = 4 * (int64_t)strlen(text) - 1; back >= 0; back--)
        if ((strchr(digits, text[back / 4]) - digits) >> back % 4 & 1)
            TRY(load_turn(c, c->next - 1 - back, json_array_get(saved, 2), &at, err));
    return STOKER_OK;
}

void source_cursors_free(source_cursor *cursors, int count)
{
    for (int k = 0; cursors && k < count; k++)
        buffer_free(&cursors[k].owed);
    free(cursors);
}
