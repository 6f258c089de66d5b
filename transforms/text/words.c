#include "transforms/text/words.h"

enum { COMMON_WORDS = 1 << 16 };

static stoker_status run_passes(words *w, size_t from, size_t end, piece given, numbers *ids,
                                stoker_error *err);

static stoker_status encode_missed(void *user, word_group *group, numbers *ids, stoker_error *err)
{
    words *w = user;
    if (w->cached_from == w->pre.count && w->model->type->encode_group)
        return w->model->type->encode_group(w->model, group, ids, err);
    for (size_t i = 0; i < group->count; i++) {
        TRY(run_passes(w, w->cached_from, SIZE_MAX, (piece){group->words[i]}, ids, err));
        group->bounds[i + 1] = ids->count;
    }
    return STOKER_OK;
}

static stoker_status look_up_whole(words *w, span text, numbers *ids, stoker_error *err)
{
    numbers_of(&w->whole.bounds)[1] = (uint32_t)text.size;
    return word_cache_encode(&w->cache, text, &w->whole, ids, err);
}

/* Goes to the cache on reaching the pass `end`, or else to the model after the last one. */
static stoker_status run_passes(words *w, size_t from, size_t end, piece given, numbers *ids,
                                stoker_error *err)
{
    if (from == end)
        return look_up_whole(w, given.text, ids, err);
    if (from == w->pre.count)
        return w->model->type->encode(w->model, given.text, ids, err);
    pass *p = &w->pre.passes[from];
    if (!pass_cuts(p)) {
        TRY(pass_rewrite(p, &given, err));
        return run_passes(w, from + 1, end, given, ids, err);
    }
    TRY(pass_cut(p, given.text, err));
    if (from + 1 == end)
        return word_cache_encode(&w->cache, given.text, &p->parts, ids, err);
    for (size_t i = 0; i < cuts_count(&p->parts); i++)
        TRY(run_passes(w, from + 1, end, piece_part(given, cuts_part(&p->parts, given.text, i)),
                       ids, err));
    return STOKER_OK;
}

stoker_status words_encode(words *w, piece given, numbers *ids, stoker_error *err)
{
    return given.text.size > 0 ? run_passes(w, 0, w->cached_from, given, ids, err) : STOKER_OK;
}

/* Llama 2's kind leaves the whole text as one word, which no cache could help with. */
static void add_models_cuts(words *w)
{
    const bool *joins = bpe_joins(w->model);
    const pass *last = w->pre.count > 0 ? &w->pre.passes[w->pre.count - 1] : NULL;
    if (joins && (!last || last->type == PASS_MARK_SPACES || last->type == PASS_PATTERN))
        w->pre.passes[w->pre.count++] = (pass){PASS_UNJOINED, .joins = joins};
}

/* As early as the pieces are words, but after all that depends on where they stand. */
static size_t place_for_cache(const pre_tokenizer *pre)
{
    size_t place = 0;
    bool has_words = false;
    for (size_t i = 0; i < pre->count; i++) {
        const pass *p = &pre->passes[i];
        if ((pass_cuts(p) && !has_words) || p->prepend == PREPEND_FIRST)
            place = i + 1;
        has_words |= p->type == PASS_SPLITTER;
    }
    return place;
}

/* Appends the word that would most likely become this token. */
static bool append_word_for(const words *w, bool is_spelled, span token, buffer *text)
{
    const pass *next = &w->pre.passes[w->cached_from];
    span mark = {next->mark, character_at(next->mark).size};
    if (w->cached_from < w->pre.count && next->type == PASS_MARK_SPACES)
        return !text_begins(token, mark) || text_append(text, text_from(token, mark.size));
    return is_spelled ? text_append_unspelled(text, token) : text_append(text, token);
}

static bool list_common_words(const words *w, bool is_spelled, const node *vocab, buffer *text,
                              cuts *parts)
{
    size_t seen = 0;
    for (const node *item = vocab + 1; item < vocab + vocab->extent && seen++ < COMMON_WORDS;) {
        size_t start = text->size;
        uint32_t *bounds = numbers_room(&parts->bounds, 2);
        if (!bounds || !append_word_for(w, is_spelled, item[vocab->type == NODE_LIST].text, text))
            return false;
        bounds[0] = (uint32_t)start;
        bounds[1] = (uint32_t)text->size;
        parts->bounds.count += text->size > start ? 2 : 0;
        item += vocab->type == NODE_LIST ? item->extent : 2;
    }
    return true;
}

/* Most words are one token, and a vocabulary starts with the frequent ones. Meeting those once here
 * spares each worker that. A word that fails is left to fail in its sample. */
static stoker_status learn_common_words(words *w, bool is_spelled, const node *vocab,
                                        stoker_error *err)
{
    buffer text = {0};
    cuts parts = {.stride = 2};
    numbers ids = {0};
    bool ok =
        list_common_words(w, is_spelled, vocab, &text, &parts) &&
        word_cache_encode(&w->cache, text_in(&text), &parts, &ids, NULL) != STOKER_ERROR_MEMORY;
    buffer_free(&text);
    buffer_free(&parts.bounds.store);
    buffer_free(&ids.store);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status words_open(words *w, const node *root, stoker_error *err)
{
    const node *spec;
    TRY(node_need(root, "model", NODE_MAP, &spec, err));
    TRY(error_name(pre_tokenizer_read(&w->pre, node_get(root, "pre_tokenizer"), err),
                   "pre_tokenizer", err));
    TRY(error_name(model_open(&w->model, spec, err), "model", err));
    bool takes_bytes = w->pre.count > 0 &&
                       w->pre.passes[w->pre.count - 1].type == PASS_SPELL_BYTES &&
                       bpe_take_plain_bytes(w->model);
    w->pre.count -= takes_bytes;
    add_models_cuts(w);
    w->cached_from = place_for_cache(&w->pre);
    w->whole.stride = 2;
    for (size_t i = 0; i < w->whole.stride; i++)
        TRY(numbers_add(&w->whole.bounds, 0, err));
    TRY(word_cache_open(&w->cache, w->model->size, encode_missed, w, err));
    return learn_common_words(w, takes_bytes, node_get(spec, "vocab"), err);
}

void words_close(words *w)
{
    word_cache_close(&w->cache);
    buffer_free(&w->whole.bounds.store);
    model_close(w->model);
    pre_tokenizer_free(&w->pre);
}
