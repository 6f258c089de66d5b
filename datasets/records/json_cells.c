#include "datasets/records/json_cells.h"

/* The size of the string, the bare word or the single mark that `text` starts with. */
static size_t token_size(span text)
{
    size_t size = 1;
    span marks = text_of("{}[],:\" \t\r\n");
    if (text.data[0] == '"') {
        while (size < text.size && text.data[size] != '"')
            size += text.data[size] == '\\' ? 2 : 1;
        return size < text.size ? size + 1 : text.size;
    }
    while (!text_has(marks, text.data[0]) && size < text.size && !text_has(marks, text.data[size]))
        size++;
    return size;
}

/* Python writes NaN, Infinity and integers of any size, which jansson refuses. As strings they keep
 * their meaning here. */
static bool quote_odd_numbers(span line, buffer *out)
{
    out->size = 0;
    for (span token; line.size > 0; line = text_from(line, token.size)) {
        token = (span){line.data, token_size(line)};
        parsed_number number;
        bool odd = text_is_among(token, "NaN Infinity -Infinity") ||
                   (token.size > LONGEST_SAFE_INTEGER &&
                    number_read(token, NUMBER_PLAIN, &number) && number.spelt_as_integer);
        if (!buffer_append(out, "\"", odd) || !buffer_append(out, token.data, token.size) ||
            !buffer_append(out, "\"", odd))
            return false;
    }
    return true;
}

bool json_cells_parse(span text, buffer *scratch, json_t **root, json_error_t *why)
{
    if (!json_text_parse(text, JSON_ALLOW_NUL, root, why))
        return false;
    if (*root || text.size == 0)
        return true;
    if (!quote_odd_numbers(text, scratch))
        return false;
    json_replace_lone_surrogates(scratch->data, scratch->size);
    return json_text_parse((span){scratch->data, scratch->size}, JSON_ALLOW_NUL, root, why);
}

/* The member of that very name, or else of a like one; or a list's item of that number. */
static json_t *find_member(json_t *object, span name)
{
    parsed_number n;
    if (json_is_array(object) && number_read(name, NUMBER_PLAIN, &n) && n.is_whole)
        return json_array_get(object,
                              (size_t)n.integer + (n.integer < 0 ? json_array_size(object) : 0));
    for (int exact = 1; exact >= 0; exact--)
        for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
            if ((exact ? text_equals : names_are_alike)(text_of(json_object_iter_key(at)), name))
                return json_object_iter_value(at);
    return NULL;
}

json_t *json_cells_find(json_t *object, const char *name)
{
    for (;;) {
        json_t *found = json_object_get(object, name);
        found = found ? found : find_member(object, text_of(name));
        const char *dot = strchr(name, '.');
        if (found || !dot)
            return found;
        object = find_member(object, (span){(const uint8_t *)name, (size_t)(dot - name)});
        name = dot + 1;
    }
}

/* Leaves `*out` NULL unless the name leads through a list, each of whose items has the rest. */
static bool gather_values(json_t *root, const char *name, json_t **out)
{
    json_t *list = root, *item;
    for (const char *dot; json_is_object(list) && (dot = strchr(name, '.')); name = dot + 1)
        list = find_member(list, (span){(const uint8_t *)name, (size_t)(dot - name)});
    if (!json_is_array(list) || strchr("-0123456789", name[0]))
        return true;
    bool ok = (*out = json_array()) != NULL;
    for (size_t i = 0; ok && (item = json_cells_find(json_array_get(list, i), name)); i++)
        ok = json_array_append(*out, item) == 0;
    if (json_array_size(*out) < json_array_size(list)) {
        json_decref(*out);
        *out = NULL;
    }
    return ok;
}

bool json_cells_gather(json_t *root, const char *name, const field_spec *spec)
{
    json_t *list = NULL;
    if (!spec || (spec->as != AS_ARRAY && spec->as != AS_CLASSES) || !json_is_object(root) ||
        json_cells_find(root, name))
        return true;
    return gather_values(root, name, &list) &&
           (!list || json_object_set_new_nocheck(root, name, list) == 0);
}

bool json_cell_append(buffer *out, const json_t *item)
{
    if (json_is_string(item))
        return buffer_append(out, json_string_value(item), json_string_length(item));
    if (json_is_integer(item))
        return buffer_printf(out, "%lld", (long long)json_integer_value(item));
    return !item || json_is_null(item) || json_text_append_value(out, item);
}

bool json_cell_is_nothing(const field_input *input, const json_t *item)
{
    return !item || json_is_null(item) ||
           (json_is_string(item) && json_string_length(item) == 0 && input->spec &&
            input->spec->as != AS_TEXT);
}
