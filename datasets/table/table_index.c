#include "datasets/table/table_index.h"

#include <stdlib.h>

#include "base/random.h"
#include "datasets/index/varint.h"

typedef struct table_source {
    const file_list *tables;
    const table_options *options;
    const field_set *fields;
} table_source;

static const indexed_column *column_at(const dataset_index *index, int field)
{
    return (const indexed_column *)index->sections[TABLE_COLUMNS].data + field;
}

static const indexed_class *classes_of(const dataset_index *index, int field)
{
    return (const indexed_class *)index->sections[TABLE_CLASSES].data +
           column_at(index, field)->first_class;
}

static bool column_is_well_formed(const dataset_index *index, int field)
{
    const indexed_column *column = column_at(index, field);
    size_t classes = index->sections[TABLE_CLASSES].size / sizeof(indexed_class);
    bool ok = column->first_class <= classes &&
              column->class_count <= classes - column->first_class && column->arrays.ndim >= 0 &&
              column->arrays.ndim < STOKER_MAX_DIMS &&
              (!column->arrays.dtype || number_dtype_is_known((stoker_dtype)column->arrays.dtype));
    for (int i = 0; ok && i < column->arrays.ndim; i++)
        ok = column->arrays.shape[i] >= STOKER_VARIABLE && column->arrays.shape[i] < MAX_LINE_BYTES;
    for (size_t i = 0; ok && i < column->class_count; i++)
        ok = classes_of(index, field)[i].name < index->sections[TABLE_CLASS_NAMES].size;
    return ok;
}

static bool is_current(void *user, const dataset_index *index)
{
    const table_source *source = user;
    int count = source->fields->count;
    bool ok = index->sections[TABLE_COLUMNS].size == (size_t)count * sizeof(indexed_column);
    for (int i = 0; ok && i < count; i++)
        ok = column_is_well_formed(index, i);
    return ok && record_index_is_current(index, source->tables);
}

static stoker_status build(void *user, index_builder *builder, stoker_error *err)
{
    const table_source *source = user;
    return table_index_build(source->tables, source->options, source->fields, builder, err);
}

static uint64_t identity_of(const table_source *source)
{
    const table_options *options = source->options;
    int64_t settings[] = {options->skip_rows, options->format,  options->header,
                          options->quotes,    options->decimal, options->separator};
    uint64_t hash = field_set_hash(source->fields, hash_text(0, options->encoding));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        hash = derive_seed(hash, (uint64_t)settings[i]);
    for (int i = 0; i < source->fields->count; i++) { /* 0 is a number, and "0" a name */
        const value *from = source->fields->specs[i].from;
        hash = derive_seed(hash, from && from->quoted);
    }
    return record_index_identity(source->tables, hash);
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
    for (size_t i = 0; i < count; i++)
        spec->found_names[i] = (const char *)index->sections[TABLE_CLASS_NAMES].data +
                               classes_of(index, field)[i].name;
    return STOKER_OK;
}

stoker_status table_index_open(const file_list *tables, const table_options *options,
                               field_set *fields, const dataset_context *context,
                               dataset_index *out, stoker_error *err)
{
    table_source source = {tables, options, fields};
    index_recipe recipe = {.name = "table",
                           .label = "indexing tables",
                           .work = record_index_work(tables),
                           .identity = identity_of(&source),
                           .user = &source,
                           .build = build,
                           .is_current = is_current};
    TRY(index_open(&recipe, context, out, err));
    for (int i = 0; i < fields->count; i++)
        TRY(adopt_column(out, i, &fields->specs[i], err));
    return STOKER_OK;
}

bool table_label_read(const dataset_index *index, int field, span *record, int64_t *label)
{
    int64_t met;
    if (!varint_read(record, &met) || (uint64_t)met >= column_at(index, field)->class_count)
        return false;
    *label = classes_of(index, field)[met].label;
    return true;
}

bool table_record_read(const dataset_index *index, const field_set *fields, int64_t row,
                       table_record *out)
{
    span record = record_index_at(index, row, &out->table);
    int64_t style;
    if (!varint_read(&record, &out->line) || !varint_read(&record, &style) ||
        !counted_read(&record, &out->problem))
        return false;
    out->style = style == NUMBER_POINT || style == NUMBER_COMMA ? style : NUMBER_PLAIN;
    for (int i = 0; out->problem.size == 0 && i < fields->count; i++)
        if (fields->specs[i].as == AS_CLASS ? !table_label_read(index, i, &record, &out->labels[i])
                                            : !counted_read(&record, &out->cells[i]))
            return false;
    return true;
}
