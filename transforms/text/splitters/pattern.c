#include "transforms/text/splitters/pattern.h"

#include "transforms/text/characters.h"

const char *const behavior_names[] = {"Removed",        "Isolated",   "MergedWithPrevious",
                                      "MergedWithNext", "Contiguous", NULL};

stoker_status pattern_read(pattern *p, const node *component, stoker_error *err)
{
    const node *written, *source;
    TRY(node_need(component, "pattern", NODE_MAP, &written, err));
    bool is_regex = node_get(written, "Regex") != NULL;
    TRY(node_need(written, is_regex ? "Regex" : "String", NODE_TEXT, &source, err));
    if (!is_regex && source->text.size > 0)
        return text_append(&p->literal, source->text) ? STOKER_OK : FAIL_MEMORY(err);
    const known_pattern *known = known_pattern_for(source->text);
    p->find = known ? known->find : NULL;
    return p->find ? STOKER_OK : regex_new(&p->regex, source->text, err);
}

void pattern_free(pattern *p)
{
    regex_free(p->regex);
    buffer_free(&p->literal);
}

/* An empty match does not count where the last one ended. */
static stoker_status next_of_regex(regex *r, span text, size_t from, span *match, stoker_error *err)
{
    bool is_first = !match->data;
    TRY(regex_find(r, text, from, match, err));
    if (is_first || match->data != text.data + from || match->size > 0)
        return STOKER_OK;
    *match = (span){0};
    return from == text.size
               ? STOKER_OK
               : regex_find(r, text, from + character_at(text.data + from).size, match, err);
}

stoker_status pattern_next(const pattern *p, span text, span *match, stoker_error *err)
{
    size_t from = match->data ? (size_t)(match->data - text.data) + match->size : 0;
    if (p->find)
        *match = p->find(text_from(text, from));
    else if (p->regex)
        return next_of_regex(p->regex, text, from, match, err);
    else if (p->literal.size > 0)
        *match =
            (span){memmem(text.data + from, text.size - from, p->literal.data, p->literal.size),
                   p->literal.size};
    return STOKER_OK;
}

/* Gathers the matches and the gaps between them into parts. */
typedef struct gatherer {
    behavior how;
    cuts *out;
    size_t start, end; /* of the part that is open */
    bool after_match;
} gatherer;

static inline bool close_part(gatherer *g)
{
    uint32_t *room = numbers_room(&g->out->bounds, 2);
    if (room && g->end > g->start) {
        room[0] = (uint32_t)g->start;
        room[1] = (uint32_t)g->end;
        g->out->bounds.count += 2;
    }
    g->start = g->end;
    return room != NULL;
}

static inline bool gather(gatherer *g, size_t end, bool is_match)
{
    bool joins = (g->how == BEHAVIOR_WITH_PREVIOUS && is_match && !g->after_match) ||
                 (g->how == BEHAVIOR_WITH_NEXT && !is_match && g->after_match) ||
                 (g->how == BEHAVIOR_CONTIGUOUS && is_match == g->after_match);
    if (!joins && !close_part(g))
        return false;
    if (g->how == BEHAVIOR_REMOVED && is_match)
        g->start = end;
    g->end = end;
    g->after_match = is_match;
    return true;
}

stoker_status pattern_split(const pattern *p, behavior how, bool invert, span text, cuts *out,
                            stoker_error *err)
{
    gatherer g = {how, out};
    out->stride = 2;
    for (span match = {0};;) {
        TRY(pattern_next(p, text, &match, err));
        size_t start = match.data ? (size_t)(match.data - text.data) : text.size;
        if (start > g.end && !gather(&g, start, invert))
            return FAIL_MEMORY(err);
        if (!match.data)
            return close_part(&g) ? STOKER_OK : FAIL_MEMORY(err);
        if (!gather(&g, start + match.size, !invert))
            return FAIL_MEMORY(err);
    }
}
