/* Finishing a record, once no more members can join it. */
#include "base/error.h"
#include "datasets/records/row.h"
#include "datasets/tar/member_grouper.h"
#include "storage/sample_file.h"

static void explain_missing(const member_grouper *g, const field_spec *spec, span key, span stray,
                            stoker_error *why)
{
    bool is_one_key = spec->extension_count == 2 && tar_key_in(spec, 1).size > 0;
    span wanted = is_one_key ? spec->extensions[1] : text_of(spec->from->text);
    stoker_fail(why, STOKER_ERROR_DATA, "sample '%.*s' has no member '%.*s.%.*s' for field '%s'",
                SHOWN(key), SHOWN(key), SHOWN(wanted), spec->config->key);
    if (stray.size > 0)
        error_append(why, "; it has '%.*s.%.*s'", SHOWN(key), SHOWN(stray));
    if (text_has(stray, '.'))
        error_append(why, ", whose key is cut short at the first dot in its name; if the keys have "
                          "dots, set `key_ends: last_dot`");
    else if (!g->in->builder)
        error_append(why, "; in a stream the members of a sample must lie close together, as "
                          "`tar --sort=name` puts them");
}

static bool set_problem(const member_grouper *g, record_block *b, int64_t index, int field)
{
    const field_spec *spec = &g->fields->specs[field];
    record r;
    block_get(b, index, &r);
    const column_value *v = &r.values[field];
    stoker_error why;
    if (v->holds == HOLDS_NOTHING && v->size == KEY_ABSENT)
        stoker_fail(
            &why, STOKER_ERROR_DATA,
            "%.*s.%.*s: the key '%.*s' is missing, null or empty; give field '%s' a `default`",
            SHOWN(r.key), SHOWN(spec->extensions[v->extension]),
            SHOWN(tar_key_in(spec, v->extension)), spec->config->key);
    else if (v->holds == HOLDS_NOTHING)
        explain_missing(g, spec, r.key, text_at(b, *stray_of(g, b, index)), &why);
    else if (v->size == SPECIAL)
        stoker_fail(&why, STOKER_ERROR_DATA,
                    "%.*s.%.*s: a link or a sparse file; make the archive with `tar --dereference "
                    "--hard-dereference`, and without --sparse",
                    SHOWN(r.key), SHOWN(spec->extensions[v->extension]));
    else
        stoker_fail(&why, STOKER_ERROR_DATA, "%.*s.%.*s: larger than the limit of %s", SHOWN(r.key),
                    SHOWN(spec->extensions[v->extension]), format_bytes(MAX_VALUE_BYTES).text);
    return block_set_problem(b, index, why.message);
}

static bool put_defaults(const field_set *fields, record_block *b, int64_t index)
{
    for (int i = 0; i < b->field_count; i++) {
        const field_input *input = field_input_at(fields, fields->specs[i].first_input);
        if (block_values(b, index)[i].holds == HOLDS_NOTHING && input->fallback &&
            !block_put(b, index, i,
                       cell_for_field(input, (column_value){HOLDS_NOTHING}, NUMBER_PLAIN)))
            return false;
    }
    return true;
}

/* The first field with no member that can be read gives the record its problem. */
bool grouper_close_record(const member_grouper *g, record_block *b, int64_t index)
{
    column_value *values = block_values(b, index);
    if (!put_defaults(g->fields, b, index))
        return false;
    for (int i = 0, faults = 0; i < b->field_count; i++) {
        if (values[i].holds != HOLDS_NOTHING && (uint64_t)values[i].size <= MAX_VALUE_BYTES)
            continue;
        if (faults++ == 0 && !set_problem(g, b, index, i))
            return false;
        values[i] = (column_value){HOLDS_NOTHING};
    }
    return true;
}
