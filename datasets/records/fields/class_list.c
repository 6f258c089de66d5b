#include "datasets/records/fields/class_list.h"

#include "base/error.h"
#include "datasets/json_text.h"

static stoker_status append_name(buffer *names, span name)
{
    name = text_trimmed(name);
    bool ok = name.size == 0 ||
              (buffer_append(names, name.data, name.size) && buffer_append(names, "", 1));
    return ok ? STOKER_OK : STOKER_ERROR_MEMORY;
}

static stoker_status read_separated(span cell, span separator, buffer *names)
{
    for (const uint8_t *end;
         cell.size > 0 && (end = memmem(cell.data, cell.size, separator.data, separator.size));) {
        span name = {cell.data, (size_t)(end - cell.data)};
        TRY(append_name(names, name));
        cell = text_from(cell, name.size + separator.size);
    }
    return append_name(names, cell);
}

/* Python encloses a text in apostrophes unless it holds one. */
static bool respell_as_json(span cell, buffer *json)
{
    bool ok = true;
    uint8_t open = 0;
    for (size_t i = 0; ok && i < cell.size; i++) {
        uint8_t c = cell.data[i];
        if (c == '\\' && i + 1 < cell.size) {
            c = cell.data[++i];
            ok = c == '\'' || buffer_append(json, "\\", 1);
        } else if (open ? c == open : c == '"' || c == '\'') {
            open = open ? 0 : c;
            c = '"';
        } else if (c == '"') {
            ok = buffer_append(json, "\\", 1);
        }
        ok = ok && buffer_append(json, &c, 1);
    }
    return ok;
}

static stoker_status append_items(const json_t *list, buffer *names)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_string(item))
            TRY(append_name(names, text_of(json_string_value(item))));
        else if (!json_is_integer(item))
            return STOKER_ERROR_DATA;
        else if (!buffer_printf(names, "%lld%c", (long long)json_integer_value(item), '\0'))
            return STOKER_ERROR_MEMORY;
    }
    return json_is_array(list) ? STOKER_OK : STOKER_ERROR_DATA;
}

stoker_status class_list_read(span cell, const char *separator, buffer *names)
{
    names->size = 0;
    if (separator)
        return read_separated(cell, text_of(separator), names);
    json_t *list;
    if (!respell_as_json(cell, names) ||
        !json_text_parse((span){names->data, names->size}, 0, &list, NULL))
        return STOKER_ERROR_MEMORY;
    names->size = 0;
    stoker_status status = append_items(list, names);
    json_decref(list);
    return status;
}

bool class_list_next(span *names, span *name)
{
    if (names->size == 0)
        return false;
    *name = text_of((const char *)names->data);
    *names = text_from(*names, name->size + 1);
    return true;
}
