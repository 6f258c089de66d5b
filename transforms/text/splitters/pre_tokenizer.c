#include "transforms/text/splitters/pre_tokenizer.h"

#include "base/sizes.h"

/* ---- Reading ---- */

static stoker_status add(pre_tokenizer *p, pass added, stoker_error *err)
{
    if (p->count == MAX_PASSES)
        return FAIL_FILE(err, "it has more than the limit of %d passes", MAX_PASSES);
    p->passes[p->count++] = added;
    return STOKER_OK;
}

static stoker_status add_splitter(pre_tokenizer *p, splitter *split, stoker_error *err)
{
    return add(p, (pass){PASS_SPLITTER, split}, err);
}

static stoker_status add_finder(pre_tokenizer *p, finder *find, int how, bool invert,
                                stoker_error *err)
{
    return add(p, (pass){PASS_PATTERN, .pattern = {find}, (behavior)how, invert}, err);
}

static stoker_status read_character(const node *spec, const char *key, span *out, stoker_error *err)
{
    const node *n;
    TRY(node_need(spec, key, NODE_TEXT, &n, err));
    *out = n->text;
    if (out->size == 0 || character_at(out->data).size != out->size)
        return FAIL_FILE(err, "`%s` must be one character", key);
    return STOKER_OK;
}

static stoker_status read_byte_level(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    bool prefix_space = true, use_regex = true;
    TRY(node_flag(spec, "add_prefix_space", &prefix_space, err));
    TRY(node_flag(spec, "use_regex", &use_regex, err));
    if (prefix_space)
        TRY(add(p, (pass){PASS_PREFIX_SPACE}, err));
    pass *last = p->count > 0 ? &p->passes[p->count - 1] : NULL;
    if (use_regex && last && last->pattern.find == find_digit && last->how == BEHAVIOR_ISOLATED)
        *last = (pass){PASS_SPLITTER, split_as_smollm};
    else if (use_regex)
        TRY(add_splitter(p, split_as_gpt2, err));
    return add(p, (pass){PASS_SPELL_BYTES}, err);
}

static stoker_status read_metaspace(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    static const char *const schemes[] = {"always", "first", "never", NULL};
    span mark;
    bool prefix_space = true, split = true;
    int scheme = PREPEND_ALWAYS;
    TRY(read_character(spec, "replacement", &mark, err));
    TRY(node_flag(spec, "add_prefix_space", &prefix_space, err));
    TRY(node_flag(spec, "split", &split, err));
    TRY(node_choice(spec, "prepend_scheme", schemes, &scheme, err));
    pass marking = {PASS_MARK_SPACES, .prepend = prefix_space ? scheme : PREPEND_NEVER};
    memcpy(marking.mark, mark.data, mark.size);
    TRY(add(p, marking, err));
    marking.type = PASS_BEFORE_MARKS;
    return split ? add(p, marking, err) : STOKER_OK;
}

static stoker_status read_split(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    const node *needed;
    int how = 0;
    bool invert = false;
    span source = {0};
    TRY(node_need(spec, "behavior", NODE_TEXT, &needed, err));
    TRY(node_choice(spec, "behavior", behavior_names, &how, err));
    TRY(node_flag(spec, "invert", &invert, err));
    TRY(node_text(node_get(spec, "pattern"), "Regex", &source, err));
    const known_pattern *known = known_pattern_for(source);
    if (known && known->split && (how == BEHAVIOR_ISOLATED || (how == BEHAVIOR_REMOVED && invert)))
        return add_splitter(p, known->split, err);
    TRY(add_finder(p, NULL, how, invert, err));
    return pattern_read(&p->passes[p->count - 1].pattern, spec, err);
}

static stoker_status read_delimiter(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    span delimiter;
    TRY(read_character(spec, "delimiter", &delimiter, err));
    TRY(add_finder(p, NULL, BEHAVIOR_REMOVED, false, err));
    return text_append(&p->passes[p->count - 1].pattern.literal, delimiter) ? STOKER_OK
                                                                            : FAIL_MEMORY(err);
}

static stoker_status read_digits(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    bool apart = false;
    TRY(node_flag(spec, "individual_digits", &apart, err));
    return add_finder(p, find_digit, apart ? BEHAVIOR_ISOLATED : BEHAVIOR_CONTIGUOUS, false, err);
}

static stoker_status read_punctuation(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    int how = BEHAVIOR_ISOLATED;
    TRY(node_choice(spec, "behavior", behavior_names, &how, err));
    return add_finder(p, find_punctuation, how, false, err);
}

static stoker_status read_whitespace(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    (void)spec;
    return add_finder(p, find_word_or_symbols, BEHAVIOR_REMOVED, true, err);
}

static stoker_status read_sequence(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    const node *list;
    TRY(node_need(spec, "pretokenizers", NODE_LIST, &list, err));
    FOR_ITEMS (item, list)
        TRY(pre_tokenizer_read(p, item, err));
    return STOKER_OK;
}

static const struct {
    const char *name;
    stoker_status (*read)(pre_tokenizer *p, const node *spec, stoker_error *err);
    splitter *split; /* for one that has nothing to read */
} types[] = {
    {"BertPreTokenizer", .split = split_as_bert},
    {"ByteLevel", read_byte_level},
    {"CharDelimiterSplit", read_delimiter},
    {"Digits", read_digits},
    {"Metaspace", read_metaspace},
    {"Punctuation", read_punctuation},
    {"Sequence", read_sequence},
    {"Split", read_split},
    {"Whitespace", read_whitespace},
    {"WhitespaceSplit", .split = split_at_space},
};

stoker_status pre_tokenizer_read(pre_tokenizer *p, const node *spec, stoker_error *err)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (node_is(node_get(spec, "type"), types[i].name))
            return types[i].read ? error_name(types[i].read(p, spec, err), types[i].name, err)
                                 : add_splitter(p, types[i].split, err);
    return spec ? refuse_component(spec, "pre-tokenizer", err) : STOKER_OK;
}

void pre_tokenizer_free(pre_tokenizer *p)
{
    for (pass *each = p->passes; each < p->passes + p->count; each++) {
        pattern_free(&each->pattern);
        buffer_free(&each->parts.bounds.store);
        buffer_free(&each->text);
    }
}

/* ---- Running ---- */

static span mark_of(const pass *p)
{
    return (span){p->mark, character_at(p->mark).size};
}

stoker_status pass_cut(pass *p, span text, stoker_error *err)
{
    p->parts.bounds.count = 0;
    if (p->type == PASS_PATTERN)
        return pattern_split(&p->pattern, p->how, p->invert, text, &p->parts, err);
    bool done = p->type == PASS_SPLITTER   ? p->split(text, &p->parts)
                : p->type == PASS_UNJOINED ? split_unjoined(text, p->joins, &p->parts)
                                           : split_before_marks(text, mark_of(p), &p->parts);
    return done ? STOKER_OK : FAIL_MEMORY(err);
}

static span prefix_for(const pass *p, piece given)
{
    if (p->type == PASS_SPELL_BYTES || given.text.data[0] == ' ')
        return (span){0};
    if (p->type == PASS_PREFIX_SPACE)
        return text_of(" ");
    bool prepends = p->prepend == PREPEND_ALWAYS || (p->prepend == PREPEND_FIRST && given.lead > 0);
    return prepends && !text_begins(given.text, mark_of(p)) ? mark_of(p) : (span){0};
}

static bool append_rewritten(pass *p, span text)
{
    if (p->type == PASS_MARK_SPACES)
        return text_append_replacing(&p->text, text, ' ', mark_of(p));
    return (p->type == PASS_SPELL_BYTES ? text_append_spelled : text_append)(&p->text, text);
}

stoker_status pass_rewrite(pass *p, piece *changed, stoker_error *err)
{
    piece given = *changed;
    p->text.size = 0;
    if (!text_append(&p->text, prefix_for(p, given)) ||
        (given.lead > 0 && !append_rewritten(p, text_between(given.text, 0, given.lead))))
        return FAIL_MEMORY(err);
    changed->lead = given.lead > 0 ? p->text.size : 0;
    if (!append_rewritten(p, text_from(given.text, given.lead)))
        return FAIL_MEMORY(err);
    changed->text = text_in(&p->text);
    return check_text_size(p->text.size, err);
}
