#include "base/config/value_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"

/* What is not quoted is a boolean or a number if it reads as one. */
static json_t *scalar_to_json(const value *v)
{
    if (v->quoted)
        return json_string(v->text);
    if (strcasecmp(v->text, "true") == 0 || strcasecmp(v->text, "false") == 0)
        return json_boolean(strcasecmp(v->text, "true") == 0);
    json_t *number = json_loads(v->text, JSON_DECODE_ANY, NULL);
    if (json_is_number(number))
        return number;
    json_decref(number);
    return json_string(v->text);
}

/* NULL when memory runs out, or for a text that is not UTF-8. */
static json_t *to_json(const value *v)
{
    if (v->type == VALUE_NULL || v->type == VALUE_TEXT)
        return v->type == VALUE_NULL ? json_null() : scalar_to_json(v);
    json_t *json = v->type == VALUE_MAP ? json_object() : json_array();
    for (size_t i = 0; json && i < v->count; i++) {
        json_t *item = to_json(v->items[i]);
        if (v->type == VALUE_MAP ? json_object_set_new(json, v->items[i]->key, item)
                                 : json_array_append_new(json, item)) {
            json_decref(json);
            return NULL;
        }
    }
    return json;
}

stoker_status value_write_json(const value *v, buffer *out, stoker_error *err)
{
    json_watch_begin();
    json_t *json = v ? to_json(v) : json_object();
    bool had_memory = json_watch_end();
    if (!json && v && had_memory)
        return FAIL_AT(v, err, "holds a text that is not UTF-8");
    bool written =
        had_memory && json_append(json, JSON_ENCODE_ANY, out) && buffer_append(out, "", 1);
    json_decref(json);
    return written ? STOKER_OK : FAIL_MEMORY(err);
}

json_t *json_hex(uint64_t number)
{
    return json_sprintf("%016" PRIx64, number);
}

bool json_is_hex(const json_t *json, uint64_t number)
{
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, number);
    return json_is_string(json) && strcmp(json_string_value(json), text) == 0;
}
