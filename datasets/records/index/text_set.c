#include "datasets/records/index/text_set.h"

#include <xxhash.h>

#include "base/text/unicode.h"

enum { SMALLEST_TABLE = 16 };

typedef struct entry {
    size_t start, size;
    int64_t value;
} entry;

static entry *entry_at(const text_set *set, int64_t number)
{
    return (entry *)set->entries.data + number;
}

int64_t text_set_count(const text_set *set)
{
    return (int64_t)(set->entries.size / sizeof(entry));
}

span text_set_at(const text_set *set, int64_t number)
{
    return (span){set->texts.data + entry_at(set, number)->start, entry_at(set, number)->size};
}

int64_t *text_set_value(const text_set *set, int64_t number)
{
    return &entry_at(set, number)->value;
}

/* Where its number is, or the -1 where it would go. */
static int64_t *slot_of(const text_set *set, span text)
{
    int64_t *table = (int64_t *)set->table.data;
    size_t mask = set->table.size / sizeof *table - 1;
    size_t at = XXH3_64bits(text.data, text.size) & mask;
    while (table[at] >= 0 && !text_equals(text_set_at(set, table[at]), text))
        at = (at + 1) & mask;
    return &table[at];
}

int64_t text_set_find(const text_set *set, span text)
{
    return set->table.size > 0 ? *slot_of(set, text) : -1;
}

int64_t text_set_find_name(const text_set *set, span name)
{
    name_room room;
    int64_t number = text_set_find(set, name);
    for (text_form form = FORM_COMPOSED; number < 0 && form <= FORM_DECOMPOSED; form++)
        number = text_set_find(set, name_in_form(name, form, &room));
    return number;
}

static bool keep_table_half_empty(text_set *set)
{
    size_t slots = set->table.size / sizeof(int64_t);
    if ((size_t)text_set_count(set) < slots / 2)
        return true;
    size_t bytes = (slots ? 2 * slots : SMALLEST_TABLE) * sizeof(int64_t);
    if (!buffer_reserve(&set->table, bytes))
        return false;
    set->table.size = bytes;
    memset(set->table.data, -1, bytes);
    for (int64_t number = 0; number < text_set_count(set); number++)
        *slot_of(set, text_set_at(set, number)) = number;
    return true;
}

int64_t text_set_add(text_set *set, span text)
{
    if (!keep_table_half_empty(set))
        return -1;
    int64_t *slot = slot_of(set, text);
    entry added = {set->texts.size, text.size};
    if (*slot < 0 && buffer_append(&set->texts, text.data, text.size) &&
        buffer_append(&set->entries, &added, sizeof added))
        *slot = text_set_count(set) - 1;
    return *slot;
}

void text_set_clear(text_set *set)
{
    set->texts.size = set->entries.size = set->table.size = 0;
}

void text_set_free(text_set *set)
{
    buffer_free(&set->texts);
    buffer_free(&set->entries);
    buffer_free(&set->table);
}
