#include "loader/schema/collate_options.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

/* The map under `pad` in `{pad: {...}}`, or NULL. */
static const value *padding_asked(const value *asked)
{
    bool is_map = asked && asked->type == VALUE_MAP && asked->count == 1;
    return is_map && strcmp(asked->items[0]->key, "pad") == 0 ? asked->items[0] : NULL;
}

static stoker_status read_choice(const value *asked, collation *collate, stoker_error *err)
{
    int choice = 1;
    if (asked->type == VALUE_NULL)
        return STOKER_OK;
    if (asked->type == VALUE_MAP && !padding_asked(asked))
        return FAIL_AT(asked, err, "expected ragged, pad, or a map such as {pad: {multiple: 8}}");
    if (asked->type != VALUE_MAP)
        TRY(option_read(&(option){.type = OPTION_CHOICE, .words = "ragged|pad"}, asked, &choice,
                        err));
    *collate = choice == 0 ? COLLATE_RAGGED : COLLATE_PAD;
    return STOKER_OK;
}

stoker_status collations_read(const settings *s, const stoker_field *fields, int count,
                              collation *collate, stoker_error *err)
{
    const value *map = s->collate;
    const char *names[MAX_FIELDS];
    for (int i = 0; i < count; i++) {
        names[i] = fields[i].name;
        collate[i] = s->bucket ? COLLATE_PAD : COLLATE_RAGGED;
    }
    if (map && map->type != VALUE_MAP)
        return FAIL_AT(map, err, "expected a map from the names of fields, such as {%s: ...}",
                       fields->name);
    for (size_t k = 0; map && k < map->count; k++) {
        const value *asked = map->items[k];
        int i = 0;
        while (i < count && strcmp(names[i], asked->key) != 0)
            i++;
        if (i == count)
            return fail_unknown(asked, "field", asked->key, names, count, err);
        TRY(read_choice(asked, &collate[i], err));
    }
    return STOKER_OK;
}

stoker_status paddings_read(const value *map, const stages *s, layout *l, stoker_error *err)
{
    for (const batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s);
         f++) {
        if (f->column < 0)
            continue;
        column *c = &l->columns[f->column];
        const value *asked = padding_asked(value_get(map, c->field.name));
        if (asked && c->collate == COLLATE_STACK)
            return FAIL_AT(asked, err,
                           "field '%s' always has the shape %s, so nothing is padded or cut; "
                           "remove this",
                           c->field.name, format_shape(c->field.shape, c->field.ndim).text);
        if (c->collate == COLLATE_PAD)
            TRY(padding_read(asked, &c->field, f->fill, &c->padding, err));
    }
    return STOKER_OK;
}
