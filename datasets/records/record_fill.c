#include "datasets/records/record_fill.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sample.h"
#include "datasets/arrays/npy.h"
#include "datasets/json_text.h"
#include "datasets/records/fields/field_segments.h"
#include "datasets/records/fields/places.h"
#include "datasets/records/file_names.h"

#define MAX_UNPACKED_BYTES (256 * MIB)

/* ---- Files that a text names ---- */

/* The content lasts until the filler's next use, as in the next function. */
static stoker_status read_named_file(record_filler *f, const record *r, int field, file_path *path,
                                     span *content, stoker_error *err)
{
    sample_file file;
    TRY(open_named_file(f->files, r, field, path, &file, err));
    f->stored.size = 0;
    TRY(sample_file_read(&file, buffer_extend(&f->stored, (size_t)file.info.size), err));
    *content = (span){f->stored.data, f->stored.size};
    return STOKER_OK;
}

static stoker_status fill_from_named_file(record_filler *f, const record *r, int field,
                                          stoker_sample *sample, stoker_error *err)
{
    const field_set *fields = &f->files->fields;
    file_path path;
    if (field_takes_bytes(&fields->specs[field])) {
        sample_file file;
        TRY(open_named_file(f->files, r, field, &path, &file, err));
        return sample_file_fill(&file, sample, field, err);
    }
    span content = {0};
    TRY(read_named_file(f, r, field, &path, &content, err));
    return error_name(field_put_file(fields, field, content, sample, err), path.text, err);
}

/* ---- Files that a record holds ---- */

static stoker_status read_held_file(record_filler *f, const column_value *v, span *content,
                                    stoker_error *err)
{
    if (v->holds == HOLDS_FILE) {
        *content = bytes_of(v);
    } else {
        if (!buffer_reserve(&f->stored, (size_t)v->size))
            return FAIL_MEMORY(err);
        *content = (span){f->stored.data, (size_t)v->size};
        TRY(object_read(f->shard, v->offset, f->stored.data, content->size, err));
    }
    if (!v->compressed)
        return STOKER_OK;
    if (!f->decompressor)
        TRY(decompressor_new(&f->decompressor, GZIP_OR_ZSTD, err));
    decompressor_start(f->decompressor, *content, NULL, NULL);
    f->unpacked.size = 0;
    TRY(decompress_to_end(f->decompressor, MAX_UNPACKED_BYTES, &f->unpacked, err));
    *content = (span){f->unpacked.data, f->unpacked.size};
    return STOKER_OK;
}

/* Makes text of the file's bytes that the cell holds. */
static stoker_status finish_text(span extension, cell *c, stoker_error *err)
{
    span stored = {c->data, c->bytes}, text = text_without_mark(stored);
    if (text_starts_with(stored, "\xff\xfe") || text_starts_with(stored, "\xfe\xff"))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the text is UTF-16; convert it to UTF-8, or read it `as: bytes`");
    if (text.size < stored.size) {
        memmove(c->data, text.data, text.size);
        TRY(cell_reserve(c, &(int64_t){(int64_t)text.size}, err));
    }
    if (text_is_among(after_last(extension, '.'), "json jsn"))
        json_replace_lone_surrogates(c->data, c->bytes);
    return STOKER_OK;
}

static stoker_status fill_from_held_file(record_filler *f, const column_value *v, int field,
                                         stoker_sample *sample, stoker_error *err)
{
    const field_spec *spec = &f->files->fields.specs[field];
    bool in_shard = v->holds == HOLDS_FILE_IN_SHARD;
    if (in_shard && sample_remembers(sample, field, f->shard, v->offset, v->size))
        return STOKER_OK;
    if (in_shard && !v->compressed && field_takes_bytes(spec)) {
        int64_t size = cell_wanted_bytes(&sample->cells[field], v->size);
        void *room = stoker_sample_reserve(sample, field, size);
        TRY(room ? object_read(f->shard, v->offset, room, (size_t)size, err) : FAIL_MEMORY(err));
    } else {
        span content = {0};
        TRY(read_held_file(f, v, &content, err));
        TRY(field_put_file(&f->files->fields, field, content, sample, err));
    }
    return spec->as == AS_TEXT && spec->extension_count > 0
               ? finish_text(spec->extensions[v->extension], &sample->cells[field], err)
               : STOKER_OK;
}

/* ---- Files that are left to the decoder to read ---- */

static stoker_status fill_with_source(record_filler *f, const record *r, int field,
                                      stoker_sample *sample, stoker_error *err)
{
    const field_set *fields = &f->files->fields;
    if (!f->sources && !(f->sources = calloc((size_t)fields->count, sizeof *f->sources)))
        return FAIL_MEMORY(err);
    f->source_count = fields->count;
    sample_source *source = &f->sources[field];
    cell *c = &sample->cells[field];
    const column_value *v = &r->values[field];
    if (v->holds == HOLDS_FILE_IN_SHARD && !v->compressed) {
        sample_source_of_member(source, f->shard, v->offset, v->size);
    } else if (holds_file(v)) {
        TRY(fill_from_held_file(f, v, field, sample, err));
        source->base = source_of_bytes((span){c->data, c->bytes});
    } else if (names_file(&fields->specs[field], v)) {
        file_path path;
        sample_file file;
        TRY(open_named_file(f->files, r, field, &path, &file, err));
        TRY(sample_source_adopt(source, &file, err));
    } else {
        return FAIL_RECORD(err);
    }
    c->source = &source->base;
    return field_find_segment(fields, field, r->values, c->source, err);
}

/* ---- Records ---- */

static stoker_status fill_vector(const column_value *v, cell *c, stoker_error *err)
{
    if (v->holds != HOLDS_VECTOR || (size_t)v->size != c->bytes)
        return FAIL_RECORD(err);
    memcpy(c->data, v->data, c->bytes);
    return STOKER_OK;
}

stoker_status record_fill_field(record_filler *f, const record *r, int field, stoker_sample *sample,
                                stoker_error *err)
{
    const field_set *fields = &f->files->fields;
    const field_spec *spec = &fields->specs[field];
    const column_value *v = &r->values[field];
    if (field_has_classes(spec))
        return v->holds == HOLDS_CLASSES && field_put_classes(fields, field, bytes_of(v), sample)
                   ? STOKER_OK
                   : FAIL_RECORD(err);
    if (field_is_vector(spec))
        return fill_vector(v, &sample->cells[field], err);
    if (field_is_read_in_part(spec))
        return fill_with_source(f, r, field, sample, err);
    if (holds_file(v))
        return fill_from_held_file(f, v, field, sample, err);
    if (names_file(spec, v))
        return fill_from_named_file(f, r, field, sample, err);
    if (v->holds == HOLDS_TEXT && spec->as == AS_ARRAY)
        return field_put_inline_array(fields, field, bytes_of(v), sample, err);
    if (v->holds == HOLDS_TEXT)
        return field_put_file(fields, field, bytes_of(v), sample, err);
    if (!field_is_number(spec) || !holds_number(v))
        return FAIL_RECORD(err);
    return field_put_number(fields, field, number_of_value(v), sample, err);
}

/* "train.csv:12", or "train.tar: 17.jpg" */
static void locate_value(const field_spec *spec, const record *r, int field, stoker_error *err)
{
    const column_value *v = &r->values[field];
    if (spec->extension_count > 0)
        error_prefix(err, "%.*s.%.*s%s", SHOWN(r->key), SHOWN(spec->extensions[v->extension]),
                     v->compressed ? " (compressed)" : "");
    else if (r->line == 0)
        error_prefix(err, "%.*s", SHOWN(r->key));
    record_locate(r, err);
}

static stoker_status fill_places(record_filler *f, const record *r, int field,
                                 stoker_sample *sample, stoker_error *err)
{
    TRY(places_begin(&f->files->fields, field, sample, err));
    TRY(record_fill_field(f, r, field, sample, err));
    return places_finish(&f->files->fields, field, sample, err);
}

stoker_status record_fill(record_filler *f, const record *r, stoker_sample *sample,
                          stoker_error *err)
{
    const field_set *fields = &f->files->fields;
    if (r->problem.size > 0)
        return record_fail_if_bad(r, err);
    for (int i = 0; i < field_set_shown_count(fields); i++) {
        stoker_status status =
            (fields->specs[i].places.kind ? fill_places : record_fill_field)(f, r, i, sample, err);
        if (status != STOKER_OK) {
            locate_value(&fields->specs[i], r, i, err);
            return status;
        }
    }
    return STOKER_OK;
}

stoker_status record_probe_field(record_filler *f, const record *r, int field, field_spec *spec,
                                 stoker_error *err)
{
    span content = {0};
    file_path path;
    array_view view;
    if (holds_file(&r->values[field])) {
        TRY(read_held_file(f, &r->values[field], &content, err));
        TRY(npy_parse(content, &view, err));
    } else if (names_file(spec, &r->values[field])) {
        TRY(read_named_file(f, r, field, &path, &content, err));
        TRY(error_name(npy_parse(content, &view, err), path.text, err));
    } else {
        return STOKER_OK;
    }
    array_layout_merge(&spec->seen, &view);
    return STOKER_OK;
}

stoker_status record_probe(record_filler *f, const record *r, field_set *fields, stoker_error *err)
{
    for (int i = 0; i < fields->count; i++) {
        field_spec *spec = &fields->specs[i];
        stoker_error why;
        if (!field_needs_probe(spec) || record_probe_field(f, r, i, spec, &why) == STOKER_OK)
            continue;
        if (error_is_mishap(&why))
            return error_copy(err, &why);
        locate_value(spec, r, i, &why);
        if (fields->probe_failure.status == STOKER_OK)
            fields->probe_failure = why;
    }
    return STOKER_OK;
}

void record_describe(const field_set *fields, const record *r, char *text, size_t capacity)
{
    size_t used =
        (size_t)(r->line > 0 ? snprintf(text, capacity, "%s:%" PRId64, r->shard, r->line)
                             : snprintf(text, capacity, "%s: %.*s", r->shard, SHOWN(r->key)));
    for (int i = 0; used < capacity && i < fields->count; i++)
        if (names_file(&fields->specs[i], &r->values[i]))
            used += (size_t)snprintf(text + used, capacity - used, ", %.*s",
                                     SHOWN(bytes_of(&r->values[i])));
}

void record_filler_free(record_filler *f)
{
    for (int i = 0; f->sources && i < f->source_count; i++)
        sample_source_free(&f->sources[i]);
    free(f->sources);
    buffer_free(&f->stored);
    buffer_free(&f->unpacked);
    decompressor_free(f->decompressor);
}
