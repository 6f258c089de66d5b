/* WordPiece takes the longest token again and again. WordLevel knows only whole words. */
#include "transforms/text/characters.h"
#include "transforms/text/models/model.h"

enum { USUAL_DEPTH = 12 };

typedef struct wordpiece {
    model base;
    trie_walk after_prefix; /* where the tokens that continue a word begin */
    bool can_continue;
    int64_t max_characters;
} wordpiece;

static stoker_status open_wordpiece(model *m, const node *spec, stoker_error *err)
{
    wordpiece *w = (wordpiece *)m;
    span prefix = text_of("##");
    w->max_characters = 100;
    TRY(node_text(spec, "continuing_subword_prefix", &prefix, err));
    TRY(node_count(spec, "max_input_chars_per_word", &w->max_characters, err));
    w->after_prefix = TRIE_ROOT;
    w->can_continue = trie_follow(&m->vocabulary, &w->after_prefix, prefix);
    return model_read_unknown(m, spec, err);
}

static bool is_too_long(const wordpiece *w, span word)
{
    int64_t characters = 0;
    if ((int64_t)word.size <= w->max_characters)
        return false;
    for (size_t i = 0; i < word.size; i++)
        characters += !is_continuation(word.data[i]);
    return characters > w->max_characters;
}

static stoker_status encode_wordpiece(model *m, span word, numbers *ids, stoker_error *err)
{
    const wordpiece *w = (const wordpiece *)m;
    if (is_too_long(w, word))
        return model_add_unknown(m, word, ids, err);
    trie_prefetch(&m->vocabulary, word, USUAL_DEPTH);
    size_t first = ids->count;
    for (size_t at = 0, size; at < word.size; at += size) {
        uint32_t id = NO_ID;
        size = at > 0 && !w->can_continue
                   ? 0
                   : trie_longest(&m->vocabulary, at ? w->after_prefix : TRIE_ROOT,
                                  text_from(word, at), &id);
        if (size == 0) {
            ids->count = first;
            return model_add_unknown(m, word, ids, err);
        }
        TRY(numbers_add(ids, id, err));
    }
    return STOKER_OK;
}

static stoker_status encode_word_level(model *m, span word, numbers *ids, stoker_error *err)
{
    uint32_t id = trie_find(&m->vocabulary, word);
    return id == NO_ID ? model_add_unknown(m, word, ids, err) : numbers_add(ids, id, err);
}

const model_type wordpiece_type = {"WordPiece", sizeof(wordpiece), open_wordpiece,
                                   encode_wordpiece};
const model_type word_level_type = {"WordLevel", sizeof(model), model_read_unknown,
                                    encode_word_level};
