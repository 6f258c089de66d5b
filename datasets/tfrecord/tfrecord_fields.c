#include "datasets/tfrecord/tfrecord_fields.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/records/content_use.h"
#include "datasets/records/index/text_set.h"
#include "datasets/tfrecord/feature_cell.h"
#include "datasets/tfrecord/frames.h"

enum { RECORDS_SEEN = 256, BYTES_SEEN = 8 << 20, MOST_FEATURES = 1 << 16 };

/* What was seen of one feature. */
typedef struct sighting {
    feature_type type;
    field_use content;          /* of byte strings */
    bool has_several, has_none; /* values, in some record */
} sighting;

typedef struct sightings {
    text_set names;
    buffer list; /* of sighting, one for each name */
    buffer features, values;
} sightings;

static stoker_status note_feature(sightings *s, const feature *f, stoker_error *err)
{
    int64_t number = text_set_add(&s->names, f->name);
    if (number < 0 || ((size_t)number * sizeof(sighting) == s->list.size &&
                       !buffer_append(&s->list, &(sighting){.content = AS_TEXT}, sizeof(sighting))))
        return FAIL_MEMORY(err);
    sighting *seen = (sighting *)s->list.data + number;
    TRY(feature_list_values(f, &s->values, err));
    seen->type = f->type ? f->type : seen->type;
    seen->has_several |= s->values.size > feature_value_size(f->type);
    seen->has_none |= s->values.size == 0;
    if (f->type == FEATURE_BYTES && s->values.size > 0 && seen->content == AS_TEXT)
        seen->content = use_of_content(*(const span *)s->values.data);
    return STOKER_OK;
}

static stoker_status note_record(sightings *s, span content, stoker_error *err)
{
    TRY(example_list_features(content, &s->features, err));
    for (size_t at = 0; at < s->features.size && text_set_count(&s->names) < MOST_FEATURES;
         at += sizeof(feature))
        TRY(note_feature(s, (const feature *)(s->features.data + at), err));
    return STOKER_OK;
}

/* Damage is left to show when the records are read, unless nothing comes before it. */
static stoker_status look_at_start(frame_reader *frames, sightings *s, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    for (int i = 0; status == STOKER_OK && i < RECORDS_SEEN && frames->start < BYTES_SEEN; i++)
        if ((status = frame_next(frames, err)) == STOKER_OK && frames->is_intact)
            status = note_record(s, frames->content, err);
    if (status != STOKER_OK && status != STOKER_END && status != STOKER_ERROR_DATA)
        return status;
    if (text_set_count(&s->names) > 0)
        return STOKER_OK;
    return status == STOKER_ERROR_DATA ? status : FAIL(err, STOKER_ERROR_DATA, "has no features");
}

/* NULL if no record had it. */
static const sighting *find_sighting(const sightings *s, span name)
{
    int64_t number = text_set_find(&s->names, name);
    return number >= 0 && s->list.data ? (const sighting *)s->list.data + number : NULL;
}

static field_use use_of(const sightings *s, const char *name)
{
    const sighting *seen = find_sighting(s, text_of(name));
    const char *dot = strrchr(name, '.');
    bool is_entry = !seen && dot;
    if (is_entry)
        seen = find_sighting(s, (span){(const uint8_t *)name, (size_t)(dot - name)});
    if (!seen)
        return AS_UNSET;
    if (is_entry && strcmp(dot, WHOLE_LIST) == 0)
        return AS_TEXT;
    if (seen->type == FEATURE_BYTES)
        return seen->content;
    return (seen->has_several || seen->has_none) && !is_entry ? AS_ARRAY
           : seen->type == FEATURE_INTS                       ? AS_INT
                                                              : AS_FLOAT;
}

static stoker_status fail_unseen(const sightings *s, const value *field, const char *name,
                                 stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_CONFIG, "the first records have no feature '%s', only", name);
    for (int64_t i = 0; i < text_set_count(&s->names) && i < 20; i++)
        error_append(err, "%s '%.*s'", i ? "," : "", SHOWN(text_set_at(&s->names, i)));
    value_locate(field, err);
    return STOKER_ERROR_CONFIG;
}

static bool is_list_of_texts(const sightings *s, const char *name)
{
    const sighting *seen = find_sighting(s, text_of(name));
    return seen && seen->type == FEATURE_BYTES && seen->content == AS_TEXT && seen->has_several;
}

static bool take_whole_list(value *field, const char *name)
{
    buffer path = {0};
    bool ok = buffer_printf(&path, "%s" WHOLE_LIST, name) &&
              value_put(field, "from", value_new_beside(field, VALUE_TEXT, (char *)path.data));
    buffer_free(&path);
    return ok;
}

static stoker_status complete_field(const sightings *s, value *field, stoker_error *err)
{
    const value *from = value_get(field, "from");
    if (field->type != VALUE_MAP || value_get(field, "as") || (from && from->type != VALUE_TEXT))
        return STOKER_OK;
    const char *name = from ? from->text : field->key;
    field_use use = value_get(field, "classes") ? AS_CLASS : use_of(s, name);
    char word[16];
    if (use == AS_UNSET)
        return fail_unseen(s, field, name, err);
    if (use == AS_CLASS && use_of(s, name) == AS_INT)
        use = AS_INT;
    if (use == AS_TEXT && is_list_of_texts(s, name) && !take_whole_list(field, name))
        return FAIL_MEMORY(err);
    snprintf(word, sizeof word, "%.*s", SHOWN(field_use_word(use)));
    return value_put(field, "as", value_new_beside(field, VALUE_TEXT, word)) ? STOKER_OK
                                                                             : FAIL_MEMORY(err);
}

static bool add_field(value *map, span name, const value *written)
{
    char *key = strndup((const char *)name.data, name.size);
    value *field = written && written->type == VALUE_MAP ? value_copy(written)
                                                         : value_new_beside(map, VALUE_MAP, NULL);
    bool ok = key && value_put(map, key, field);
    if (!key)
        value_free(field);
    free(key);
    return ok && (!written || written->type != VALUE_TEXT ||
                  value_put(field, "from", value_copy(written)));
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(value *const *)a)->key, (*(value *const *)b)->key);
}

/* Writers put features in any order, so all of them come sorted. */
static bool list_fields(const sightings *s, const value *given, value *map)
{
    bool ok = true;
    for (int64_t i = 0; ok && !given && i < text_set_count(&s->names); i++)
        ok = add_field(map, text_set_at(&s->names, i), NULL);
    if (!given && ok)
        qsort(map->items, map->count, sizeof(value *), compare_keys);
    bool is_map = given && given->type == VALUE_MAP;
    for (size_t i = 0; ok && i < (is_map ? given->count : value_list_count(given)); i++) {
        const value *item = is_map ? given->items[i] : value_list_at(given, i);
        ok = is_map ? add_field(map, text_of(item->key), item)
                    : add_field(map, text_of(item->text ? item->text : ""), NULL);
    }
    return ok;
}

static stoker_status complete(frame_reader *frames, sightings *s, const value *given, value *out,
                              stoker_error *err)
{
    TRY(error_name(look_at_start(frames, s, err), frames->bytes.file->path, err));
    if (!list_fields(s, given, out))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < out->count; i++)
        TRY(complete_field(s, out->items[i], err));
    return STOKER_OK;
}

stoker_status tfrecord_complete_fields(const data_file *file, const value *dataset, value **out,
                                       stoker_error *err)
{
    frame_reader frames = {.bytes.cancel_fd = -1};
    sightings s = {0};
    if (!(*out = value_new_beside(dataset, VALUE_MAP, NULL)) || !((*out)->key = strdup("fields")))
        return FAIL_MEMORY(err);
    (*out)->parent = (value *)dataset; /* for messages */
    stoker_status status = byte_stream_open_file(&frames.bytes, file, err);
    if (status == STOKER_OK)
        status = complete(&frames, &s, value_get(dataset, "fields"), *out, err);
    frame_reader_free(&frames);
    text_set_free(&s.names);
    buffer_free(&s.list);
    buffer_free(&s.features);
    buffer_free(&s.values);
    return status;
}
