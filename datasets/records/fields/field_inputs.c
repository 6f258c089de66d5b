/* The columns that a table's fields and its `where` read. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text/numbers.h"
#include "base/text/unicode.h"
#include "datasets/json_text.h"
#include "datasets/records/fields/field_segments.h"
#include "storage/paths/paths.h"

static stoker_status add_input(field_set *set, field_input input, stoker_error *err)
{
    if (field_input_count(set) == MAX_INPUTS)
        return FAIL_AT(input.written, err, "more than the limit of %d columns", MAX_INPUTS);
    int64_t position;
    if (!parse_integer(input.name, &position) || position < 0)
        input.numbering = IS_NAME;
    input.position = input.numbering == IS_NAME ? 0 : (size_t)position;
    return buffer_append(&set->inputs, &input, sizeof input) ? STOKER_OK : FAIL_MEMORY(err);
}

/* ---- Defaults ---- */

static bool spell_list(const value *v, buffer *out)
{
    parsed_number unused;
    if (v->type == VALUE_NULL)
        return buffer_printf(out, "null");
    if (v->type == VALUE_TEXT)
        return !v->quoted && number_read(text_of(v->text), NUMBER_PLAIN, &unused)
                   ? buffer_printf(out, "%s", v->text)
                   : json_text_append(out, text_of(v->text));
    bool is_map = v->type == VALUE_MAP, ok = buffer_printf(out, is_map ? "{" : "[");
    for (size_t i = 0; ok && i < v->count; i++)
        ok = buffer_append(out, ", ", i ? 2 : 0) &&
             (!is_map ||
              (json_text_append(out, text_of(v->items[i]->key)) && buffer_printf(out, ": "))) &&
             spell_list(v->items[i], out);
    return ok && buffer_printf(out, is_map ? "}" : "]");
}

/* A default is read as the same text in a cell would be. */
static stoker_status spell_default(field_spec *spec, const value *v, const char **text,
                                   stoker_error *err)
{
    *text = v ? v->text : NULL;
    if (!v || v->type == VALUE_TEXT || v->type == VALUE_NULL)
        return STOKER_OK;
    if (field_is_vector(spec))
        return FAIL_AT(v, err, "expected a number");
    if (!spell_list(v, &spec->spelt_default))
        return FAIL_MEMORY(err);
    *text = (const char *)spec->spelt_default.data;
    return STOKER_OK;
}

/* ---- Fields ---- */

static stoker_status add_entry(field_set *set, field_spec *spec, const value *item,
                               stoker_error *err)
{
    if (item->type != VALUE_TEXT)
        return FAIL_AT(item, err, "expected a column's name");
    size_t first = spec->columns.count;
    stoker_status status = braces_expand(item->text, &spec->columns, err);
    if (status != STOKER_OK) {
        value_locate(item, err);
        return status;
    }
    input_numbering numbering = spec->columns.count - first > 1 ? MAY_BE_POSITION
                                : item->quoted                  ? IS_NAME
                                                                : IS_POSITION;
    for (size_t i = first; i < spec->columns.count; i++)
        TRY(add_input(set, (field_input){spec->columns.items[i], item, spec, numbering}, err));
    return STOKER_OK;
}

static stoker_status add_vector(field_set *set, field_spec *spec, stoker_error *err)
{
    spec->as = spec->as == AS_UNSET ? AS_FLOAT : spec->as;
    if (!field_is_number(spec) || spec->from->count == 0)
        return FAIL_AT(spec->from, err,
                       "a list of one or more columns makes a vector, `as: float` or `as: int`");
    for (size_t i = 0; i < spec->from->count; i++)
        TRY(add_entry(set, spec, spec->from->items[i], err));
    const value *given = spec->fallback;
    bool has_each = given && given->type == VALUE_LIST;
    if (has_each && given->count != spec->columns.count)
        return FAIL_AT(given, err, "expected one number, or one for each of the %zu columns",
                       spec->columns.count);
    field_input *inputs = (field_input *)set->inputs.data + spec->first_input;
    for (size_t i = 0; i < spec->columns.count; i++)
        TRY(spell_default(spec, has_each ? given->items[i] : given, &inputs[i].fallback, err));
    return STOKER_OK;
}

static stoker_status add_field(field_set *set, field_spec *spec, stoker_error *err)
{
    spec->first_input = field_input_count(set);
    if (field_is_vector(spec))
        return add_vector(set, spec, err);
    field_input input = {column_name(spec), spec->from ? spec->from : spec->config, spec,
                         spec->from && !spec->from->quoted ? IS_POSITION : IS_NAME};
    TRY(spell_default(spec, spec->fallback, &input.fallback, err));
    if (spec->is_bound)
        input.fallback = "nan";
    return add_input(set, input, err);
}

stoker_status field_set_list_inputs(field_set *set, const value *where, stoker_error *err)
{
    TRY(field_set_add_bounds(set, err));
    for (int i = 0; i < set->count; i++)
        TRY(add_field(set, &set->specs[i], err));
    set->first_condition = field_input_count(set);
    if (where && where->type != VALUE_MAP)
        return FAIL_AT(where, err, "expected a map, such as {score: {min: 3}, language: [en, de]}");
    if (where && !(set->conditions = calloc(where->count + 1, sizeof *set->conditions)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; where && i < where->count; i++) {
        const value *item = where->items[i];
        if (item->type == VALUE_NULL) /* as anywhere in a config, it takes the key out */
            continue;
        condition *c = &set->conditions[field_input_count(set) - set->first_condition];
        TRY(add_input(set, (field_input){item->key, item, NULL, MAY_BE_POSITION}, err));
        TRY(condition_read(item, term_for_cells, NULL, c, err));
    }
    return STOKER_OK;
}

uint64_t hash_value(uint64_t hash, const value *v)
{
    if (!v)
        return hash;
    hash = derive_seed(hash_text(hash_text(hash, v->key), v->text), 2 * v->type + v->quoted);
    for (size_t i = 0; i < v->count; i++)
        hash = hash_value(hash, v->items[i]);
    return mix_bits(hash);
}

/* Without quotes, so that the same condition from YAML and from Python takes the same states. */
static uint64_t hash_condition(const value *v)
{
    uint64_t hash = hash_text(hash_text(0, v->key), v->text);
    for (size_t i = 0; i < v->count; i++)
        hash += hash_condition(v->items[i]);
    return mix_bits(hash);
}

uint64_t field_set_hash_conditions(const field_set *set, uint64_t seed)
{
    uint64_t sum = 0; /* since their order means nothing */
    for (int i = set->first_condition; i < field_input_count(set); i++)
        sum += hash_condition(field_input_at(set, i)->written);
    return sum ? derive_seed(seed, sum) : seed;
}

/* ---- Names ---- */

short_text field_input_user(const field_input *input)
{
    short_text user = {"`where`"};
    if (input->spec)
        snprintf(user.text, sizeof user.text, "field '%s'", input->spec->config->key);
    return user;
}

static span past_gaps(span name)
{
    while (name.size > 0 && text_has(text_of(" _-"), name.data[0]))
        name = text_from(name, 1);
    return name;
}

bool names_are_alike(span a, span b)
{
    name_room rooms[2];
    a = past_gaps(name_in_form(text_trimmed(a), FORM_COMPOSED, &rooms[0]));
    b = past_gaps(name_in_form(text_trimmed(b), FORM_COMPOSED, &rooms[1]));
    while (a.size > 0 && b.size > 0 && text_matches((span){a.data, 1}, (span){b.data, 1})) {
        a = past_gaps(text_from(a, 1));
        b = past_gaps(text_from(b, 1));
    }
    return a.size == 0 && b.size == 0;
}
