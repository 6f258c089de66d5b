#include "datasets/arrays/shard_pairing.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text/text.h"
#include "storage/paths/wildcards.h"

typedef struct shard {
    span key;        /* the part of its name that varies among the field's files */
    size_t position; /* in the field's list */
    data_file file;
} shard;

static bool is_digit(uint8_t c)
{
    return c >= '0' && c <= '9';
}

/* Takes a number without its leading zeros, or else one byte. */
static span take_token(span *text)
{
    while (text->size > 1 && text->data[0] == '0' && is_digit(text->data[1]))
        *text = text_from(*text, 1);
    span token = {text->data, 1};
    while (is_digit(token.data[0]) && token.size < text->size && is_digit(token.data[token.size]))
        token.size++;
    *text = text_from(*text, token.size);
    return token;
}

/* As people count: 2 comes before 10, and is the same as 02. */
static int compare_keys(span a, span b)
{
    while (a.size > 0 && b.size > 0) {
        span x = take_token(&a), y = take_token(&b);
        int order = !is_digit(x.data[0]) || !is_digit(y.data[0]) ? x.data[0] - y.data[0]
                    : x.size != y.size                           ? (x.size < y.size ? -1 : 1)
                                                                 : memcmp(x.data, y.data, x.size);
        if (order != 0)
            return order;
    }
    return (a.size > 0) - (b.size > 0);
}

static int compare_shards(const void *first, const void *second)
{
    const shard *a = first, *b = second;
    int order = compare_keys(a->key, b->key);
    return order != 0 ? order : (a->position > b->position) - (a->position < b->position);
}

/* How many bytes all names begin with, short of cutting a number in two. */
static size_t shared_start(const file_list *list)
{
    const char *first = list->files[0].name;
    size_t size = file_list_shared_start(list);
    while (size > 0 && is_digit((uint8_t)first[size - 1]))
        size--;
    return size;
}

/* The same for their ends, after `start`. */
static size_t shared_end(const file_list *list, size_t start)
{
    span end = text_of(list->files[0].name + start);
    for (size_t i = 1; i < list->count; i++) {
        span name = text_of(list->files[i].name + start);
        size_t same = 0;
        while (same < end.size && same < name.size &&
               name.data[name.size - 1 - same] == end.data[end.size - 1 - same])
            same++;
        end = text_from(end, end.size - same);
    }
    while (end.size > 0 && is_digit(end.data[0]))
        end = text_from(end, 1);
    return end.size;
}

/* What is left of a and a_b is "_b", and of a_y and a_b_y "b_". */
static span without_outer_marks(span key)
{
    span marks = text_of("_-. ");
    while (key.size > 0 && text_has(marks, key.data[0]))
        key = text_from(key, 1);
    while (key.size > 0 && text_has(marks, key.data[key.size - 1]))
        key.size--;
    return key;
}

/* The files in the order of their keys; NULL when memory runs out. */
static shard *sort_shards(const file_list *list)
{
    shard *shards = calloc(list->count, sizeof *shards);
    if (!shards)
        return NULL;
    size_t start = shared_start(list), end = shared_end(list, start);
    for (size_t i = 0; i < list->count; i++) {
        span key = text_of(list->files[i].name + start);
        shards[i] =
            (shard){without_outer_marks((span){key.data, key.size - end}), i, list->files[i]};
    }
    qsort(shards, list->count, sizeof *shards, compare_shards);
    return shards;
}

static bool is_globbed(const field_shards *field)
{
    for (size_t i = 0; i < value_list_count(field->path); i++)
        if (has_wildcards(value_list_at(field->path, i)->text))
            return true;
    return false;
}

static bool has_number(span key)
{
    for (size_t i = 0; i < key.size; i++)
        if (is_digit(key.data[i]))
            return true;
    return false;
}

/* Two fields with the same count of files, and those files in the order of their keys. */
typedef struct pairing {
    const field_shards *leader, *follower;
    const shard *leading, *following;
    size_t count;
} pairing;

static bool keys_agree(const pairing *p, size_t rank)
{
    return compare_keys(p->leading[rank].key, p->following[rank].key) == 0;
}

static bool all_keys_agree(const pairing *p)
{
    for (size_t i = 0; i < p->count; i++)
        if (!keys_agree(p, i))
            return false;
    return true;
}

/* Numbers that run in different orders are in doubt, and so is one that only one field lacks. */
static bool is_in_doubt(const pairing *p, size_t rank)
{
    const shard *a = &p->leading[rank], *b = &p->following[rank];
    bool numbered = has_number(a->key) && has_number(b->key);
    if (a->position != b->position)
        return numbered || keys_agree(p, rank);
    return numbered && keys_agree(p, 0) && !keys_agree(p, rank);
}

static void settle(const pairing *p, const stoker_hooks *hooks)
{
    data_file *followers = p->follower->files->files;
    if (all_keys_agree(p) && (is_globbed(p->leader) || is_globbed(p->follower))) {
        for (size_t i = 0; i < p->count; i++)
            followers[p->leading[i].position] = p->following[i].file;
        return;
    }
    size_t rank = 0;
    while (rank < p->count && !is_in_doubt(p, rank))
        rank++;
    if (rank < p->count)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "field '%s' pairs %s with %s of field '%s', though their names suggest "
                    "otherwise; name both fields' files in the same order, with a list or with "
                    "braces such as {0..10}",
                    p->follower->path->key, followers[p->leading[rank].position].path,
                    p->leading[rank].file.path, p->leader->path->key);
}

static stoker_status follow(const field_shards *leader, const field_shards *follower,
                            const stoker_hooks *hooks, stoker_error *err)
{
    shard *leading = sort_shards(leader->files), *following = sort_shards(follower->files);
    bool ok = leading && following;
    if (ok)
        settle(&(pairing){leader, follower, leading, following, leader->files->count}, hooks);
    free(leading);
    free(following);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

/* Nothing tells in which order the rows of a field that is cut otherwise were joined. */
static stoker_status warn_of_text_order(const field_shards *field, const field_shards *other,
                                        const stoker_hooks *hooks, stoker_error *err)
{
    shard *shards = sort_shards(field->files);
    if (!shards)
        return FAIL_MEMORY(err);
    size_t i = 1;
    while (i < field->files->count && shards[i - 1].position < shards[i].position)
        i++;
    if (i < field->files->count)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "field '%s' reads %s before %s, so its rows may not line up with those of "
                    "field '%s'; name its files in order, with a list or with braces such as "
                    "{0..10}",
                    field->path->key, shards[i].file.path, shards[i - 1].file.path,
                    other->path->key);
    free(shards);
    return STOKER_OK;
}

/* The first field whose count of files is that of `field`, or is not. */
static const field_shards *first_with(const field_shards *fields, size_t count,
                                      const field_shards *field, bool same_count)
{
    for (size_t i = 0; i < count; i++)
        if ((fields[i].files->count == field->files->count) == same_count)
            return &fields[i];
    return NULL;
}

stoker_status shards_pair(const field_shards *fields, size_t count, const stoker_hooks *hooks,
                          stoker_error *err)
{
    for (const field_shards *field = fields; field < fields + count; field++) {
        if (field->files->count < 2)
            continue;
        const field_shards *leader = first_with(fields, count, field, true);
        const field_shards *unlike = first_with(fields, count, field, false);
        if (leader != field)
            TRY(follow(leader, field, hooks, err));
        else if (unlike && is_globbed(field))
            TRY(warn_of_text_order(field, unlike, hooks, err));
    }
    return STOKER_OK;
}
