#include "datasets/records/index/record_index.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "datasets/index/varint.h"
#include "datasets/records/record_extents.h"
#include "storage/sample_file.h"

/* Raise it when a format comes to give other records, or their packed form changes. */
enum { RECORDS_VERSION = 3 };

/* ---- Records: the line, the key, the problem, and each value after a tag ---- */

enum { COMPRESSED = 8, EXTENSION_SHIFT = 4 };

_Static_assert((int)VALUE_FORMS <= COMPRESSED && MAX_EXTENSIONS << EXTENSION_SHIFT <= 256,
               "a tag is one byte");

static bool pack_value(const column_value *v, buffer *out)
{
    uint8_t tag =
        (uint8_t)(v->extension << EXTENSION_SHIFT | (v->compressed ? COMPRESSED : 0) | v->holds);
    if (!buffer_append(out, &tag, 1))
        return false;
    switch (v->holds) {
    case HOLDS_NOTHING:
        return true;
    case HOLDS_INTEGER:
        return varint_append(out, v->integer);
    case HOLDS_REAL:
        return buffer_append(out, &v->real, sizeof v->real);
    case HOLDS_FILE_IN_SHARD:
        return varint_append(out, v->size) && varint_append(out, v->offset);
    default:
        return counted_append(out, bytes_of(v));
    }
}

static bool unpack_value(span *in, const field_spec *spec, column_value *v)
{
    if (in->size == 0)
        return false;
    uint8_t tag = *in->data;
    *in = text_from(*in, 1);
    *v = (column_value){tag % COMPRESSED, tag >> EXTENSION_SHIFT, tag & COMPRESSED};
    if (v->extension > 0 && v->extension >= spec->extension_count)
        return false;
    switch (v->holds) {
    case HOLDS_NOTHING:
        return true;
    case HOLDS_INTEGER:
        return varint_read(in, &v->integer);
    case HOLDS_REAL:
        return span_read(in, &v->real, sizeof v->real);
    case HOLDS_FILE_IN_SHARD:
        return varint_read(in, &v->size) && varint_read(in, &v->offset) && v->offset >= 0 &&
               (uint64_t)v->size <= MAX_VALUE_BYTES;
    default:
        return varint_read(in, &v->size) && (v->data = span_skip(in, (size_t)v->size));
    }
}

bool record_pack(const record *r, int field_count, buffer *out)
{
    bool ok = varint_append(out, r->line) && counted_append(out, r->key) &&
              counted_append(out, r->problem);
    for (int i = 0; ok && i < field_count; i++)
        ok = pack_value(&r->values[i], out);
    return ok;
}

int64_t record_index_count(const dataset_index *index)
{
    return (int64_t)(index->sections[RECORD_STARTS].size / sizeof(uint64_t));
}

bool record_index_get(const dataset_index *index, const record_files *files, int64_t number,
                      record *out, size_t *shard)
{
    const shard_entry *shards = (const shard_entry *)index->sections[SHARD_ENTRIES].data;
    size_t end = files->shards.count;
    for (*shard = 0; end - *shard > 1;) {
        size_t middle = *shard + (end - *shard) / 2;
        *(shards[middle].first_record <= number ? shard : &end) = middle;
    }
    out->shard = shard_name(&files->shards, *shard);
    span in = index->sections[RECORD_BYTES];
    uint64_t start = ((const uint64_t *)index->sections[RECORD_STARTS].data)[number];
    bool ok = span_skip(&in, start) && varint_read(&in, &out->line) &&
              counted_read(&in, &out->key) && counted_read(&in, &out->problem);
    for (int i = 0; ok && i < files->fields.count; i++)
        ok = unpack_value(&in, &files->fields.specs[i], &out->values[i]);
    return ok;
}

/* ---- Opening ---- */

static const column_entry *column_at(const dataset_index *index, int field)
{
    return (const column_entry *)index->sections[COLUMN_ENTRIES].data + field;
}

static const found_class *classes_of(const dataset_index *index, int field)
{
    return (const found_class *)index->sections[CLASS_ENTRIES].data +
           column_at(index, field)->first_class;
}

static bool column_is_well_formed(const dataset_index *index, int field)
{
    const column_entry *column = column_at(index, field);
    size_t classes = index->sections[CLASS_ENTRIES].size / sizeof(found_class);
    bool ok = column->first_class <= classes &&
              column->class_count <= classes - column->first_class && column->arrays.ndim >= 0 &&
              column->arrays.ndim < STOKER_MAX_DIMS &&
              (!column->arrays.dtype || number_dtype_is_known((stoker_dtype)column->arrays.dtype));
    for (int i = 0; ok && i < column->arrays.ndim; i++)
        ok = column->arrays.shape[i] >= STOKER_VARIABLE && column->arrays.shape[i] < 32 * MIB;
    for (size_t i = 0; ok && i < column->class_count; i++)
        ok = classes_of(index, field)[i].name < index->sections[CLASS_NAMES].size;
    return ok;
}

static bool is_sound(void *user, const dataset_index *index)
{
    const record_files *files = user;
    const file_list *list = &files->shards.files;
    const shard_entry *shards = (const shard_entry *)index->sections[SHARD_ENTRIES].data;
    bool ok = index->sections[SHARD_ENTRIES].size == list->count * sizeof *shards &&
              index->sections[COLUMN_ENTRIES].size == files->fields.count * sizeof(column_entry);
    for (int i = 0; ok && i < files->fields.count; i++)
        ok = column_is_well_formed(index, i);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = shards[i].first_record >= (i > 0 ? shards[i - 1].first_record : 0) &&
             shards[i].first_record <= (i > 0 ? record_index_count(index) : 0);
    return ok && record_index_count(index) > 0;
}

static bool is_current(void *user, const dataset_index *index)
{
    const file_list *list = &((const record_files *)user)->shards.files;
    const shard_entry *shards = (const shard_entry *)index->sections[SHARD_ENTRIES].data;
    bool ok = is_sound(user, index);
    for (size_t i = 0; ok && i < list->count; i++)
        ok = file_stamp(NULL, &list->files[i]) == shards[i].stamp;
    return ok;
}

static stoker_status adopt_column(const dataset_index *index, int field, field_spec *spec,
                                  stoker_error *err)
{
    size_t count = column_at(index, field)->class_count;
    spec->seen = column_at(index, field)->arrays;
    if (spec->classes || count == 0)
        return STOKER_OK;
    if (!(spec->found_names = calloc(count, sizeof(char *))))
        return FAIL_MEMORY(err);
    spec->class_count = (int64_t)count;
    spec->found = classes_of(index, field);
    for (size_t i = 0; i < count; i++)
        spec->found_names[i] =
            (const char *)index->sections[CLASS_NAMES].data + spec->found[i].name;
    return STOKER_OK;
}

stoker_status record_index_open(record_files *files, const char *name, const char *label,
                                const dataset_context *context, dataset_index *out,
                                stoker_error *err)
{
    const file_list *list = &files->shards.files;
    uint64_t content =
        derive_seed(field_set_hash(&files->fields, files->options_hash), RECORDS_VERSION);
    uint64_t identity = content;
    for (size_t i = 0; i < list->count; i++)
        identity = hash_text(identity, list->files[i].path);
    index_recipe recipe = {.name = name,
                           .label = label,
                           .work = file_list_bytes(list),
                           .identity = identity,
                           .user = files,
                           .build = record_index_build,
                           .is_current = is_current,
                           .config = files->config,
                           .content = content,
                           .files = list,
                           .copies_values = true,
                           .is_sound = is_sound,
                           .seal = record_extents_seal};
    TRY(index_open(&recipe, context, out, err));
    for (int i = 0; i < files->fields.count; i++)
        TRY(adopt_column(out, i, &files->fields.specs[i], err));
    return STOKER_OK;
}
