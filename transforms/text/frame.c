#include "transforms/text/frame.h"

#include "base/random.h"
#include "base/sizes.h"
#include "transforms/text/word_cache.h"

enum { MAX_PADDING = 1 << 24 };

/* ---- Reading ---- */

static stoker_status add_id(numbers *list, const node *written, stoker_error *err)
{
    uint32_t id;
    TRY(node_id(written, &id, err));
    return numbers_add(list, id, err);
}

static stoker_status add_named(numbers *list, const node *spec, const char *key, stoker_error *err)
{
    const node *pair;
    TRY(node_need(spec, key, NODE_LIST, &pair, err));
    if (pair->count != 2 || pair[1].type != NODE_TEXT)
        return FAIL_FILE(err, "`%s` must be a token and its id", key);
    return add_id(list, &pair[2], err);
}

static stoker_status add_special(numbers *list, const node *spec, const node *item,
                                 stoker_error *err)
{
    const node *name, *specials, *ids;
    TRY(node_need(node_get(item, "SpecialToken"), "id", NODE_TEXT, &name, err));
    TRY(node_need(spec, "special_tokens", NODE_MAP, &specials, err));
    FOR_KEYS (key, specials) {
        if (!text_equals(key->text, name->text))
            continue;
        TRY(node_need(key + 1, "ids", NODE_LIST, &ids, err));
        FOR_ITEMS (id, ids)
            TRY(add_id(list, id, err));
        return STOKER_OK;
    }
    return FAIL_FILE(err, "`special_tokens` lacks '%.*s'", SHOWN(name->text));
}

static stoker_status read_template(frame *f, const node *spec, stoker_error *err)
{
    const node *items;
    TRY(node_need(spec, "single", NODE_LIST, &items, err));
    int texts = 0;
    FOR_ITEMS (item, items) {
        if (node_is(node_get(node_get(item, "Sequence"), "id"), "A"))
            texts++;
        else
            TRY(add_special(texts ? &f->closing : &f->opening, spec, item, err));
    }
    if (texts != 1)
        return FAIL_FILE(err, "a template that has the text %d times is not supported", texts);
    return STOKER_OK;
}

static stoker_status read_processor(frame *f, const node *spec, stoker_error *err)
{
    const node *type = node_get(spec, "type"), *list;
    if (!spec || node_is(type, "ByteLevel")) /* which only moves offsets */
        return STOKER_OK;
    if (node_is(type, "Sequence")) {
        TRY(node_need(spec, "processors", NODE_LIST, &list, err));
        FOR_ITEMS (item, list)
            TRY(read_processor(f, item, err));
        return STOKER_OK;
    }
    if (f->opening.count + f->closing.count > 0)
        return FAIL_FILE(err, "a second post-processor that adds tokens is not supported");
    if (node_is(type, "TemplateProcessing"))
        return read_template(f, spec, err);
    if (!node_is(type, "BertProcessing") && !node_is(type, "RobertaProcessing"))
        return refuse_component(spec, "post-processor", err);
    TRY(add_named(&f->opening, spec, "cls", err));
    return add_named(&f->closing, spec, "sep", err);
}

static stoker_status read_side(const node *spec, bool *is_left, stoker_error *err)
{
    static const char *const sides[] = {"Right", "Left", NULL};
    int side = 0;
    TRY(node_choice(spec, "direction", sides, &side, err));
    *is_left = side == 1;
    return STOKER_OK;
}

static stoker_status read_truncation(frame *f, const node *spec, stoker_error *err)
{
    static const char *const strategies[] = {"LongestFirst", "OnlyFirst", NULL};
    int unused;
    TRY(node_choice(spec, "strategy", strategies, &unused, err));
    TRY(node_count(spec, "max_length", &f->max_length, err));
    if (spec && f->max_length == 0)
        return FAIL_FILE(err, "`max_length` must be at least 1");
    return read_side(spec, &f->cuts_left, err);
}

/* One text alone is the longest of its batch. */
static stoker_status read_padding(frame *f, const node *spec, stoker_error *err)
{
    static const char *const strategies[] = {"BatchLongest", NULL};
    const node *strategy = node_get(spec, "strategy");
    int unused;
    if (!spec)
        return STOKER_OK;
    TRY(node_get(strategy, "Fixed") ? node_count(strategy, "Fixed", &f->pad_length, err)
                                    : node_choice(spec, "strategy", strategies, &unused, err));
    TRY(node_count(spec, "pad_to_multiple_of", &f->pad_multiple, err));
    if (f->pad_length > MAX_PADDING || f->pad_multiple > MAX_PADDING)
        return FAIL_FILE(err, "it is more than the limit of %d", MAX_PADDING);
    TRY(node_id(node_get(spec, "pad_id"), &f->pad_id, err));
    return read_side(spec, &f->pads_left, err);
}

stoker_status frame_read(frame *f, const node *root, stoker_error *err)
{
    TRY(error_name(read_processor(f, node_get(root, "post_processor"), err), "post_processor",
                   err));
    TRY(error_name(read_truncation(f, node_get(root, "truncation"), err), "truncation", err));
    return error_name(read_padding(f, node_get(root, "padding"), err), "padding", err);
}

void frame_free(frame *f)
{
    buffer_free(&f->opening.store);
    buffer_free(&f->closing.store);
}

uint64_t frame_fingerprint(const frame *f)
{
    int64_t facts[] = {f->max_length, f->pad_length, f->pad_multiple, (int64_t)f->opening.count};
    uint64_t print = 0;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        print = derive_seed(print, (uint64_t)facts[i]);
    for (size_t i = 0; i < f->closing.count; i++)
        print = derive_seed(print, numbers_of(&f->closing)[i]);
    return print;
}

static int64_t limit_of(const numbers *ids)
{
    int64_t limit = 0;
    for (size_t i = 0; i < ids->count; i++)
        limit = max_i64(limit, (numbers_of(ids)[i] & CACHED_ID_MASK) + 1);
    return limit;
}

int64_t frame_id_limit(const frame *f)
{
    return max_i64(max_i64(limit_of(&f->opening), limit_of(&f->closing)), f->pad_id + 1);
}

/* ---- Writing ---- */

static size_t length_unpadded(const frame *f, size_t count)
{
    int64_t length = (int64_t)(f->opening.count + count + f->closing.count);
    return (size_t)(f->max_length > 0 ? min_i64(length, f->max_length) : length);
}

size_t frame_length(const frame *f, size_t count)
{
    size_t length = length_unpadded(f, count);
    size_t padded = f->pad_length > 0 ? (size_t)f->pad_length : length;
    padded = round_up(padded, (size_t)max_i64(f->pad_multiple, 1));
    return padded > length ? padded : length;
}

static int64_t *widen(const numbers *list, size_t first, size_t count, int64_t *out)
{
    const uint32_t *ids = numbers_of(list);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) /* a fixed count, for which the compiler uses vectors */
        for (size_t j = 0; j < 8; j++)
            out[i + j] = ids[first + i + j] & CACHED_ID_MASK;
    for (; i < count; i++)
        out[i] = ids[first + i] & CACHED_ID_MASK;
    return out + count;
}

void frame_write(const frame *f, const numbers *ids, int64_t *out)
{
    size_t length = length_unpadded(f, ids->count), padding = frame_length(f, ids->count) - length;
    size_t kept = length - f->opening.count - f->closing.count;
    for (size_t i = 0; i < padding; i++)
        out[f->pads_left ? i : length + i] = f->pad_id;
    out = widen(&f->opening, 0, f->opening.count, out + (f->pads_left ? padding : 0));
    out = widen(ids, f->cuts_left ? ids->count - kept : 0, kept, out);
    widen(&f->closing, 0, f->closing.count, out);
}
