#include "transforms/text/words.h"

static stoker_status run_passes(words *w, size_t from, size_t end, piece given, numbers *ids,
                                stoker_error *err);

static stoker_status encode_missed(void *user, span word, numbers *ids, stoker_error *err)
{
    words *w = user;
    if (w->cached_from == w->pre.count)
        return w->model->type->encode(w->model, word, ids, err);
    return run_passes(w, w->cached_from, SIZE_MAX, (piece){word}, ids, err);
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
    const bool *joins = bpe_joins_before_marks(w->model);
    const pass *last = w->pre.count > 0 ? &w->pre.passes[w->pre.count - 1] : NULL;
    if (joins && (!last || last->type == PASS_MARK_SPACES || last->type == PASS_PATTERN))
        w->pre.passes[w->pre.count++] =
            (pass){PASS_BEFORE_MARKS, .mark = SPACE_MARK, .joins = joins};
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

stoker_status words_open(words *w, const node *root, stoker_error *err)
{
    const node *spec;
    TRY(node_need(root, "model", NODE_MAP, &spec, err));
    TRY(error_name(pre_tokenizer_read(&w->pre, node_get(root, "pre_tokenizer"), err),
                   "pre_tokenizer", err));
    TRY(error_name(model_open(&w->model, spec, err), "model", err));
    if (w->pre.count > 0 && w->pre.passes[w->pre.count - 1].type == PASS_SPELL_BYTES &&
        bpe_take_plain_bytes(w->model))
        w->pre.count--;
    add_models_cuts(w);
    w->cached_from = place_for_cache(&w->pre);
    w->whole.stride = 2;
    for (size_t i = 0; i < w->whole.stride; i++)
        TRY(numbers_add(&w->whole.bounds, 0, err));
    return word_cache_open(&w->cache, encode_missed, w, err);
}

void words_close(words *w)
{
    word_cache_close(&w->cache);
    buffer_free(&w->whole.bounds.store);
    model_close(w->model);
    pre_tokenizer_free(&w->pre);
}
