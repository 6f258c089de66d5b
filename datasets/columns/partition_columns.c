#include "datasets/columns/partition_columns.h"

#include "base/error.h"

/* Digits alone, so that 1e5 and true stay as they are spelt. */
static bool read_integer(span text, parsed_number *out)
{
    for (size_t i = text_starts_with(text, "-"); i < text.size; i++)
        if (!text_has(text_of("0123456789"), text.data[i]))
            return false;
    return number_read(text, NUMBER_PLAIN, out) && out->is_whole;
}

bool partitions_find_texts(const file_list *files, text_set *texts)
{
    partitions p;
    parsed_number unused;
    for (size_t i = 0; i < files->count; i++) {
        partitions_of_path(files->files[i].path, &p);
        for (const partition *one = p.items; one < p.items + p.count; one++)
            if (one->value.holds == HOLDS_TEXT && !read_integer(bytes_of(&one->value), &unused) &&
                text_set_add(texts, one->name) < 0)
                return false;
    }
    return true;
}

static bool has_column(const column_schema *s, span name)
{
    for (int i = 1; i < schema_count(s); i = schema_at(s, i)->end)
        if (text_matches(schema_name(s, i), name))
            return true;
    return false;
}

stoker_status partitions_add_columns(const partitions *p, const text_set *texts,
                                     column_schema *schema, stoker_error *err)
{
    for (int i = 0, number; i < p->count; i++) {
        span name = p->items[i].name;
        schema_node node = text_set_find(texts, name) >= 0
                               ? (schema_node){NODE_TEXT}
                               : (schema_node){NODE_NUMBER, STOKER_INT64};
        node.defined_at = 1;
        node.leaf = -1 - i;
        if (!has_column(schema, name))
            TRY(schema_add(schema, 0, name, node, &number, err));
    }
    return STOKER_OK;
}

/* A place is the value's definition level, and then the value. */
bool partition_chunk(const partitions *p, const schema_node *leaf, int64_t row_count,
                     chunk_facts *facts, buffer *place)
{
    const column_value *v = &p->items[-1 - leaf->leaf].value;
    chunk_statistics *s = &facts->statistics;
    uint8_t is_there = v->holds == HOLDS_TEXT;
    span bytes = s->low_text = s->high_text = bytes_of(v);
    facts->is_plain = true;
    s->null_count = is_there ? 0 : row_count;
    s->has_bounds = is_there;
    if (is_there && leaf->type == NODE_NUMBER && read_integer(bytes, &s->low)) {
        s->high = s->low;
        bytes = (span){(const uint8_t *)&s->low.integer, sizeof s->low.integer};
    }
    return buffer_append(place, &is_there, 1) && buffer_append(place, bytes.data, bytes.size);
}

void partition_read_row(const chunk_address *chunk, span *text, leaf_row *out)
{
    static const uint8_t null_level = 0;
    bool is_there = chunk->place.size > 0 && chunk->place.data[0];
    *text = text_from(chunk->place, is_there);
    *out = (leaf_row){.entry_count = 1,
                      .definitions = is_there ? NULL : &null_level,
                      .value_count = is_there,
                      .dtype = STOKER_INT64};
    if (chunk->leaf->type != NODE_NUMBER)
        out->texts = text;
    else if (text->size == sizeof(int64_t))
        out->numbers = text->data;
}
