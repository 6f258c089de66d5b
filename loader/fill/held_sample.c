#include "loader/fill/held_sample.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

/* Its bytes follow. */
typedef struct held_value {
    uint64_t bytes;
    int64_t shape[STOKER_MAX_DIMS];
    annotated_frame frame;
} held_value;

/* The values of the dataset's fields follow. */
typedef struct held_reading {
    int64_t number, epoch;
    uint64_t seed;
    char origin[sizeof((stoker_sample *)0)->origin];
} held_reading;

typedef struct held_error {
    stoker_error why;
    char origin[sizeof((stoker_sample *)0)->origin];
} held_error;

static size_t size_of_value(uint64_t bytes)
{
    return sizeof(held_value) + round_up(bytes, sizeof(int64_t));
}

static const held_value *value_after(const held_value *v)
{
    return (const held_value *)((const uint8_t *)v + size_of_value(v->bytes));
}

/* A number below 0 names no value. */
static bool keep_value(buffer *store, const rows *r, int number)
{
    if (number < 0)
        return true;
    const cell *c = &r->in.sample.cells[number];
    held_value *v = buffer_extend(store, size_of_value(c->bytes));
    if (!v)
        return false;
    v->bytes = c->bytes;
    memcpy(v->shape, c->shape, sizeof v->shape);
    v->frame = c->frame;
    if (c->bytes > 0)
        memcpy(v + 1, c->data, c->bytes);
    return true;
}

bool held_sample_keep(buffer *store, const rows *r)
{
    const grouping *how = &r->setup->grouping;
    const stages *s = &r->setup->stages;
    if (grouping_packs(how))
        return keep_value(store, r, how->value) && keep_value(store, r, how->mask_value);
    for (int field = 0; field < stages_field_count(s); field++)
        if (!keep_value(store, r, stages_fields(s)[field].value))
            return false;
    return true;
}

bool held_sample_keep_as_read(buffer *store, const rows *r, int64_t number)
{
    const stoker_sample *sample = &r->in.sample;
    held_reading reading = {number, sample->epoch, sample->seed};
    memcpy(reading.origin, sample->origin, sizeof reading.origin);
    bool ok = buffer_append(store, &reading, sizeof reading);
    for (int field = 0; ok && field < sample->cell_count; field++)
        ok = keep_value(store, r, field);
    return ok;
}

bool held_sample_keep_error(buffer *store, const rows *r, const stoker_error *why)
{
    held_error *e = buffer_extend(store, sizeof *e);
    if (!e)
        return false;
    e->why = *why;
    memcpy(e->origin, r->in.sample.origin, sizeof e->origin);
    return true;
}

stoker_status held_sample_report(const uint8_t *held, rows *r, int64_t row, int64_t index,
                                 stoker_error *err)
{
    const held_error *e = (const held_error *)held;
    memcpy(r->in.sample.origin, e->origin, sizeof e->origin);
    stoker_status status = error_copy(err, &e->why);
    return status == STOKER_ERROR_CONFIG && err->sample == index
               ? status
               : rows_report_bad(r, row, index, err);
}

packed_document held_document(const uint8_t *held, const rows *r)
{
    const grouping *how = &r->setup->grouping;
    const held_value *tokens = (const held_value *)held;
    packed_document document = {{how->field.dtype, tokens + 1}};
    if (how->mask_value >= 0)
        document.mask = (document_entries){r->in.sample.cells[how->mask_value].field->dtype,
                                           value_after(tokens) + 1};
    return document;
}

static stoker_status put_value(const held_value *v, cell *c, stoker_error *err)
{
    TRY(cell_reserve(c, v->shape, err));
    if (v->bytes > 0)
        memcpy(c->data, v + 1, v->bytes);
    c->frame = v->frame;
    return STOKER_OK;
}

stoker_status held_sample_put_as_read(const uint8_t *held, rows *r, int64_t row, int64_t *number,
                                      stoker_error *err)
{
    const held_reading *reading = (const held_reading *)held;
    const held_value *v = (const held_value *)(reading + 1);
    stoker_sample *sample = rows_aim(r, row, reading->epoch, reading->seed);
    memcpy(sample->origin, reading->origin, sizeof sample->origin);
    *number = reading->number;
    for (int field = 0; field < sample->cell_count; field++, v = value_after(v))
        TRY(put_value(v, &sample->cells[field], err));
    return STOKER_OK;
}

stoker_status held_sample_put(const uint8_t *held, rows *r, int64_t row, stoker_error *err)
{
    const stages *s = &r->setup->stages;
    const held_value *v = (const held_value *)held;
    stoker_sample *sample = rows_aim(r, row, 0, 0);
    for (int field = 0; field < stages_field_count(s); field++) {
        int number = stages_fields(s)[field].value;
        if (number < 0)
            continue;
        TRY(put_value(v, &sample->cells[number], err));
        v = value_after(v);
    }
    rows_stage(r, row);
    return STOKER_OK;
}
