#include "datasets/records/record_dataset.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/index/published.h"
#include "datasets/records/class_names.h"
#include "datasets/records/record_extents.h"
#include "datasets/records/record_fill.h"
#include "datasets/records/stream_parts.h"
#include "storage/open_files.h"

typedef struct record_dataset {
    record_files files; /* first, since a stream takes `user` for it */
    dataset_index index;
    record_filler filler;
    open_files own_files, *open_files; /* the second is the first, or a mix's */
    int64_t *starts;                   /* of the shards */
    bool has_extents, names_urls;
} record_dataset;

/* Opens the record's shard if it leaves files there, and gives that in `*opened`; else NULL. */
static stoker_status take_record(record_dataset *d, int64_t index, record *r,
                                 const data_file **opened, stoker_error *err)
{
    size_t shard;
    *opened = NULL;
    if (!record_index_get(&d->index, &d->files, index, r, &shard))
        return FAIL_RECORD(err);
    if (!record_has_extents(r, d->files.fields.count))
        return STOKER_OK;
    *opened = &d->files.shards.files.files[shard];
    TRY(open_files_find(d->open_files, *opened, &d->filler.shard, err));
    return record_extents_check(&d->index, index, r, d->files.fields.count, d->filler.shard, err);
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    record_dataset *d = user;
    record r;
    const data_file *opened;
    TRY(take_record(d, index, &r, &opened, err));
    stoker_status status = record_fill(&d->filler, &r, sample, err);
    /* After the read, so that bytes written during it cannot pass; and by the path, since an open
     * object outlives its file. */
    if (opened)
        TRY(object_check_listed(opened, NULL, err));
    return status;
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const record_dataset *d = user;
    record r;
    size_t shard;
    if (record_index_get(&d->index, &d->files, index, &r, &shard))
        record_describe(&d->files.fields, &r, text, capacity);
    else
        snprintf(text, capacity, "a damaged record");
}

static void read_ahead(void *user, int64_t index)
{
    const record_dataset *d = user;
    record r;
    size_t shard;
    if (!record_index_get(&d->index, &d->files, index, &r, &shard))
        return;
    record_read_ahead(&d->files, &r);
    if (record_has_extents(&r, d->files.fields.count))
        record_extents_expect(&d->index, &d->files, index, 1);
}

static void read_ahead_run(void *user, int64_t first, int64_t count)
{
    const record_dataset *d = user;
    record_extents_expect(&d->index, &d->files, first, count);
}

static void list_files(void *user, file_visitor visit, void *visitor)
{
    file_list_visit(&((const record_dataset *)user)->files.shards.files, visit, visitor);
}

dataset_extras record_dataset_extras(void *user)
{
    const record_dataset *d = user;
    const file_list *list = &d->files.shards.files;
    bool is_remote = file_list_is_remote(list);
    if (d->files.stream.on)
        return (dataset_extras){.list_files = list_files,
                                .max_job_lanes = (int64_t)stream_part_count(&d->files),
                                .is_remote = is_remote && !shard_list_is_piped(&d->files.shards)};
    bool is_costly = is_remote && d->has_extents;
    return (dataset_extras){
        .list_files = list_files,
        .blocks = {d->starts, (int64_t)list->count, file_list_bytes(list), .are_costly = is_costly},
        .is_remote = is_costly || d->names_urls,
        .read_ahead_run = is_costly ? read_ahead_run : NULL};
}

/* Some records stand for all, in where their files lie. */
static stoker_status survey(record_dataset *d, int64_t count, stoker_error *err)
{
    enum { RECORDS_SURVEYED = 256 };
    const shard_entry *entries = (const shard_entry *)d->index.sections[SHARD_ENTRIES].data;
    if (!(d->starts = calloc(d->files.shards.count, sizeof *d->starts)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < d->files.shards.count; i++)
        d->starts[i] = entries[i].first_record;
    for (int64_t i = 0; i < count; i += divide_up(count, RECORDS_SURVEYED)) {
        record r;
        size_t shard;
        if (!record_index_get(&d->index, &d->files, i, &r, &shard))
            continue;
        d->has_extents |= record_has_extents(&r, d->files.fields.count);
        d->names_urls |= record_names_urls(&d->files, &r);
    }
    return STOKER_OK;
}

/* At every open, since the index does not know when the files that it names change. */
static stoker_status probe_index(record_dataset *d, int64_t count, stoker_error *err)
{
    bool is_remote = record_dataset_extras(d).is_remote;
    for (int64_t i = 0; is_remote && i < count; i += divide_up(count, ARRAYS_PROBED))
        read_ahead(d, i);
    for (int64_t i = 0; i < count; i += divide_up(count, ARRAYS_PROBED)) {
        record r;
        const data_file *opened;
        TRY(take_record(d, i, &r, &opened, err));
        TRY(record_probe(&d->filler, &r, &d->files.fields, err));
    }
    open_files_close_all(d->open_files);
    return STOKER_OK;
}

static stoker_status open_indexed(record_dataset *d, const record_dataset_type *type,
                                  const dataset_context *context, stoker_dataset *out,
                                  stoker_error *err)
{
    TRY(record_index_open(&d->files, type->name, type->label, context, &d->index, err));
    out->length = record_index_count(&d->index);
    TRY(survey(d, out->length, err));
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = type->fingerprint(&d->files.shards, out->length);
    return field_set_needs_probe(&d->files.fields) ? probe_index(d, out->length, err) : STOKER_OK;
}

static const field_spec *field_lacking_classes(const field_set *fields)
{
    for (int i = 0; i < fields->count; i++)
        if (field_has_classes(&fields->specs[i]) && !fields->specs[i].classes)
            return &fields->specs[i];
    return NULL;
}

static stoker_status choose_streaming(record_files *files, const record_dataset_type *type,
                                      const dataset_context *context, stoker_error *err)
{
    const value *index = value_get(files->config, "index");
    if (files->stream.on && index)
        return FAIL_AT(index, err, "these files are read as a stream, which uses no index");
    const file_list *list = &files->shards.files;
    bool is_slow_to_index = (type->streams_when_remote && file_list_is_remote(list)) ||
                            (context->groups_text && file_list_bytes(list) > QUICKLY_READ_BYTES &&
                             !field_lacking_classes(&files->fields));
    files->stream.on |= is_slow_to_index && !context->needs_indices &&
                        !value_get(files->config, "stream") && !published_index_of(files->config);
    return STOKER_OK;
}

static stoker_status load(record_dataset *d, const record_dataset_type *type, const value *config,
                          const dataset_context *context, stoker_dataset *out, stoker_error *err)
{
    field_set *fields = &d->files.fields;
    TRY(type->read_config(config, &d->files, err));
    d->files.config = config;
    TRY(choose_streaming(&d->files, type, context, err));
    if (d->files.stream.on && field_lacking_classes(fields))
        return FAIL_AT(field_lacking_classes(fields)->config, err,
                       "a stream cannot find the classes in advance; list them under `classes`");
    d->files.run_start = wall_clock();
    stoker_status status = d->files.stream.on ? stream_open(&d->files, context->hooks, out, err)
                                              : open_indexed(d, type, context, out, err);
    if (status != STOKER_OK) {
        value_locate(value_get(config, "path"), err);
        return status;
    }
    TRY(field_set_declare(fields, d->files.image, err));
    for (int i = 0; i < fields->count; i++)
        if (!fields->specs[i].classes)
            class_order_warn(&fields->fields[i],
                             "on the field (or take a column of plain numbers `as: int`)",
                             context->hooks);
    out->fields = fields->fields;
    out->field_count = field_set_shown_count(fields);
    return STOKER_OK;
}

static void close_dataset(void *user)
{
    record_dataset *d = user;
    open_files_close_all(d->open_files);
    record_filler_free(&d->filler);
    index_close(&d->index);
    field_set_free(&d->files.fields);
    value_free(d->files.found_fields);
    stream_parts_free(&d->files);
    shard_list_free(&d->files.shards);
    free(d->starts);
    free(d->files.options);
    free(d);
}

stoker_status record_dataset_open(const record_dataset_type *type, const value *config,
                                  const dataset_context *context, stoker_dataset *out,
                                  stoker_error *err)
{
    record_dataset *d = calloc(1, sizeof *d);
    if (!d)
        return FAIL_MEMORY(err);
    d->filler.files = &d->files;
    d->open_files = context->open_files ? context->open_files : &d->own_files;
    open_files_share(d->open_files);
    return dataset_adopt(out, d, close_dataset, load(d, type, config, context, out, err));
}
