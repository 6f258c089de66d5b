/* The `arrays` dataset: sample i is row i of each of some arrays. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/thread.h"
#include "datasets/arrays/array_column.h"
#include "datasets/arrays/array_file.h"
#include "datasets/arrays/shard_pairing.h"
#include "datasets/dataset_type.h"

enum { MAX_FIELDS = 256 };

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
     "the most memory that gzipped files and deflated members may take, together"},
    {0},
};

/* The files that one value of the config names. */
typedef struct file_group {
    file_list list;
    mapped_file *files;
} file_group;

typedef struct arrays {
    file_group groups[MAX_FIELDS];
    size_t group_count, file_count;
    array_column columns[MAX_FIELDS];
    stoker_field fields[MAX_FIELDS];
    int column_count;
    array_memory memory;
    bool any_unbacked;
    int64_t trust;
    uint64_t fingerprint; /* of the files as listed, whichever way they are then paired */
} arrays;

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

static dataset_extras extras(void *user)
{
    const arrays *a = user;
    dataset_extras e = {0};
    for (size_t i = 0; i < a->group_count; i++)
        e.unmapping_time += mapped_files_unmapping_time(&a->groups[i].list);
    return e;
}

static void close_arrays(void *user)
{
    const arrays *a = user;
    if (a->memory.used > QUICK_TO_RELEASE || extras(user).unmapping_time > SLOW_UNMAPPING)
        thread_free_later(free_arrays, user);
    else
        free_arrays(user);
}

/* ---- Opening ---- */

typedef enum member_choice {
    TAKE_THE_ONLY_MEMBER, /* the files are one field's */
    TAKE_CHOSEN_MEMBERS,
    TAKE_ALL_MEMBERS
} member_choice;

/* Dealing the arrays in a group's files to its columns, which are the dataset's last. */
typedef struct scan {
    arrays *arrays;
    const stoker_hooks *hooks;
    const value *path;
    member_choice choice;
    const value *chosen; /* for TAKE_CHOSEN_MEMBERS: an item for each column */
    file_group *group;
    int first_column;
    size_t file;
    short_text members; /* the names in this file, for messages */
    progress opening;
    bool has_warned;
} scan;

/* `fields` may be a map, a list or one name. */
static const value *chosen_at(const scan *s, size_t index)
{
    return s->chosen->type == VALUE_TEXT ? s->chosen : s->chosen->items[index];
}

static const char *member_of(const scan *s, int column)
{
    return s->chosen ? chosen_at(s, (size_t)column)->text : s->arrays->columns[column].name;
}

static bool column_takes(const scan *s, int column, const char *member)
{
    return s->choice == TAKE_THE_ONLY_MEMBER || strcmp(member_of(s, column), member) == 0;
}

static stoker_status add_column(scan *s, const char *name, stoker_error *err)
{
    arrays *a = s->arrays;
    if (a->column_count == MAX_FIELDS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "more than the limit of %d fields; choose some with `fields`", MAX_FIELDS);
    return array_column_init(&a->columns[a->column_count++], name, s->group->files,
                             s->group->list.count, err);
}

static void note_member(short_text *list, const char *name)
{
    size_t used = strlen(list->text), room = sizeof list->text - used;
    if (strlen(name) + sizeof ", , ..." <= room)
        stpcpy(stpcpy(list->text + used, used ? ", " : ""), name);
    else if (!strstr(list->text, "...") && sizeof ", ..." <= room)
        stpcpy(list->text + used, ", ...");
}

static bool wants(void *user, const char *name)
{
    scan *s = user;
    note_member(&s->members, name);
    for (int i = s->first_column; i < s->arrays->column_count; i++)
        if (column_takes(s, i, name))
            return true;
    return s->choice == TAKE_ALL_MEMBERS;
}

static stoker_status take(void *user, const char *name, const array_view *view, stoker_error *err)
{
    scan *s = user;
    bool taken = false;
    for (int i = s->first_column; i < s->arrays->column_count; i++) {
        array_column *column = &s->arrays->columns[i];
        if (!column_takes(s, i, name))
            continue;
        if (column->count > s->file)
            return FAIL(err, STOKER_ERROR_DATA, "%s",
                        s->choice == TAKE_THE_ONLY_MEMBER
                            ? "the file holds several arrays; give it as `path`, and name its "
                              "members under `fields`"
                            : "there are two of that name");
        TRY(array_column_append(column, view, err));
        taken = true;
    }
    if (taken)
        return STOKER_OK;
    if (s->file > 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s lacks it; choose the shared members with `fields`",
                    s->group->list.files->name);
    TRY(add_column(s, name, err));
    return array_column_append(&s->arrays->columns[s->arrays->column_count - 1], view, err);
}

/* Once, since shards are alike and there may be thousands. */
static void warn(void *user, const char *text)
{
    scan *s = user;
    if (!s->has_warned)
        log_message(s->hooks, STOKER_EVENT_WARNING, "%s %s", s->group->list.files[s->file].path,
                    text);
    s->has_warned = true;
}

static stoker_status check_members(const scan *s, stoker_error *err)
{
    if (!s->members.text[0])
        return FAIL(err, STOKER_ERROR_DATA, "holds no arrays");
    /* In the first file it is more likely a misspelling than a bad shard. */
    stoker_status status = s->file == 0 ? STOKER_ERROR_CONFIG : STOKER_ERROR_DATA;
    for (int i = s->first_column; i < s->arrays->column_count; i++)
        if (s->arrays->columns[i].count == s->file)
            return FAIL(err, status, "has no member '%s'; it has %s", member_of(s, i),
                        s->members.text);
    return STOKER_OK;
}

static stoker_status scan_file(scan *s, stoker_error *err)
{
    mapped_file *mapped = &s->group->files[s->file];
    TRY(mapped_file_open(mapped, &s->group->list.files[s->file], err));
    s->arrays->any_unbacked |= mapped->is_unbacked;
    s->members = (short_text){""};
    array_sink sink = {s, &s->arrays->memory, &s->opening, wants, take, warn};
    stoker_status status = array_file_scan(mapped, mapped->bytes, &sink, err);
    if (status == STOKER_OK)
        status = check_members(s, err);
    return mapped_file_conclude(mapped, status, err);
}

static stoker_status add_named_columns(scan *s, stoker_error *err)
{
    if (s->choice == TAKE_THE_ONLY_MEMBER)
        return add_column(s, s->path->key, err);
    for (size_t i = 0; s->chosen && (i == 0 || i < s->chosen->count); i++) {
        const value *item = chosen_at(s, i);
        if (item->type != VALUE_TEXT)
            return FAIL_AT(item, err, "expected the name of a member of `path`");
        TRY(add_column(s, item != s->chosen && item->key ? item->key : item->text, err));
    }
    return STOKER_OK;
}

static stoker_status list_group(arrays *a, const value *path, stoker_error *err)
{
    file_list *list = &a->groups[a->group_count++].list;
    TRY(file_list_resolve(path, list, err));
    a->fingerprint = file_list_fingerprint(list, a->fingerprint);
    return STOKER_OK;
}

static stoker_status scan_group(scan s, size_t number, stoker_error *err)
{
    arrays *a = s.arrays;
    s.group = &a->groups[number];
    s.first_column = a->column_count;
    size_t count = s.group->list.count;
    if (!(s.group->files = calloc(count, sizeof *s.group->files)))
        return FAIL_MEMORY(err);
    a->file_count += count;
    TRY(add_named_columns(&s, err));

    stoker_status status = STOKER_OK;
    s.opening = progress_begin(s.hooks, "opening arrays", (int64_t)count);
    for (; status == STOKER_OK && s.file < count; s.file++) {
        status = scan_file(&s, err);
        if (status == STOKER_OK)
            status = progress_advance(&s.opening, 1, err);
    }
    progress_end(&s.opening);
    if (status != STOKER_OK)
        value_locate(s.path, err);
    return status;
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
        TRY(scan_group((scan){a, hooks, fields->items[i], TAKE_THE_ONLY_MEMBER}, i, err));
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
        return scan_group((scan){a, hooks, o->path, choice, o->fields}, 0, err);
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

static stoker_status open_arrays(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    arrays_options o = {0};
    TRY(options_read(options, config, &o, err));
    arrays *a = calloc(1, sizeof *a);
    if (!a)
        return FAIL_MEMORY(err);
    a->memory.limit = o.decompress_limit;
    stoker_status status = scan_groups(a, config, &o, context->hooks, err);
    if (status == STOKER_OK)
        status = check_rows(a, config, err);
    if (status != STOKER_OK) {
        free_arrays(a);
        return status;
    }
    for (int i = 0; i < a->column_count; i++)
        a->fields[i] = array_column_field(&a->columns[i]);
    out->fingerprint = a->fingerprint;
    out->user = a;
    out->fields = a->fields;
    out->field_count = a->column_count;
    out->length = a->columns->rows;
    out->fill = fill;
    out->fill_many = fill_many;
    out->describe = describe;
    out->read_ahead = read_ahead;
    out->worker_init = worker_init;
    out->close = close_arrays;
    return STOKER_OK;
}

const dataset_type arrays_dataset_type = {
    .name = "arrays",
    .help = "Rows of the first axis of arrays in .npy, IDX (plain or gzipped), .npz and "
            "safetensors files. The fields are named by `fields`, or after the members of `path`.",
    .options = options,
    .open = open_arrays,
    .extras = extras,
};
