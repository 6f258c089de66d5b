/* Following a name such as "messages.0.content" into a schema. */
#include "base/error.h"
#include "datasets/columns/plan/file_layout.h"

enum { NAMES_SHOWN = 20 };

static bool is_leaf_named(const file_layout *layout, int node, const char *name, node_type type)
{
    const schema_node *n = layout_node(layout, node);
    return text_equals(schema_name(&layout->schema, node), text_of(name)) &&
           (n->type == (int)type || n->type == NODE_NULL);
}

static bool is_file(const file_layout *layout, int node)
{
    if (layout_node(layout, node)->end != node + 3)
        return false;
    int bytes = is_leaf_named(layout, node + 1, "bytes", NODE_BYTES) ? 1 : 2;
    return is_leaf_named(layout, node + bytes, "bytes", NODE_BYTES) &&
           is_leaf_named(layout, node + 3 - bytes, "path", NODE_TEXT);
}

static bool holds_only_numbers(const file_layout *layout, int node)
{
    while (layout_node(layout, node)->type == NODE_LIST)
        node++;
    return layout_node(layout, node)->type == NODE_NUMBER;
}

source_form form_of_node(const file_layout *layout, int node)
{
    switch (layout_node(layout, node)->type) {
    case NODE_STRUCT:
        return is_file(layout, node) ? FORM_FILE : FORM_NESTED;
    case NODE_LIST:
        return holds_only_numbers(layout, node) ? FORM_ARRAY : FORM_NESTED;
    case NODE_NUMBER:
        return FORM_NUMBER;
    case NODE_TEXT:
        return FORM_TEXT;
    case NODE_BYTES:
        return FORM_BYTES;
    default:
        return FORM_NULL;
    }
}

const char *form_name(source_form form)
{
    static const char *const names[] = {[FORM_ABSENT] = "nothing",
                                        [FORM_NULL] = "only nulls",
                                        [FORM_NUMBER] = "numbers",
                                        [FORM_TEXT] = "text",
                                        [FORM_BYTES] = "bytes",
                                        [FORM_FILE] = "files",
                                        [FORM_ARRAY] = "lists of numbers",
                                        [FORM_NESTED] = "lists or structs"};
    return names[form];
}

const schema_node *unsupported_leaf(const file_layout *layout, int node)
{
    for (int i = node; i < layout_node(layout, node)->end; i++)
        if (layout_node(layout, i)->type == NODE_UNSUPPORTED)
            return layout_node(layout, i);
    return NULL;
}

/* ---- Walking ---- */

typedef struct walk {
    const file_layout *layout;
    const field_input *input;
    span rest; /* of the name */
    bool is_over;
    column_source *out;
} walk;

static span next_part(span rest)
{
    const uint8_t *dot = rest.size ? memchr(rest.data, '.', rest.size) : NULL;
    return (span){rest.data, dot ? (size_t)(dot - rest.data) : rest.size};
}

static void pass(walk *w, size_t size)
{
    w->is_over = size == w->rest.size;
    w->rest = text_from(w->rest, size + !w->is_over);
}

/* How much of `rest` the name stands for; or -1. A name may have dots itself. */
static int64_t exact_match(span name, span rest)
{
    return name.size <= rest.size && text_equals(name, (span){rest.data, name.size}) &&
                   (name.size == rest.size || rest.data[name.size] == '.')
               ? (int64_t)name.size
               : -1;
}

static int64_t loose_match(span name, span rest)
{
    span part = next_part(rest);
    return names_are_alike(name, rest)   ? (int64_t)rest.size
           : names_are_alike(name, part) ? (int64_t)part.size
                                         : -1;
}

/* Steps to the member with the longest match, and gives how many have one as long. */
static int enter_member(walk *w, int64_t (*match)(span name, span rest))
{
    int parent = w->out->node, count = 0, found = 0;
    int64_t longest = 0;
    for (int i = parent + 1; i < layout_node(w->layout, parent)->end;
         i = layout_node(w->layout, i)->end) {
        int64_t size = match(schema_name(&w->layout->schema, i), w->rest);
        if (size >= longest) {
            count = size == longest ? count + 1 : 1;
            longest = size;
            found = i;
        }
    }
    if (count == 1) {
        w->out->node = found;
        pass(w, (size_t)longest);
    }
    return count;
}

static bool enter_column_by_position(walk *w)
{
    int node = 1, end = layout_node(w->layout, 0)->end;
    for (size_t i = 0; i < w->input->position && node < end; i++)
        node = layout_node(w->layout, node)->end;
    w->is_over = node < end;
    w->out->node = w->is_over ? node : 0;
    return w->is_over;
}

static stoker_status enter_list(walk *w, stoker_error *err)
{
    column_source *s = w->out;
    parsed_number n;
    span part = next_part(w->rest);
    if (!number_read(part, NUMBER_PLAIN, &n) || !n.is_whole || !strchr("-0123456789", *part.data)) {
        s->top = s->top ? s->top : s->node;
    } else if (s->top || s->pick_count == MAX_PICKS) {
        return FAIL_AT(w->input->written, err,
                       "to take an item of a list, take one of each list around it, of at most %d",
                       MAX_PICKS);
    } else {
        s->picks[s->pick_count++] = (list_pick){s->node, n.integer};
        pass(w, part.size);
    }
    s->node++;
    return STOKER_OK;
}

static stoker_status fail_absent(const walk *w, stoker_error *err)
{
    const file_layout *layout = w->layout;
    int parent = w->out->node, end = layout_node(layout, parent)->end, shown = 0;
    stoker_fail(err, STOKER_ERROR_CONFIG, "%s has no column '%s'", layout->path, w->input->name);
    if (end == parent + 1)
        error_append(err, ", since there is nothing inside %s",
                     form_name(form_of_node(layout, parent)));
    for (int i = parent + 1; i < end && shown <= NAMES_SHOWN; i = layout_node(layout, i)->end) {
        error_append(err, shown ? "," : parent ? "; there it has" : "; it has");
        error_append(err, shown++ < NAMES_SHOWN ? " '%.*s'" : " ...",
                     SHOWN(schema_name(&layout->schema, i)));
    }
    value_locate(w->input->written, err);
    return STOKER_ERROR_CONFIG;
}

/* Leaves `is_over` false where the name leads nowhere. */
static stoker_status follow(walk *w, stoker_error *err)
{
    if (w->input->numbering == IS_POSITION) {
        enter_column_by_position(w);
        return STOKER_OK;
    }
    while (!w->is_over && !node_is_leaf(layout_node(w->layout, w->out->node))) {
        if (layout_node(w->layout, w->out->node)->type == NODE_LIST) {
            TRY(enter_list(w, err));
            continue;
        }
        int count = enter_member(w, exact_match);
        w->out->is_loose |= count == 0;
        count = count ? count : enter_member(w, loose_match);
        if (count > 1)
            return FAIL_AT(w->input->written, err,
                           "%s has %d columns named '%s'; set `from` to a column's number, from 0",
                           w->layout->path, count, w->input->name);
        if (count == 0)
            break;
    }
    /* A writer that saw only nulls does not know what would have been inside. */
    w->is_over |= layout_node(w->layout, w->out->node)->type == NODE_NULL;
    return STOKER_OK;
}

stoker_status source_find(const file_layout *layout, const field_input *input, bool is_needed,
                          column_source *out, stoker_error *err)
{
    *out = (column_source){FORM_ABSENT};
    walk w = {layout, input, text_of(input->name), .out = out};
    TRY(follow(&w, err));
    if (!w.is_over)
        return is_needed ? fail_absent(&w, err) : STOKER_OK;
    const schema_node *refused = unsupported_leaf(layout, out->node);
    if (refused) {
        stoker_fail(err, STOKER_ERROR_UNSUPPORTED, "%s: column '%s' cannot be read (%s)",
                    layout->path, input->name, refused->type_name);
        value_locate(input->written, err);
        return STOKER_ERROR_UNSUPPORTED;
    }
    out->form = !out->top                               ? form_of_node(layout, out->node)
                : holds_only_numbers(layout, out->node) ? FORM_ARRAY
                                                        : FORM_NESTED;
    out->top = out->top ? out->top : out->node;
    return STOKER_OK;
}

bool source_is_lookalike(const file_layout *layout, const file_layout *other, int input,
                         const value *written)
{
    const column_source *own = &layout->sources[input], *meant = &other->sources[input];
    if (own->form == FORM_ABSENT || !own->is_loose || meant->form == FORM_ABSENT || meant->is_loose)
        return false;
    short_text name = node_path(&layout->schema, own->node);
    column_source twin;
    return source_find(other, &(field_input){name.text, written}, false, &twin, NULL) ==
               STOKER_OK &&
           twin.form != FORM_ABSENT && !twin.is_loose && twin.node != meant->node;
}
