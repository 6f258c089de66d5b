/* The `arrays` dataset: sample i is row i of each of some arrays. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "datasets/arrays/array_set.h"
#include "datasets/arrays/shard_pairing.h"
#include "datasets/dataset_type.h"

typedef struct arrays_options {
    const char *type;
    const value *path, *fields;
    int64_t decompress_limit;
} arrays_options;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(arrays_options, type), NULL, "`arrays`", true},
    {"path", OPTION_VALUE, offsetof(arrays_options, path), NULL,
     "a .npz or safetensors file whose members become the fields; for shards, a list, glob or "
     "brace range"},
    {"fields", OPTION_VALUE, offsetof(arrays_options, fields), NULL,
     "without `path`, each field's file or shards: `{x: a.npy, y: b-idx1-ubyte.gz}`; with it, the "
     "members to take: `[x, y]`, or `{image: x_train}` to rename them"},
    {"decompress_limit", OPTION_BYTES, offsetof(arrays_options, decompress_limit), "8GiB",
     "the most memory that compressed files and deflated members may take, together"},
    {0},
};

/* ---- Reading ---- */

static stoker_status fill_many(void *user, const int64_t *indices, int64_t count,
                               void *const *columns, stoker_error *err)
{
    const arrays *a = user;
    file_visit visit = {clock_now(), a->trust};
    for (int i = 0; i < a->column_count; i++)
        TRY(array_column_read(&a->columns[i], indices, count, visit, columns[i], err));
    return STOKER_OK;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    const arrays *a = user;
    file_visit visit = {clock_now(), a->trust};
    for (int i = 0; i < a->column_count; i++)
        TRY(array_column_read(&a->columns[i], &index, 1, visit, stoker_sample_data(sample, i),
                              err));
    return STOKER_OK;
}

static void describe(void *user, int64_t index, char *text, size_t capacity)
{
    array_column_describe(((arrays *)user)->columns, index, text, capacity);
}

static void read_ahead(void *user, int64_t index)
{
    const arrays *a = user;
    for (int i = 0; i < a->column_count; i++)
        array_column_read_ahead(&a->columns[i], index);
}

static void read_ahead_run(void *user, int64_t first, int64_t count)
{
    const arrays *a = user;
    for (int i = 0; i < a->column_count; i++)
        array_column_expect_run(&a->columns[i], first, count);
}

static stoker_status worker_init(void *user, const stoker_worker_info *info, stoker_error *err)
{
    (void)err;
    arrays *a = user;
    a->trust = mapped_file_trust(info, a->file_count, a->any_unbacked);
    return STOKER_OK;
}

static void free_arrays(void *user)
{
    arrays *a = user;
    for (int i = 0; i < a->column_count; i++)
        array_column_free(&a->columns[i]);
    for (file_group *s = a->groups; s < a->groups + a->group_count; s++) {
        for (size_t i = 0; s->files && i < s->list.count; i++)
            mapped_file_close(&s->files[i]);
        free(s->files);
        file_list_free(&s->list);
    }
    array_memory_free(&a->memory);
    free(a);
}

static void list_files(void *user, file_visitor visit, void *visitor)
{
    const arrays *a = user;
    for (size_t i = 0; i < a->group_count; i++)
        file_list_visit(&a->groups[i].list, visit, visitor);
}

static dataset_extras extras(void *user)
{
    const arrays *a = user;
    dataset_extras e = {.blocks = {a->columns->starts, (int64_t)a->columns->count},
                        .list_files = list_files,
                        .read_ahead_run = read_ahead_run};
    for (const array_column *c = a->columns; c < a->columns + a->column_count; c++) {
        e.blocks.bytes += c->rows * (int64_t)c->row_bytes;
        e.is_remote |= a->any_remote && c->is_mapped;
    }
    e.blocks.are_costly = e.is_remote;
    for (size_t i = 0; i < a->group_count; i++)
        e.unmapping_time += mapped_files_unmapping_time(&a->groups[i].list);
    return e;
}

static void close_arrays(void *user)
{
    const arrays *a = user;
    if (a->open_files)
        open_files_close_all(a->open_files);
    if (a->memory.used > QUICK_TO_RELEASE || extras(user).unmapping_time > SLOW_UNMAPPING)
        thread_free_later(free_arrays, user);
    else
        free_arrays(user);
}

/* ---- Opening ---- */

static stoker_status list_group(arrays *a, const value *path, stoker_error *err)
{
    file_list *list = &a->groups[a->group_count++].list;
    TRY(file_list_resolve(path, list, err));
    a->any_remote |= file_list_is_remote(list);
    a->fingerprint = file_list_fingerprint(list, a->fingerprint);
    return STOKER_OK;
}

static stoker_status scan_fields(arrays *a, const value *fields, const stoker_hooks *hooks,
                                 stoker_error *err)
{
    field_shards shards[MAX_FIELDS];
    for (size_t i = 0; i < fields->count; i++) {
        TRY(list_group(a, fields->items[i], err));
        shards[i] = (field_shards){fields->items[i], &a->groups[i].list};
    }
    TRY(shards_pair(shards, fields->count, hooks, err));
    for (size_t i = 0; i < fields->count; i++)
        TRY(array_group_scan(a, &a->groups[i], fields->items[i], TAKE_THE_ONLY_MEMBER, NULL, hooks,
                             err));
    return STOKER_OK;
}

static stoker_status scan_groups(arrays *a, const value *config, const arrays_options *o,
                                 const stoker_hooks *hooks, stoker_error *err)
{
    if (o->fields && o->fields->type != VALUE_TEXT &&
        (o->fields->count == 0 || o->fields->count > MAX_FIELDS))
        return FAIL_AT(o->fields, err, "expected 1 to %d fields", MAX_FIELDS);
    if (o->path) {
        member_choice choice = o->fields ? TAKE_CHOSEN_MEMBERS : TAKE_ALL_MEMBERS;
        TRY(list_group(a, o->path, err));
        return array_group_scan(a, a->groups, o->path, choice, o->fields, hooks, err);
    }
    if (!o->fields || o->fields->type != VALUE_MAP)
        return FAIL_AT(o->fields ? o->fields : config, err,
                       "expected `fields: {x: a.npy, y: b.npy}`, or the `path` of a .npz or "
                       "safetensors file");
    return scan_fields(a, o->fields, hooks, err);
}

static stoker_status check_rows(const arrays *a, const value *config, stoker_error *err)
{
    const array_column *first = a->columns;
    for (const array_column *c = first; c < first + a->column_count; c++)
        if (c->rows != first->rows)
            return FAIL_AT(config, err,
                           "field '%s' has %" PRId64 " rows (%s) but '%s' has %" PRId64
                           " (%s); a sample is one row of each, so choose `fields` whose first "
                           "axes agree",
                           first->name, first->rows, first->files->file->name, c->name, c->rows,
                           c->files->file->name);
    if (first->rows == 0)
        return FAIL_AT(config, err, "%s has no rows", first->files->file->path);
    return STOKER_OK;
}

static void keep_files_open(arrays *a, const dataset_context *context)
{
    open_files_share(a->open_files = context->open_files ? context->open_files : &a->own_files);
    for (file_group *g = a->groups; g < a->groups + a->group_count; g++)
        for (size_t i = 0; i < g->list.count; i++)
            g->files[i].kept = a->open_files;
}

static stoker_status load(arrays *a, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    arrays_options o = {0};
    TRY(options_read(options, config, &o, err));
    a->memory.limit = o.decompress_limit;
    TRY(scan_groups(a, config, &o, context->hooks, err));
    TRY(check_rows(a, config, err));
    if (a->any_remote)
        keep_files_open(a, context);
    for (int i = 0; i < a->column_count; i++)
        a->fields[i] = array_column_field(&a->columns[i]);
    out->fingerprint = a->fingerprint;
    out->fields = a->fields;
    out->field_count = a->column_count;
    out->length = a->columns->rows;
    out->fill = fill;
    out->fill_many = fill_many;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->worker_init = worker_init;
    return STOKER_OK;
}

static stoker_status open_arrays(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    arrays *a = calloc(1, sizeof *a);
    return a ? dataset_adopt(out, a, close_arrays, load(a, config, context, out, err))
             : FAIL_MEMORY(err);
}

const dataset_type arrays_dataset_type = {
    .name = "arrays",
    .help = "Rows of the first axis of arrays in .npy, IDX (plain, gzip or zstd), .npz and "
            "safetensors files. The fields are named by `fields`, or after the members of `path`.",
    .options = options,
    .open = open_arrays,
    .extras = extras,
};
