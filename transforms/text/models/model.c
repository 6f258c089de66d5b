#include "transforms/text/models/model.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"

static const model_type *const types[] = {&bpe_type, &unigram_type, &wordpiece_type,
                                          &word_level_type};

/* Older files do not name the type. */
static const model_type *type_of(const node *spec)
{
    const node *name = node_get(spec, "type"), *vocab = node_get(spec, "vocab");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (node_is(name, types[i]->name))
            return types[i];
    if (name || !vocab)
        return NULL;
    if (node_get(spec, "merges"))
        return &bpe_type;
    if (vocab->type == NODE_LIST)
        return &unigram_type;
    return node_get(spec, "max_input_chars_per_word") ? &wordpiece_type : &word_level_type;
}

static stoker_status add_token(model *m, trie_entry token, buffer *entries, stoker_error *err)
{
    if (++m->size > ID_LIMIT)
        return FAIL_FILE(err, "`vocab` has more than the limit of %d tokens", ID_LIMIT);
    m->id_limit = (uint32_t)max_i64(m->id_limit, token.id + 1);
    return buffer_append(entries, &token, sizeof token) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status list_tokens(model *m, const node *spec, buffer *entries, stoker_error *err)
{
    const node *vocab;
    TRY(node_need(spec, "vocab", m->type == &unigram_type ? NODE_LIST : NODE_MAP, &vocab, err));
    if (vocab->type == NODE_MAP) {
        FOR_KEYS (key, vocab) {
            trie_entry token = {key->text};
            TRY(node_id(key + 1, &token.id, err));
            TRY(add_token(m, token, entries, err));
        }
        return STOKER_OK;
    }
    FOR_ITEMS (item, vocab) {
        if (item->type != NODE_LIST || item->count != 2 || item[1].type != NODE_TEXT ||
            item[2].type != NODE_NUMBER)
            return FAIL_FILE(err, "item %u of `vocab` is not a token and its score", m->size);
        TRY(add_token(m, (trie_entry){item[1].text, m->size}, entries, err));
    }
    return STOKER_OK;
}

static stoker_status read_vocabulary(model *m, const node *spec, stoker_error *err)
{
    buffer entries = {0};
    stoker_status status = list_tokens(m, spec, &entries, err);
    if (status == STOKER_OK)
        status = trie_build(&m->vocabulary, &entries, err);
    buffer_free(&entries);
    for (unsigned byte = 0; status == STOKER_OK && byte < 256; byte++) {
        char name[8];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        m->fallback_bytes[byte] = trie_find(&m->vocabulary, text_of(name));
    }
    return status;
}

stoker_status model_open(model **out, const node *spec, stoker_error *err)
{
    const model_type *type = type_of(spec);
    if (!type)
        return refuse_component(spec, "model", err);
    model *m = *out = calloc(1, type->size);
    if (!m)
        return FAIL_MEMORY(err);
    m->type = type;
    m->unknown = NO_ID;
    TRY(read_vocabulary(m, spec, err));
    return type->open(m, spec, err);
}

void model_close(model *m)
{
    if (!m)
        return;
    if (m->type->close)
        m->type->close(m);
    trie_free(&m->vocabulary);
    free(m);
}

stoker_status model_read_unknown(model *m, const node *spec, stoker_error *err)
{
    span name = {0};
    TRY(node_text(spec, "unk_token", &name, err));
    m->unknown = trie_find(&m->vocabulary, name);
    return STOKER_OK;
}

stoker_status model_add_unknown(const model *m, span text, numbers *ids, stoker_error *err)
{
    if (m->unknown == NO_ID)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the tokenizer has no token for '%.*s', and no unknown token", SHOWN(text));
    return numbers_add(ids, m->unknown, err);
}

bool model_has_bytes(const model *m, span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (m->fallback_bytes[text.data[i]] == NO_ID)
            return false;
    return true;
}

stoker_status model_add_bytes(const model *m, span text, numbers *ids, stoker_error *err)
{
    for (size_t i = 0; i < text.size; i++)
        TRY(numbers_add(ids, m->fallback_bytes[text.data[i]], err));
    return STOKER_OK;
}
