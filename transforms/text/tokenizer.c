#include "transforms/text/tokenizer.h"

#include <stdlib.h>

#include "transforms/text/added_tokens.h"
#include "transforms/text/words.h"

struct tokenizer {
    added_tokens added;
    normalizer normalizer;
    words words;
    frame frame;
    buffer text; /* a copy that has the slack */
    numbers ids;
};

static stoker_status read_components(tokenizer *t, const node *root, stoker_error *err)
{
    static const char *const versions[] = {"1.0", NULL};
    int unused;
    if (!node_get(root, "model"))
        return FAIL_FILE(err, "it has no `model`, so it is not a tokenizer.json");
    TRY(node_choice(root, "version", versions, &unused, err));
    TRY(error_name(normalizer_read(&t->normalizer, node_get(root, "normalizer"), err), "normalizer",
                   err));
    TRY(frame_read(&t->frame, root, err));
    TRY(words_open(&t->words, root, err));
    return error_name(added_tokens_read(&t->added, node_get(root, "added_tokens"), t->words.model,
                                        &t->normalizer, err),
                      "added_tokens", err);
}

stoker_status tokenizer_new(tokenizer **out, uint8_t *json, size_t size, stoker_error *err)
{
    buffer nodes = {0};
    tokenizer *t = calloc(1, sizeof *t);
    stoker_status status = t ? tree_parse(json, size, &nodes, err) : FAIL_MEMORY(err);
    if (status == STOKER_OK)
        status = read_components(t, (const node *)nodes.data, err);
    buffer_free(&nodes);
    if (status != STOKER_OK)
        tokenizer_free(t);
    *out = status == STOKER_OK ? t : NULL;
    return status;
}

void tokenizer_free(tokenizer *t)
{
    if (!t)
        return;
    added_tokens_free(&t->added);
    normalizer_free(&t->normalizer);
    words_close(&t->words);
    frame_free(&t->frame);
    buffer_free(&t->text);
    buffer_free(&t->ids.store);
    free(t);
}

frame *tokenizer_frame(tokenizer *t)
{
    return &t->frame;
}

uint32_t tokenizer_id(const tokenizer *t, span token)
{
    uint32_t id = added_tokens_id(&t->added, token);
    return id != NO_ID ? id : trie_find(&t->words.model->vocabulary, token);
}

uint32_t tokenizer_id_limit(const tokenizer *t)
{
    return t->added.id_limit;
}

/* What lies between added tokens is normalized and searched again, and then cut into words. */
static stoker_status encode_piece(tokenizer *t, piece whole, bool is_normalized, stoker_error *err)
{
    token_scan scan = {whole.text, is_normalized};
    while (whole.text.size > 0) {
        span before;
        uint32_t id = added_tokens_next(&t->added, &scan, &before);
        piece part = piece_part(whole, before);
        if (is_normalized) {
            TRY(words_encode(&t->words, part, &t->ids, err));
        } else {
            TRY(normalizer_run(&t->normalizer, &part, err));
            TRY(encode_piece(t, part, true, err));
        }
        if (id == NO_ID)
            break;
        TRY(numbers_add(&t->ids, id, err));
    }
    return STOKER_OK;
}

stoker_status tokenizer_encode(tokenizer *t, span text, const numbers **ids, stoker_error *err)
{
    TRY(check_text_size(text.size, err));
    size_t valid = utf8_prefix(text);
    if (valid < text.size)
        return FAIL(err, STOKER_ERROR_DATA, "the text is not UTF-8: its byte %zu is 0x%02x", valid,
                    text.data[valid]);
    *ids = &t->ids;
    t->ids.count = t->text.size = 0;
    if (!text_append(&t->text, text))
        return FAIL_MEMORY(err);
    piece whole = {text_in(&t->text), text.size > 0 ? character_at(text.data).size : 0};
    return encode_piece(t, whole, false, err);
}
