#include "datasets/columns/column_dataset.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sample.h"
#include "base/system/fork_count.h"
#include "datasets/columns/page_cache.h"
#include "datasets/columns/rows/row_reader.h"
#include "datasets/index/shard_search.h"
#include "datasets/records/class_names.h"

#define STRETCH_BYTES (2 * MIB)
enum { STRETCH_MARKS = 1 << 14, STRETCHES_REMEMBERED = 1024 };

typedef struct column_dataset {
    column_table table; /* first, so that `user` is its record_files too */
    dataset_index index;
    page_cache *cache;
    open_files own_files;
    bool names_urls; /* as far as its first row tells */
    row_reader reader;
    unsigned reader_forks;            /* tells the process that made the reader from its children */
    atomic_bool asked[STRETCH_MARKS]; /* the stretches that were read ahead lately */
    atomic_uint asked_count;
} column_dataset;

static int64_t group_of_sample(const column_table *t, int64_t index)
{
    return (int64_t)shard_search(table_starts(t), (size_t)table_group_count(t), index);
}

static int64_t row_of_sample(const column_table *t, int64_t group, int64_t index)
{
    return group_row_of_sample(t, table_group(t, group), index - table_starts(t)[group]);
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    const column_table *t = user;
    int64_t group = group_of_sample(t, index);
    const group_entry *g = table_group(t, group);
    snprintf(text, capacity, "%s: row %" PRId64 " (%s %" PRId64 ")",
             t->files.shards.files.files[g->file].path,
             g->first_row + row_of_sample(t, group, index),
             column_formats[group_layout(t, g)->format]->group_word, g->number);
}

/* `worker` is NULL where it is not known, and any reader of this process will do. */
static stoker_status go_to_sample(column_dataset *d, int64_t index,
                                  const stoker_worker_info *worker, stoker_error *err)
{
    if (!d->reader.table || d->reader_forks != fork_count() ||
        (worker && !d->reader.setup.worker)) {
        row_reader_free(&d->reader);
        d->reader_forks = fork_count();
        stoker_status status = row_reader_init(&d->reader, &d->table, d->cache, worker, err);
        if (status != STOKER_OK) {
            row_reader_free(&d->reader);
            return status;
        }
    }
    int64_t group = group_of_sample(&d->table, index);
    row_reader_go_to(&d->reader, table_group(&d->table, group),
                     row_of_sample(&d->table, group, index));
    return STOKER_OK;
}

/* A failure will show when the sample is filled. */
static bool take_file_names(column_dataset *d, int64_t index)
{
    stoker_error unused;
    return go_to_sample(d, index, NULL, &unused) == STOKER_OK &&
           row_take_file_names(&d->reader, &unused) == STOKER_OK;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    column_dataset *d = user;
    TRY(go_to_sample(d, index, stoker_sample_worker(sample), err));
    stoker_status status = row_fill(&d->reader, sample, err);
    if (status < 0) {
        char name[sizeof err->message];
        describe(user, index, name, sizeof name);
        error_prefix(err, "%s", name);
    }
    return status;
}

static void read_ahead_run(void *user, int64_t first, int64_t count)
{
    const column_table *t = user;
    for (int64_t group = group_of_sample(t, first), end = first + count; first < end; group++) {
        const group_entry *g = table_group(t, group);
        const file_layout *layout = group_layout(t, g);
        int64_t stop = min_i64(end, table_starts(t)[group + 1]);
        int64_t row = row_of_sample(t, group, first), last = row_of_sample(t, group, stop - 1);
        for (int slot = 0; slot < layout->slot_count && last >= row; slot++)
            if (layout->slots[slot].is_for_field)
                group_expect_slots(t, g, slot, 1, row, last - row + 1);
        first = stop;
    }
}

/* A packed row comes with its neighbours, so one request serves a whole stretch of them. */
static void read_stretch_ahead(column_dataset *d, int64_t index)
{
    const column_table *t = &d->table;
    int64_t length = table_starts(t)[table_group_count(t)];
    int64_t rows = clamp_i64(STRETCH_BYTES / (t->totals.field_bytes / length + 1), 1, length);
    int64_t stretch = index / rows, first = stretch * rows;
    atomic_bool *asked = &d->asked[stretch % STRETCH_MARKS];
    if (*asked || atomic_exchange(asked, true))
        return;
    read_ahead_run(d, first, min_i64(rows, length - first));
    if (atomic_fetch_add(&d->asked_count, 1) % STRETCHES_REMEMBERED == STRETCHES_REMEMBERED - 1)
        for (int i = 0; i < STRETCH_MARKS; i++)
            atomic_store_explicit(&d->asked[i], false, memory_order_relaxed);
}

static void read_ahead(void *user, int64_t index)
{
    column_dataset *d = user;
    if (d->table.totals.needs_unpacking)
        read_stretch_ahead(d, index);
    else
        read_ahead_run(d, index, 1);
    /* A remote dataset is asked on the thread that fills, so it may use the reader. */
    if (d->names_urls && take_file_names(d, index))
        record_read_ahead(&d->table.files, &d->reader.record);
}

static void expect_working_set(void *user, int64_t bytes)
{
    page_cache_expect(((column_dataset *)user)->cache, bytes);
}

static int64_t limit_pages(void *user, int64_t bytes)
{
    column_dataset *d = user;
    page_cache_limit(d->cache, bytes);
    return d->table.totals.needs_unpacking ? min_i64(bytes, d->table.totals.all_bytes) : 0;
}

bool column_dataset_has_nulls(const void *user, int field)
{
    return ((const column_table *)user)->has_nulls[field];
}

static void list_files(void *user, file_visitor visit, void *visitor)
{
    const file_list *list = &((const column_table *)user)->files.shards.files;
    for (size_t i = 0; i < list->count; i++)
        visit(visitor, list->files[i].name, list->files[i].size);
}

dataset_extras column_dataset_extras(void *user)
{
    const column_table *t = user;
    bool is_remote = file_list_is_remote(&t->files.shards.files);
    return (dataset_extras){.list_files = list_files,
                            .blocks = {table_starts(t), table_group_count(t), t->totals.field_bytes,
                                       t->totals.grain_bytes,
                                       is_remote || t->totals.needs_unpacking},
                            .expect_working_set = expect_working_set,
                            .limit_pages = limit_pages,
                            .is_remote = is_remote || ((const column_dataset *)user)->names_urls,
                            .read_ahead_run = read_ahead_run};
}

static void warn_of_class_order(const field_set *fields, const stoker_hooks *hooks)
{
    for (int i = 0; i < fields->count; i++)
        if (fields->specs[i].as == AS_CLASS && !fields->specs[i].classes)
            class_order_warn(&fields->fields[i],
                             "on the field (or take a column of plain numbers `as: int`)", hooks);
}

static stoker_status load(column_dataset *d, const value *root, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    column_table *t = &d->table;
    field_set *fields = &t->files.fields;
    if (root)
        TRY(folder_resolve(root, t->files.root, err));
    t->files.run_start = wall_clock();
    TRY(column_index_open(t, context, &d->index, err));
    TRY(field_set_declare(fields, t->files.image, err));
    warn_of_class_order(fields, context->hooks);
    TRY(page_cache_new(&d->cache, t->totals.all_bytes, err));
    d->names_urls = t->totals.may_name_files && take_file_names(d, 0) &&
                    record_names_urls(&t->files, &d->reader.record);
    row_reader_free(&d->reader);
    open_files_close_all(t->open_files);
    out->fields = fields->fields;
    out->field_count = field_set_shown_count(fields);
    out->length = table_starts(t)[table_group_count(t)];
    out->fill = fill;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->fingerprint = field_set_hash_conditions(
        fields, file_list_fingerprint(&t->files.shards.files, (uint64_t)out->length));
    return STOKER_OK;
}

static void close_dataset(void *user)
{
    column_dataset *d = user;
    row_reader_free(&d->reader);
    page_cache_free(d->cache);
    open_files_close_all(d->table.open_files);
    column_plan_clear(&d->table.plan);
    index_close(&d->index);
    shard_list_free(&d->table.files.shards);
    free(d);
}

stoker_status column_dataset_open(const column_request *request, shard_list shards,
                                  const value *root, image_options image,
                                  const dataset_context *context, stoker_dataset *out,
                                  stoker_error *err)
{
    column_dataset *d = calloc(1, sizeof *d);
    if (!d) {
        shard_list_free(&shards);
        return FAIL_MEMORY(err);
    }
    column_table *t = &d->table;
    t->request = *request;
    t->files.shards = shards;
    t->files.image = image;
    t->plan = (column_plan){&t->request, &t->files.fields};
    t->open_files = context->open_files ? context->open_files : &d->own_files;
    open_files_share(t->open_files);
    return dataset_adopt(out, d, close_dataset, load(d, root, context, out, err));
}
