#include "datasets/records/record_dataset.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/records/class_names.h"
#include "datasets/records/record_fill.h"
#include "datasets/records/record_index.h"
#include "storage/open_files.h"

typedef struct record_dataset {
    record_files files; /* first, since a stream takes `user` for it */
    dataset_index index;
    record_filler filler;
    open_files own_files, *open_files; /* the second is the first, or a mix's */
} record_dataset;

/* Opens the record's shard if it leaves files there, and gives that in `*opened`; else NULL. */
static stoker_status take_record(record_dataset *d, int64_t index, record *r,
                                 const data_file **opened, stoker_error *err)
{
    size_t shard;
    *opened = NULL;
    if (!record_index_get(&d->index, &d->files, index, r, &shard))
        return FAIL_RECORD(err);
    for (int i = 0; i < d->files.fields.count; i++)
        if (r->values[i].holds == HOLDS_FILE_IN_SHARD)
            *opened = &d->files.shards.files.files[shard];
    return *opened ? open_files_find(d->open_files, *opened, &d->filler.shard, err) : STOKER_OK;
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
    if (record_index_get(&d->index, &d->files, index, &r, &shard))
        record_read_ahead(&d->files, &r);
}

/* At every open, since the index does not know when the files that it names change. */
static stoker_status probe_index(record_dataset *d, int64_t count, stoker_error *err)
{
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
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = type->fingerprint(&d->files.shards, out->length);
    return field_set_needs_probe(&d->files.fields) ? probe_index(d, out->length, err) : STOKER_OK;
}

static stoker_status load(record_dataset *d, const record_dataset_type *type, const value *config,
                          const dataset_context *context, stoker_dataset *out, stoker_error *err)
{
    field_set *fields = &d->files.fields;
    TRY(type->read_config(config, &d->files, err));
    for (int i = 0; d->files.stream.on && i < fields->count; i++)
        if (field_has_classes(&fields->specs[i]) && !fields->specs[i].classes)
            return FAIL_AT(
                fields->specs[i].config, err,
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
    out->field_count = fields->count;
    return STOKER_OK;
}

static void close_dataset(void *user)
{
    record_dataset *d = user;
    open_files_close_all(d->open_files);
    record_filler_free(&d->filler);
    index_close(&d->index);
    field_set_free(&d->files.fields);
    shard_list_free(&d->files.shards);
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
