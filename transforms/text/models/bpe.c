/* BPE gives each character of a word its id, and then merges neighbours. */
#include "transforms/text/characters.h"
#include "transforms/text/models/merges.h"
#include "transforms/text/models/model.h"

typedef struct bpe {
    model base;
    merges merges;
    buffer prefix, suffix; /* of characters that continue a word, and that end it */
    bool names_unknown;    /* else characters without a token are dropped */
    bool fuse_unknown, byte_fallback, ignore_merges;
    bool takes_plain_bytes;
    uint32_t byte_ids[256]; /* of a byte's spelling if it takes plain bytes, else of ASCII */
    bool joins[256 * 256];
    bool merges_fallback; /* some merge takes a token such as <0x41> */
    buffer scratch;
} bpe;

/* ---- Reading ---- */

static bool split_merge(const node *item, span *left, span *right)
{
    if (item->type == NODE_LIST && item->count == 2 && item[1].type == NODE_TEXT &&
        item[2].type == NODE_TEXT) {
        *left = item[1].text;
        *right = item[2].text;
        return true;
    }
    if (item->type != NODE_TEXT || !text_has(item->text, ' '))
        return false;
    const uint8_t *space = memchr(item->text.data, ' ', item->text.size);
    *left = (span){item->text.data, (size_t)(space - item->text.data)};
    *right = text_from(item->text, left->size + 1);
    return !text_has(*right, ' ');
}

static bool find_merge(const bpe *b, span left, span right, merge *out)
{
    const trie *vocabulary = &b->base.vocabulary;
    trie_walk walk = TRIE_ROOT;
    if (right.size < b->prefix.size || !trie_follow(vocabulary, &walk, left))
        return false;
    *out = (merge){walk.id, trie_find(vocabulary, right), NO_ID};
    if (trie_follow(vocabulary, &walk, text_from(right, b->prefix.size)))
        out->result = walk.id;
    return out->left != NO_ID && out->right != NO_ID && out->result != NO_ID;
}

static bool is_fallback(span token)
{
    return token.size == strlen("<0x00>") && text_begins(token, text_of("<0x"));
}

static stoker_status list_merges(bpe *b, const node *spec, buffer *list, stoker_error *err)
{
    const node *items;
    TRY(node_need(spec, "merges", NODE_LIST, &items, err));
    FOR_ITEMS (item, items) {
        span left, right;
        merge found;
        if (item->type == NODE_TEXT && text_begins(item->text, text_of("#version")))
            continue;
        if (!split_merge(item, &left, &right))
            return FAIL_FILE(err, "merge %zu is not a pair of tokens", list->size / sizeof found);
        if (!find_merge(b, left, right, &found))
            return FAIL_FILE(err, "the merge of '%.*s' and '%.*s' needs a token that `vocab` lacks",
                             SHOWN(left), SHOWN(right));
        b->joins[256 * left.data[left.size - 1] + right.data[0]] = true;
        b->merges_fallback |= is_fallback(left) || is_fallback(right);
        if (!buffer_append(list, &found, sizeof found))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status read_settings(bpe *b, const node *spec, stoker_error *err)
{
    const node *dropout = node_get(spec, "dropout");
    if (dropout && (dropout->type != NODE_NUMBER || dropout->number != 0))
        return FAIL_FILE(err, "BPE's `dropout` is not supported; set it to null");
    span prefix = {0}, suffix = {0};
    TRY(node_text(spec, "continuing_subword_prefix", &prefix, err));
    TRY(node_text(spec, "end_of_word_suffix", &suffix, err));
    if (!text_append(&b->prefix, prefix) || !text_append(&b->suffix, suffix))
        return FAIL_MEMORY(err);
    TRY(node_flag(spec, "fuse_unk", &b->fuse_unknown, err));
    TRY(node_flag(spec, "byte_fallback", &b->byte_fallback, err));
    TRY(node_flag(spec, "ignore_merges", &b->ignore_merges, err));
    b->names_unknown = node_get(spec, "unk_token") != NULL;
    return model_read_unknown(&b->base, spec, err);
}

static stoker_status open_bpe(model *m, const node *spec, stoker_error *err)
{
    bpe *b = (bpe *)m;
    TRY(read_settings(b, spec, err));
    for (uint8_t c = 0; c < 0x80; c++)
        b->byte_ids[c] = trie_find(&m->vocabulary, (span){&c, 1});
    buffer list = {0};
    stoker_status status = list_merges(b, spec, &list, err);
    if (status == STOKER_OK)
        status = merge_table_build(&b->merges.table, &list, err);
    buffer_free(&list);
    return status;
}

static void close_bpe(model *m)
{
    bpe *b = (bpe *)m;
    merges_free(&b->merges);
    buffer_free(&b->prefix);
    buffer_free(&b->suffix);
    buffer_free(&b->scratch);
}

/* ---- Shortcuts ---- */

static bool has_affixes(const bpe *b)
{
    return b->prefix.size > 0 || b->suffix.size > 0;
}

static span spell(uint8_t byte, uint8_t *room)
{
    return (span){room, character_write(byte_spelling(byte), room)};
}

bool bpe_take_plain_bytes(model *m)
{
    bpe *b = (bpe *)m;
    if (m->type != &bpe_type || has_affixes(b))
        return false;
    uint32_t ids[256];
    for (int byte = 0; byte < 256; byte++) {
        uint8_t room[MAX_CHARACTER_SIZE];
        ids[byte] = trie_find(&m->vocabulary, spell((uint8_t)byte, room));
        if (ids[byte] == NO_ID && (b->names_unknown || b->byte_fallback))
            return false;
    }
    memcpy(b->byte_ids, ids, sizeof ids);
    return b->takes_plain_bytes = true;
}

/* Unknown characters would reach across a cut, so there must be none. */
const bool *bpe_joins(const model *m)
{
    const bpe *b = (const bpe *)m;
    bool can_cut = m->type == &bpe_type && !has_affixes(b) && !b->ignore_merges &&
                   b->byte_fallback && !b->merges_fallback && !b->takes_plain_bytes;
    for (int byte = 0; can_cut && byte < 256; byte++)
        can_cut = m->fallback_bytes[byte] != NO_ID || (byte < 0x80 && b->byte_ids[byte] != NO_ID);
    return can_cut ? b->joins : NULL;
}

/* ---- Encoding ---- */

static uint32_t find_whole(const bpe *b, span word)
{
    if (!b->takes_plain_bytes)
        return trie_find(&b->base.vocabulary, word);
    trie_walk walk = TRIE_ROOT;
    uint8_t room[MAX_CHARACTER_SIZE];
    for (size_t i = 0; i < word.size; i++)
        if (!trie_follow(&b->base.vocabulary, &walk, spell(word.data[i], room)))
            return NO_ID;
    return walk.id;
}

static stoker_status add_plain_bytes(const bpe *b, span word, numbers *ids, stoker_error *err)
{
    uint32_t *room = numbers_room(ids, word.size);
    if (!room)
        return FAIL_MEMORY(err);
    size_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        room[count] = b->byte_ids[word.data[i]];
        count += room[count] != NO_ID;
    }
    ids->count += count;
    return STOKER_OK;
}

static bool add_affixes(bpe *b, span *symbol, bool is_first, bool is_last)
{
    b->scratch.size = 0;
    bool added = (is_first || text_append(&b->scratch, text_in(&b->prefix))) &&
                 text_append(&b->scratch, *symbol) &&
                 (!is_last || text_append(&b->scratch, text_in(&b->suffix)));
    *symbol = text_in(&b->scratch);
    return added;
}

/* An unknown token waits for the next known character, so bytes may get ahead of it. */
static stoker_status add_characters(bpe *b, span word, numbers *ids, stoker_error *err)
{
    const model *m = &b->base;
    span waiting = {0};
    for (size_t at = 0, size; at < word.size; at += size) {
        size = character_at(word.data + at).size;
        span symbol = {word.data + at, size};
        if (has_affixes(b) && !add_affixes(b, &symbol, at == 0, at + size == word.size))
            return FAIL_MEMORY(err);
        uint32_t id =
            symbol.size == 1 ? b->byte_ids[symbol.data[0]] : trie_find(&m->vocabulary, symbol);
        if (id == NO_ID && b->byte_fallback && model_has_bytes(m, symbol)) {
            TRY(model_add_bytes(m, symbol, ids, err));
            continue;
        }
        if (waiting.size > 0 && (id != NO_ID || !b->fuse_unknown))
            TRY(model_add_unknown(m, waiting, ids, err));
        waiting = (span){word.data + at, id == NO_ID && b->names_unknown ? size : 0};
        if (id != NO_ID)
            TRY(numbers_add(ids, id, err));
    }
    return waiting.size > 0 ? model_add_unknown(m, waiting, ids, err) : STOKER_OK;
}

static stoker_status add_unmerged(bpe *b, span word, numbers *ids, stoker_error *err)
{
    uint32_t whole = b->ignore_merges ? find_whole(b, word) : NO_ID;
    if (whole != NO_ID)
        return numbers_add(ids, whole, err);
    return b->takes_plain_bytes ? add_plain_bytes(b, word, ids, err)
                                : add_characters(b, word, ids, err);
}

static stoker_status encode_group(model *m, word_group *group, numbers *ids, stoker_error *err)
{
    bpe *b = (bpe *)m;
    for (size_t i = 0; i < group->count; i++) {
        TRY(add_unmerged(b, group->words[i], ids, err));
        group->bounds[i + 1] = ids->count;
    }
    return merges_apply(&b->merges, group, ids, err);
}

static stoker_status encode_bpe(model *m, span word, numbers *ids, stoker_error *err)
{
    word_group group = {1, {word}, {ids->count}};
    return encode_group(m, &group, ids, err);
}

const model_type bpe_type = {"BPE", sizeof(bpe), open_bpe, encode_bpe, close_bpe, encode_group};
