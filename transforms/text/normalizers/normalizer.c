#include "transforms/text/normalizers/normalizer.h"

#include "base/sizes.h"

/* ---- Changes to the whole text ---- */

static stoker_status strip(change *c, piece *p, buffer *out, stoker_error *err)
{
    span kept = c->strips_left ? without_leading_space(p->text) : p->text;
    *p = piece_part(*p, c->strips_right ? without_trailing_space(kept) : kept);
    return text_append(out, p->text) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status prepend(change *c, piece *p, buffer *out, stoker_error *err)
{
    p->lead += p->lead > 0 ? c->content.size : 0;
    return text_append(out, text_in(&c->content)) && text_append(out, p->text) ? STOKER_OK
                                                                               : FAIL_MEMORY(err);
}

/* A replacement stems from the last character of its match. */
static stoker_status replace(change *c, piece *p, buffer *out, stoker_error *err)
{
    size_t done = 0, lead = 0;
    for (span match = {0};;) {
        TRY(pattern_next(&c->pattern, p->text, &match, err));
        size_t start = match.data ? (size_t)(match.data - p->text.data) : p->text.size;
        if (done < p->lead)
            lead = out->size + (start < p->lead ? start : p->lead) - done;
        if (!text_append(out, text_between(p->text, done, start)) ||
            (match.data && !text_append(out, text_in(&c->content))))
            return FAIL_MEMORY(err);
        if (!match.data)
            break;
        TRY(check_text_size(out->size, err));
        done = start + match.size;
        lead = p->lead > 0 && done <= p->lead ? out->size : lead;
    }
    p->lead = lead;
    return STOKER_OK;
}

static bool append_replacing_byte(change *c, span text, buffer *out)
{
    return text_append_replacing(out, text, c->pattern.literal.data[0], text_in(&c->content));
}

static bool append_spelled(change *c, span text, buffer *out)
{
    (void)c;
    return text_append_spelled(out, text);
}

/* ---- Reading ---- */

static stoker_status add(normalizer *n, change added, stoker_error *err)
{
    if (n->count == MAX_CHANGES)
        return FAIL_FILE(err, "it has more than the limit of %d normalizers", MAX_CHANGES);
    bool only_decomposes = added.append == append_in_form && !added.composes;
    if (n->count == 0)
        n->fused = change_by_rule(character_write);
    if (n->fused_count == n->count && (added.rule || only_decomposes)) {
        n->fused_count++;
        if (added.rule)
            follow_with_rule(&n->fused, &added);
    }
    n->changes[n->count++] = added;
    return STOKER_OK;
}

static change *last_of(normalizer *n)
{
    return &n->changes[n->count - 1];
}

static stoker_status add_with_content(normalizer *n, change_function *apply, const node *spec,
                                      const char *key, stoker_error *err)
{
    const node *content;
    TRY(node_need(spec, key, NODE_TEXT, &content, err));
    TRY(add(n, (change){apply}, err));
    return text_append(&last_of(n)->content, content->text) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_form(normalizer *n, const node *spec, stoker_error *err)
{
    span name = node_get(spec, "type")->text;
    change form = {.append = append_in_form,
                   .composes = text_has(name, 'C'),
                   .is_compatible = text_has(name, 'K')};
    return add(n, form, err);
}

static stoker_status read_bert(normalizer *n, const node *spec, stoker_error *err)
{
    bool clean = true, chinese = true, lower = true;
    TRY(node_flag(spec, "clean_text", &clean, err));
    TRY(node_flag(spec, "handle_chinese_chars", &chinese, err));
    TRY(node_flag(spec, "lowercase", &lower, err));
    bool accents = lower;
    TRY(node_flag(spec, "strip_accents", &accents, err));
    if (clean)
        TRY(add(n, change_by_rule(clean_as_bert), err));
    if (chinese)
        TRY(add(n, change_by_rule(space_out_chinese), err));
    if (accents) {
        TRY(add(n, (change){.append = append_in_form}, err));
        TRY(add(n, change_by_rule(drop_nonspacing_marks), err));
    }
    return lower ? add(n, change_by_rule(lower_case), err) : STOKER_OK;
}

static stoker_status read_byte_level(normalizer *n, const node *spec, stoker_error *err)
{
    (void)spec;
    return add(n, (change){.append = append_spelled}, err);
}

static stoker_status read_precompiled(normalizer *n, const node *spec, stoker_error *err)
{
    const node *table;
    TRY(node_need(spec, "precompiled_charsmap", NODE_TEXT, &table, err));
    TRY(add(n, (change){0}, err));
    return precompiled_read(last_of(n), table->text, err);
}

static stoker_status read_prepend(normalizer *n, const node *spec, stoker_error *err)
{
    return add_with_content(n, prepend, spec, "prepend", err);
}

static stoker_status read_replace(normalizer *n, const node *spec, stoker_error *err)
{
    TRY(add_with_content(n, replace, spec, "content", err));
    change *c = last_of(n);
    TRY(pattern_read(&c->pattern, spec, err));
    if (c->pattern.literal.size == 1 && c->content.size <= MAX_CHARACTER_SIZE)
        c->append = append_replacing_byte;
    return STOKER_OK;
}

static stoker_status read_strip(normalizer *n, const node *spec, stoker_error *err)
{
    change c = {strip};
    TRY(node_flag(spec, "strip_left", &c.strips_left, err));
    TRY(node_flag(spec, "strip_right", &c.strips_right, err));
    return add(n, c, err);
}

static stoker_status read_sequence(normalizer *n, const node *spec, stoker_error *err)
{
    const node *list;
    TRY(node_need(spec, "normalizers", NODE_LIST, &list, err));
    FOR_ITEMS (item, list)
        TRY(normalizer_read(n, item, err));
    return STOKER_OK;
}

static const struct {
    const char *name;
    stoker_status (*read)(normalizer *n, const node *spec, stoker_error *err);
    character_rule *rule; /* for one that has nothing to read */
} types[] = {
    {"BertNormalizer", read_bert},
    {"ByteLevel", read_byte_level},
    {"Lowercase", .rule = lower_case},
    {"NFC", read_form},
    {"NFD", read_form},
    {"NFKC", read_form},
    {"NFKD", read_form},
    {"Nmt", .rule = clean_as_nmt},
    {"Precompiled", read_precompiled},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
    {"Sequence", read_sequence},
    {"Strip", read_strip},
    {"StripAccents", .rule = drop_marks},
};

stoker_status normalizer_read(normalizer *n, const node *spec, stoker_error *err)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (node_is(node_get(spec, "type"), types[i].name))
            return types[i].read ? error_name(types[i].read(n, spec, err), types[i].name, err)
                                 : add(n, change_by_rule(types[i].rule), err);
    return spec ? refuse_component(spec, "normalizer", err) : STOKER_OK;
}

void normalizer_free(normalizer *n)
{
    for (change *c = n->changes; c < n->changes + n->count; c++) {
        pattern_free(&c->pattern);
        buffer_free(&c->content);
        buffer_free(&c->scratch);
    }
    buffer_free(&n->joined);
    buffer_free(&n->texts[0]);
    buffer_free(&n->texts[1]);
}

/* ---- Running ---- */

static stoker_status apply_by_appending(change *c, piece *p, buffer *out, stoker_error *err)
{
    if (p->lead > 0 && !c->append(c, text_between(p->text, 0, p->lead), out))
        return FAIL_MEMORY(err);
    p->lead = out->size;
    out->size = 0;
    return c->append(c, p->text, out) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status run_changes(normalizer *n, piece *changed, stoker_error *err)
{
    for (size_t i = 0; i < n->count && changed->text.size > 0; i++) {
        change *c = &n->changes[i];
        buffer *out = &n->texts[i % 2];
        out->size = 0;
        TRY((c->append ? apply_by_appending : c->apply)(c, changed, out, err));
        TRY(check_text_size(out->size, err));
        changed->text = text_in(out);
        changed->lead = changed->lead < out->size ? changed->lead : out->size;
        while (changed->lead < out->size && is_continuation(out->data[changed->lead]))
            changed->lead++;
    }
    return STOKER_OK;
}

static stoker_status append_fused(normalizer *n, span text, stoker_error *err)
{
    while (text.size > 0) {
        size_t ascii = ascii_prefix(text), end = ascii;
        /* Marks that a dropped character stood between are put in order together. */
        while (end < text.size &&
               (text.data[end] >= 0x80 || n->fused.ascii[text.data[end]] == ASCII_DROPPED))
            end++;
        piece rest = {text_between(text, ascii, end)};
        TRY(run_changes(n, &rest, err));
        if (!append_mapped(&n->fused, (span){text.data, ascii}, &n->joined) ||
            !text_append(&n->joined, rest.text))
            return FAIL_MEMORY(err);
        text = text_from(text, end);
    }
    return check_text_size(n->joined.size, err);
}

stoker_status normalizer_run(normalizer *n, piece *changed, stoker_error *err)
{
    if (n->count < 2 || n->fused_count < n->count)
        return run_changes(n, changed, err);
    piece first = {text_between(changed->text, 0, changed->lead)};
    TRY(run_changes(n, &first, err));
    n->joined.size = 0;
    TRY(append_fused(n, changed->text, err));
    *changed = (piece){text_in(&n->joined), first.text.size};
    return STOKER_OK;
}
