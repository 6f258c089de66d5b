#include "transforms/text/added_tokens.h"

#include "base/sizes.h"

typedef struct added_token {
    span content; /* only while the file is read */
    uint32_t id;
    bool single_word, lstrip, rstrip, normalized, special;
} added_token;

static added_token *tokens_of(const added_tokens *a)
{
    return (added_token *)a->list.data;
}

static uint32_t count_of(const added_tokens *a)
{
    return (uint32_t)(a->list.size / sizeof(added_token));
}

/* ---- Reading ---- */

static stoker_status read_token(const node *item, added_token *t, stoker_error *err)
{
    const node *content;
    TRY(node_need(item, "content", NODE_TEXT, &content, err));
    *t = (added_token){content->text, NO_ID};
    TRY(node_flag(item, "single_word", &t->single_word, err));
    TRY(node_flag(item, "lstrip", &t->lstrip, err));
    TRY(node_flag(item, "rstrip", &t->rstrip, err));
    TRY(node_flag(item, "special", &t->special, err));
    t->normalized = !t->special;
    return node_flag(item, "normalized", &t->normalized, err);
}

static stoker_status list_tokens(added_tokens *a, const node *spec, buffer *entries,
                                 stoker_error *err)
{
    if (spec->type != NODE_LIST)
        return FAIL_FILE(err, "it must be a list");
    FOR_ITEMS (item, spec) {
        added_token t;
        TRY(read_token(item, &t, err));
        trie_entry entry = {t.content, count_of(a)};
        if (t.content.size > 0 && (!buffer_append(entries, &entry, sizeof entry) ||
                                   !buffer_append(&a->list, &t, sizeof t)))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

/* As `tokenizers` does, this ignores the ids in the file. New tokens follow the model's. */
static stoker_status give_ids(added_tokens *a, const model *m, stoker_error *err)
{
    uint32_t next = m->size;
    a->id_limit = m->id_limit;
    for (uint32_t i = 0; i < count_of(a); i++) {
        added_token *t = &tokens_of(a)[trie_find(&a->contents, tokens_of(a)[i].content)];
        if (t->id == NO_ID)
            t->id = trie_find(&m->vocabulary, t->content);
        if (t->id == NO_ID)
            t->id = next++;
        a->id_limit = (uint32_t)max_i64(a->id_limit, t->id + 1);
    }
    if (next > ID_LIMIT)
        return FAIL_FILE(err, "there are more than the limit of %d tokens", ID_LIMIT);
    return STOKER_OK;
}

/* The entries get only their sizes, since `texts` moves as it grows. Of tokens that are normalized
 * alike, a special one wins, and then the first; so they are listed in the opposite order. */
static stoker_status list_texts(const added_tokens *a, normalizer *n, buffer *texts,
                                buffer *entries, stoker_error *err)
{
    for (int special = 0; special < 2; special++)
        for (uint32_t i = count_of(a); i-- > 0;) {
            const added_token *t = &tokens_of(a)[i];
            if (t->id == NO_ID || t->normalized != (n != NULL) || t->special != special)
                continue;
            piece changed = {t->content};
            if (n)
                TRY(normalizer_run(n, &changed, err));
            if (changed.text.size == 0)
                return FAIL_FILE(err, "normalizing leaves nothing of '%.*s'", SHOWN(t->content));
            trie_entry entry = {{NULL, changed.text.size}, i};
            if (!text_append(texts, changed.text) || !buffer_append(entries, &entry, sizeof entry))
                return FAIL_MEMORY(err);
        }
    return STOKER_OK;
}

static stoker_status build_search(added_tokens *a, normalizer *n, stoker_error *err)
{
    token_search *s = &a->searches[n != NULL];
    buffer texts = {0}, entries = {0};
    stoker_status status = list_texts(a, n, &texts, &entries, err);
    for (size_t i = 0, at = 0; i < entries.size / sizeof(trie_entry); i++) {
        span *text = &((trie_entry *)entries.data)[i].text;
        text->data = texts.data + at;
        at += text->size;
        s->first_byte = text->data[0];
        s->first_byte_count += !s->first_bytes[s->first_byte];
        s->first_bytes[s->first_byte] = true;
    }
    if (status == STOKER_OK)
        status = trie_build(&s->texts, &entries, err);
    buffer_free(&texts);
    buffer_free(&entries);
    return status;
}

stoker_status added_tokens_read(added_tokens *a, const node *spec, const model *m, normalizer *n,
                                stoker_error *err)
{
    buffer entries = {0};
    stoker_status status = spec ? list_tokens(a, spec, &entries, err) : STOKER_OK;
    if (status == STOKER_OK)
        status = trie_build(&a->contents, &entries, err);
    buffer_free(&entries);
    TRY(status);
    TRY(give_ids(a, m, err));
    TRY(build_search(a, NULL, err));
    return build_search(a, n, err);
}

void added_tokens_free(added_tokens *a)
{
    buffer_free(&a->list);
    trie_free(&a->contents);
    trie_free(&a->searches[0].texts);
    trie_free(&a->searches[1].texts);
}

uint32_t added_tokens_id(const added_tokens *a, span content)
{
    uint32_t number = trie_find(&a->contents, content);
    return number == NO_ID ? NO_ID : tokens_of(a)[number].id;
}

/* ---- Searching ---- */

static size_t next_candidate(const token_search *s, span text, size_t at)
{
    if (s->first_byte_count > 1) {
        while (at < text.size && !s->first_bytes[text.data[at]])
            at++;
        return at;
    }
    const uint8_t *found =
        s->first_byte_count ? memchr(text.data + at, s->first_byte, text.size - at) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

static bool stands_alone(span text, size_t start, size_t end)
{
    return (start == 0 || !is_word_character(character_before(text.data + start).code)) &&
           (end == text.size || !is_word_character(character_at(text.data + end).code));
}

uint32_t added_tokens_next(const added_tokens *a, token_scan *scan, span *before)
{
    const token_search *s = &a->searches[scan->is_normalized];
    span text = scan->text;
    for (size_t start; (start = next_candidate(s, text, scan->searched)) < text.size;) {
        uint32_t number = 0;
        size_t size = trie_longest(&s->texts, TRIE_ROOT, text_from(text, start), &number);
        size_t end = scan->searched = start + (size ? size : 1);
        const added_token *t = &tokens_of(a)[number];
        if (size == 0 || (t->single_word && !stands_alone(text, start, end)))
            continue;
        /* The white space that the last token stripped may hold this one. */
        bool is_stripped = end <= scan->done;
        if (is_stripped && t->lstrip)
            continue;
        *before = text_between(text, scan->done, start > scan->done ? start : scan->done);
        if (t->lstrip)
            *before = without_trailing_space(*before);
        if (!t->rstrip)
            scan->done = end;
        else if (!is_stripped)
            scan->done = text.size - without_leading_space(text_from(text, end)).size;
        return t->id;
    }
    *before = text_from(text, scan->done);
    return NO_ID;
}
