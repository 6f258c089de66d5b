/* Unigram takes the run of tokens whose scores have the highest sum. */
#include <math.h>
#include <stdlib.h>

#include "transforms/text/characters.h"
#include "transforms/text/models/model.h"

#define UNKNOWN_PENALTY 10.0

enum { AHEAD = 3, USUAL_DEPTH = 7 }; /* bytes, for prefetching */

/* The best path that ends at one place in the word, by its last token. */
typedef struct path {
    double score;
    uint32_t size; /* 0 while there is none */
    uint32_t id;
} path;

typedef struct unigram {
    model base;
    double *scores, unknown_score;
    bool byte_fallback;
    buffer paths;
} unigram;

static stoker_status open_unigram(model *m, const node *spec, stoker_error *err)
{
    unigram *u = (unigram *)m;
    const node *vocab = node_get(spec, "vocab"), *unknown = node_get(spec, "unk_id");
    if (!(u->scores = calloc(m->size + 1, sizeof *u->scores)))
        return FAIL_MEMORY(err);
    double lowest = INFINITY, *score = u->scores;
    FOR_ITEMS (item, vocab)
        lowest = fmin(lowest, *score++ = item[2].number);
    u->unknown_score = lowest - UNKNOWN_PENALTY;
    if (unknown)
        TRY(node_id(unknown, &m->unknown, err));
    if (unknown && m->unknown >= m->size)
        return FAIL_FILE(err, "`unk_id` is not in the vocabulary");
    return node_flag(spec, "byte_fallback", &u->byte_fallback, err);
}

static bool offer(path *best, path candidate)
{
    bool is_better = best->size == 0 || candidate.score > best->score;
    if (is_better)
        *best = candidate;
    return is_better;
}

/* Extends the best path to the start of `rest` by each token. False if that needs an unknown token
 * and there is none. */
static bool extend(const unigram *u, span rest, size_t character_size, path *paths)
{
    const trie *vocabulary = &u->base.vocabulary;
    double so_far = paths[0].score;
    bool has_character = false;
    trie_walk walk = TRIE_ROOT;
    for (uint32_t size = 1; size <= rest.size && trie_step(vocabulary, &walk, rest.data[size - 1]);
         size++) {
        if (walk.id == NO_ID)
            continue;
        offer(&paths[size], (path){u->scores[walk.id] + so_far, size, walk.id});
        has_character |= size == character_size;
    }
    path unknown = {u->unknown_score + so_far, (uint32_t)character_size, u->base.unknown};
    return has_character || !offer(&paths[character_size], unknown) || unknown.id != NO_ID;
}

/* Makes each path on the best one tell of the token that starts there, and not ends. */
static void turn_around(path *paths, size_t end)
{
    for (path token = paths[end]; end > 0;) {
        end -= token.size;
        path before = paths[end];
        paths[end] = token;
        token = before;
    }
}

static stoker_status add_unknown_run(const unigram *u, span run, numbers *ids, stoker_error *err)
{
    uint32_t id = trie_find(&u->base.vocabulary, run);
    if (id != NO_ID)
        return numbers_add(ids, id, err);
    return u->byte_fallback && model_has_bytes(&u->base, run)
               ? model_add_bytes(&u->base, run, ids, err)
               : model_add_unknown(&u->base, run, ids, err);
}

static stoker_status encode_unigram(model *m, span word, numbers *ids, stoker_error *err)
{
    unigram *u = (unigram *)m;
    if (!buffer_reserve(&u->paths, (word.size + 1) * sizeof(path)))
        return FAIL_MEMORY(err);
    path *paths = memset(u->paths.data, 0, (word.size + 1) * sizeof(path));
    trie_prefetch(&m->vocabulary, word, 2 * (size_t)USUAL_DEPTH);
    for (size_t at = 0, size; at < word.size; at += size) {
        size = character_at(word.data + at).size;
        if (at + AHEAD < word.size)
            trie_prefetch(&m->vocabulary, text_from(word, at + AHEAD), USUAL_DEPTH);
        if (!extend(u, text_from(word, at), size, paths + at))
            return model_add_unknown(m, (span){word.data + at, size}, ids, err);
    }
    turn_around(paths, word.size);
    for (size_t at = 0, end; at < word.size; at = end) {
        end = at + paths[at].size;
        if (paths[at].id != m->unknown) {
            TRY(numbers_add(ids, paths[at].id, err));
            continue;
        }
        while (end < word.size && paths[end].id == m->unknown)
            end += paths[end].size;
        TRY(add_unknown_run(u, text_between(word, at, end), ids, err));
    }
    return STOKER_OK;
}

static void close_unigram(model *m)
{
    unigram *u = (unigram *)m;
    free(u->scores);
    buffer_free(&u->paths);
}

const model_type unigram_type = {"Unigram", sizeof(unigram), open_unigram, encode_unigram,
                                 close_unigram};
