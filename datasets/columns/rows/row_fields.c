/* Filling a sample's fields from a row. Values take the same way as the cells of any table. */
#include "base/error.h"
#include "base/random.h"
#include "base/sample.h"
#include "datasets/columns/rows/row_reader.h"
#include "datasets/records/fields/places.h"
#include "datasets/records/row.h"
#include "storage/sample_file.h"

static const field_input *input_of(const row_reader *r, int field)
{
    const field_set *fields = &r->table->files.fields;
    return field_input_at(fields, fields->specs[field].first_input);
}

/* A ClassLabel's name, or the number as JSON spells it. */
static stoker_status spell_number(row_reader *r, const column_source *source, column_value *out,
                                  stoker_error *err)
{
    const json_t *names = r->layout->features[source->node].names;
    if (!names)
        return row_read_json(r, source, false, out, err);
    TRY(row_read_cell(r, source, out, err));
    parsed_number n = holds_number(out) ? number_of_value(out) : (parsed_number){0};
    const json_t *name = n.is_whole ? json_array_get(names, (size_t)n.integer) : NULL;
    *out = name ? value_of_bytes(HOLDS_TEXT, text_of(json_string_value(name)))
                : (column_value){HOLDS_NOTHING};
    return STOKER_OK;
}

stoker_status row_take_value(row_reader *r, int field, stoker_error *err)
{
    const field_input *input = input_of(r, field);
    const field_spec *spec = input->spec;
    const column_source *source = &r->layout->sources[spec->first_input];
    bool needs_text = spec->as == AS_TEXT || field_has_classes(spec);
    column_value v;
    if (source->form >= FORM_ARRAY || (needs_text && source->form == FORM_FILE))
        TRY(row_read_json(r, source, field_has_classes(spec), &v, err));
    else if (needs_text && source->form == FORM_NUMBER)
        TRY(spell_number(r, source, &v, err));
    else
        TRY(row_read_cell(r, source, &v, err));
    if (v.holds == HOLDS_FILE && needs_text)
        v.holds = HOLDS_TEXT;
    if (v.holds == HOLDS_TEXT && v.size == 0 && spec->as != AS_TEXT && input->fallback)
        v.holds = HOLDS_NOTHING;
    r->record.shard = r->table->files.shards.files.files[r->group->file].path;
    r->record.values[field] = cell_for_field(input, v, NUMBER_PLAIN);
    return STOKER_OK;
}

stoker_status row_check_value(row_reader *r, int field, stoker_error *err)
{
    const field_input *input = input_of(r, field);
    value_form holds = r->record.values[field].holds;
    if (holds == HOLDS_NOTHING)
        return FAIL(err, STOKER_ERROR_DATA, "column '%s' is null; " DEFAULT_ADVICE, input->name,
                    input->spec->config->key);
    return holds == HOLDS_TEXT && input->spec->as != AS_TEXT
               ? record_check_field(&r->checker, &r->record, field, err)
               : STOKER_OK;
}

stoker_status row_take_file_names(row_reader *r, stoker_error *err)
{
    const field_set *fields = &r->table->files.fields;
    column_value *values = r->record.values;
    r->file_names.size = 0;
    for (int i = 0; i < fields->count; i++) {
        values[i].holds = HOLDS_NOTHING;
        if (column_may_name_files(&fields->specs[i], r->layout))
            TRY(row_take_value(r, i, err));
        if (values[i].holds == HOLDS_TEXT &&
            !buffer_append(&r->file_names, values[i].data, (size_t)values[i].size))
            return FAIL_MEMORY(err);
    }
    for (int64_t i = 0, start = 0; i < fields->count; i++) {
        if (values[i].holds != HOLDS_TEXT || values[i].size == 0) {
            values[i].holds = HOLDS_NOTHING;
            continue;
        }
        values[i].data = r->file_names.data + start;
        start += values[i].size;
    }
    return STOKER_OK;
}

/* The caches of images know a file by an offset, for which the row and the column stand here. */
static stoker_status ask_caches(row_reader *r, int field, stoker_sample *sample, bool *is_known,
                                stoker_error *err)
{
    const open_object *object;
    TRY(open_files_find(r->table->open_files, &r->table->files.shards.files.files[r->group->file],
                        &object, err));
    uint64_t place = derive_seed(hash_text(0, input_of(r, field)->name),
                                 (uint64_t)(r->group->first_row + r->row));
    *is_known = sample_remembers(sample, field, object, (int64_t)(place >> 2),
                                 r->record.values[field].size);
    return STOKER_OK;
}

stoker_status row_fill_from_value(row_reader *r, int field, stoker_sample *sample,
                                  stoker_error *err)
{
    TRY(row_check_value(r, field, err));
    bool is_known = false;
    if (r->record.values[field].holds == HOLDS_FILE && sample->cells[field].reader.is_cached)
        TRY(ask_caches(r, field, sample, &is_known, err));
    return is_known ? STOKER_OK : record_fill_field(&r->filler, &r->record, field, sample, err);
}

/* Most numbers are wanted as they are stored, which also keeps every uint64 exact. */
static stoker_status fill_number(row_reader *r, int number, const cell *c, size_t position,
                                 stoker_error *err)
{
    const column_source *source = &r->layout->sources[number];
    column_value v = {HOLDS_NOTHING};
    if (source->form == FORM_NUMBER) {
        leaf_row row;
        bool is_null;
        TRY(row_read_source(r, source, source->first_slot, &row, &is_null, err));
        if (!is_null && row.dtype == c->field->dtype) {
            size_t size = stoker_dtype_size(row.dtype);
            memcpy((uint8_t *)c->data + position * size, row.numbers, size);
            return STOKER_OK;
        }
        v = is_null ? v : value_of_number(number_load(row.dtype, row.numbers, 0));
    } else {
        TRY(row_read_cell(r, source, &v, err));
        v.holds = v.holds == HOLDS_TEXT && v.size == 0 ? HOLDS_NOTHING : v.holds;
    }
    const field_input *input = field_input_at(&r->table->files.fields, number);
    return vector_store(input, cell_for_field(input, v, NUMBER_PLAIN), c->data, position, err);
}

static stoker_status take_bound(row_reader *r, int field, stoker_error *err)
{
    if (!field)
        return STOKER_OK;
    TRY(row_take_value(r, field, err));
    return row_check_value(r, field, err);
}

static stoker_status fill_field(row_reader *r, int field, stoker_sample *sample, stoker_error *err)
{
    const field_spec *spec = &r->table->files.fields.specs[field];
    if (field_is_number(spec)) {
        for (size_t i = 0; i == 0 || i < spec->columns.count; i++)
            TRY(fill_number(r, spec->first_input + (int)i, &sample->cells[field], i, err));
        return STOKER_OK;
    }
    source_form form = r->layout->sources[spec->first_input].form;
    if (spec->as == AS_ARRAY && (form <= FORM_NULL || form >= FORM_ARRAY))
        return row_fill_array(r, field, sample, err);
    TRY(take_bound(r, spec->start_field, err));
    TRY(take_bound(r, spec->stop_field, err));
    TRY(row_take_value(r, field, err));
    return row_fill_from_value(r, field, sample, err);
}

static stoker_status fill_places(row_reader *r, int field, stoker_sample *sample, stoker_error *err)
{
    TRY(places_begin(&r->table->files.fields, field, sample, err));
    TRY(fill_field(r, field, sample, err));
    return places_finish(&r->table->files.fields, field, sample, err);
}

stoker_status row_fill(row_reader *r, stoker_sample *sample, stoker_error *err)
{
    bool passes = true;
    if (r->row >= r->group->first_unjudged)
        TRY(row_passes_where(r, &passes, err));
    if (!passes)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the row does not pass `where`, and was counted only because an earlier one is "
                    "damaged");
    const field_set *fields = &r->table->files.fields;
    for (int i = 0; i < field_set_shown_count(fields); i++)
        TRY((fields->specs[i].places.kind ? fill_places : fill_field)(r, i, sample, err));
    return STOKER_OK;
}
