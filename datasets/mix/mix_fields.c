#include "datasets/mix/mix_fields.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "datasets/records/class_names.h"

/* ---- Finding the shared fields ---- */

static stoker_status copy_fields(mix_source *s, stoker_error *err)
{
    const stoker_dataset *d = &s->dataset;
    s->fields = calloc(d->field_count, sizeof *s->fields);
    s->cells = calloc(d->field_count, sizeof *s->cells);
    if (!s->fields || !s->cells)
        return FAIL_MEMORY(err);
    size_t size = d->fields[0].struct_size; /* a plugin's may differ from ours */
    for (int i = 0; i < d->field_count; i++) {
        stoker_field field = {0};
        memcpy(&field, (const char *)d->fields + i * size,
               size < sizeof field ? size : sizeof field);
        field.struct_size = sizeof field;
        s->fields[i] = (mixed_field){field_completed(field), -1};
        if (!field.name || s->fields[i].own.ndim < 0 || s->fields[i].own.ndim >= STOKER_MAX_DIMS)
            return FAIL_AT(s->config, err, "its field %d lacks a name, a struct_size or a shape",
                           i);
    }
    return STOKER_OK;
}

static mixed_field *find_field(const mix_source *s, const char *name)
{
    for (int i = 0; i < s->dataset.field_count; i++)
        if (strcmp(s->fields[i].own.name, name) == 0)
            return &s->fields[i];
    return NULL;
}

/* What the data itself asks for cannot be set alike, so the mix gives the richest: the highest
 * rate, and colour. False if the sources' options differ. */
static bool merge_flags(stoker_field *shared, const stoker_field *own)
{
    if (own->kind == STOKER_KIND_ENCODED_AUDIO && (field_rate(own) || field_rate(shared))) {
        shared->flags = field_rate(own) > field_rate(shared) ? own->flags : shared->flags;
        return true;
    }
    unsigned may_differ = FIELD_IS_GREY | STOKER_FIELD_PER_OBJECT; /* a table declares no labels */
    shared->flags &= own->flags | ~(unsigned)FIELD_IS_GREY;
    shared->flags |= own->flags & STOKER_FIELD_PER_OBJECT;
    return (own->flags | may_differ) == (shared->flags | may_differ);
}

/* An axis that varies in one source varies in the mix. */
static stoker_status agree(stoker_field *shared, const stoker_field *own, const value *where,
                           stoker_error *err)
{
    if (own->kind != shared->kind)
        return FAIL_AT(where, err,
                       "its field '%s' holds another kind of data than the first source's; read "
                       "both alike, or rename one",
                       own->name);
    if (!merge_flags(shared, own))
        return FAIL_AT(where, err,
                       "its field '%s' is decoded otherwise than the first source's; give all "
                       "sources the same image options, such as `exif` and `background`",
                       own->name);
    stoker_field merged = *shared;
    bool fits = own->dtype == shared->dtype && own->ndim == shared->ndim;
    for (int axis = 0; fits && axis < own->ndim; axis++) {
        if (own->shape[axis] == STOKER_VARIABLE)
            merged.shape[axis] = STOKER_VARIABLE;
        fits = merged.shape[axis] == STOKER_VARIABLE || merged.shape[axis] == own->shape[axis];
    }
    bool are_multi_hot = own->class_names && shared->class_names && own->ndim == 1 &&
                         own->shape[0] == own->class_count && own->dtype == shared->dtype;
    if (!fits)
        return FAIL_AT(
            where, err, "its field '%s' is %s %s, and that of the sources before it %s %s; %s",
            own->name, stoker_dtype_name(own->dtype), format_shape(own->shape, own->ndim).text,
            stoker_dtype_name(shared->dtype), format_shape(shared->shape, shared->ndim).text,
            are_multi_hot ? "give all sources the same `classes`"
                          : "make them alike, or rename one");
    *shared = merged;
    return STOKER_OK;
}

static bool same_classes(const stoker_field *a, const stoker_field *b)
{
    bool same = a->class_count == b->class_count;
    for (int64_t i = 0; same && i < a->class_count; i++)
        same = strcmp(a->class_names[i], b->class_names[i]) == 0;
    return same;
}

static stoker_status renumber(mixed_field *f, const stoker_field *shared, stoker_error *err)
{
    if (!(f->labels = calloc(f->own.class_count + 1, sizeof *f->labels)))
        return FAIL_MEMORY(err);
    for (int64_t i = 0; i < f->own.class_count; i++) {
        const char *const *found = bsearch(&f->own.class_names[i], shared->class_names,
                                           shared->class_count, sizeof *found, compare_texts);
        f->labels[i] = found - shared->class_names;
    }
    return STOKER_OK;
}

/* Sources that name different classes would give one number two meanings, so labels then count in
 * the sorted list of all the names. */
static stoker_status join_classes(stoker_field *shared, const char ***joined, mix_source *sources,
                                  int count, stoker_error *err)
{
    bool named = true, same = true;
    int64_t total = 0;
    for (int k = 0; named && k < count; k++) {
        const stoker_field *own = &find_field(&sources[k], shared->name)->own;
        named = own->class_names != NULL;
        same = named && same && same_classes(own, shared);
        total += own->class_count;
    }
    if (same)
        return STOKER_OK;
    if (named && shared->kind == STOKER_KIND_KEYPOINTS)
        return FAIL_AT(sources->config->parent, err,
                       "the sources name the points of '%s' differently, so one position would "
                       "have two meanings",
                       shared->name);
    if (named && shared->ndim == 1 && shared->shape[0] == shared->class_count)
        return FAIL_AT(sources->config->parent, err,
                       "field '%s' has an entry for each class, and the sources' classes differ; "
                       "give them all the same `classes`",
                       shared->name);
    if (named && shared->ndim > 0 && shared->dtype != STOKER_INT64)
        return FAIL_AT(sources->config->parent, err,
                       "field '%s' holds lists of labels, and the sources' classes differ; give it "
                       "`dtype: int64` in each, so that they can be renumbered",
                       shared->name);
    shared->class_names = NULL;
    shared->class_count = 0;
    if (!named || shared->dtype != STOKER_INT64)
        return STOKER_OK;
    const char **names = *joined = calloc(total + 1, sizeof *names), **end = names;
    if (!names)
        return FAIL_MEMORY(err);
    for (int k = 0; k < count; k++) {
        const stoker_field *own = &find_field(&sources[k], shared->name)->own;
        end = mempcpy(end, own->class_names, own->class_count * sizeof *names);
    }
    qsort(names, total, sizeof *names, compare_texts);
    for (int64_t i = 0; i < total; i++)
        if (i == 0 || strcmp(names[i], names[shared->class_count - 1]) != 0)
            names[shared->class_count++] = names[i];
    shared->class_names = names;
    for (int k = 0; k < count; k++)
        TRY(renumber(find_field(&sources[k], shared->name), shared, err));
    return STOKER_OK;
}

static stoker_status share_if_in_all(shared_fields *s, const stoker_field *first,
                                     mix_source *sources, int count, stoker_error *err)
{
    for (int k = 1; k < count; k++)
        if (!find_field(&sources[k], first->name))
            return STOKER_OK;
    int number = s->count++;
    s->fields[number] = *first;
    for (int k = 0; k < count; k++) {
        mixed_field *f = find_field(&sources[k], first->name);
        f->shared = number;
        TRY(agree(&s->fields[number], &f->own, sources[k].config, err));
    }
    return join_classes(&s->fields[number], &s->class_names[number], sources, count, err);
}

static stoker_status fail_with_none(const mix_source *sources, int count, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_CONFIG,
                "the sources share no field; give them the same names. They have");
    for (int k = 0; k < count; k++)
        for (int i = 0; i < sources[k].dataset.field_count; i++)
            error_append(err, "%s %s", i ? "," : k ? ";" : ":", sources[k].fields[i].own.name);
    value_locate(sources->config->parent, err);
    return STOKER_ERROR_CONFIG;
}

stoker_status shared_fields_find(shared_fields *out, mix_source *sources, int count,
                                 stoker_error *err)
{
    int most = sources->dataset.field_count;
    *out = (shared_fields){calloc(most, sizeof *out->fields), calloc(most, sizeof(const char **))};
    if (!out->fields || !out->class_names)
        return FAIL_MEMORY(err);
    for (int k = 0; k < count; k++)
        TRY(copy_fields(&sources[k], err));
    for (int i = 0; i < most; i++)
        TRY(share_if_in_all(out, &sources->fields[i].own, sources, count, err));
    return out->count > 0 ? STOKER_OK : fail_with_none(sources, count, err);
}

/* Speaks only for the first source that has the field, so that each is named once. */
static void warn_of_dropped_field(const mix_source *sources, int count, int owner, const char *name,
                                  const stoker_hooks *hooks)
{
    int first_with = 0, first_without = 0;
    while (!find_field(&sources[first_with], name))
        first_with++;
    while (first_without < count && find_field(&sources[first_without], name))
        first_without++;
    if (first_with != owner || first_without == count)
        return;
    stoker_error text;
    stoker_fail(&text, STOKER_OK,
                "this source has no field '%s', so the mix leaves it out of all samples; give "
                "every source that field, or none",
                name);
    value_locate(sources[first_without].config, &text);
    log_message(hooks, STOKER_EVENT_WARNING, "%s", text.message);
}

/* A detector takes label 0 for no object, and a number without a name cannot be renumbered. */
static void warn_of_object_labels(const stoker_field *shared, const mix_source *sources, int count,
                                  const stoker_hooks *hooks)
{
    bool has_names = false, has_background = false;
    for (int k = 0; k < count; k++) {
        const stoker_field *own = &find_field(&sources[k], shared->name)->own;
        has_names |= own->class_count > 0;
        has_background |= own->class_count > 0 && strcasestr(own->class_names[0], "background");
    }
    if (has_names && shared->class_count == 0)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "only some sources of the mix name the classes of field '%s', so each keeps "
                    "its numbers, and one number may have two meanings; name them in all",
                    shared->name);
    else if (has_background && shared->class_names[0][0] &&
             !strcasestr(shared->class_names[0], "background"))
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the mix sorts the classes of field '%s', so label 0 is '%s' and no longer "
                    "the background; give all sources the same `classes`",
                    shared->name, shared->class_names[0]);
}

void shared_fields_warn(const shared_fields *s, const mix_source *sources, int count,
                        const stoker_hooks *hooks)
{
    for (int i = 0; i < s->count; i++)
        if (s->class_names[i])
            class_order_warn(
                &s->fields[i],
                "in every source of the mix, which sorts the classes unless all lists are the same",
                hooks);
    for (int i = 0; i < s->count; i++)
        if (s->fields[i].flags & STOKER_FIELD_PER_OBJECT)
            warn_of_object_labels(&s->fields[i], sources, count, hooks);
    for (int k = 0; k < count; k++)
        for (int i = 0; i < sources[k].dataset.field_count; i++)
            if (sources[k].fields[i].shared < 0)
                warn_of_dropped_field(sources, count, k, sources[k].fields[i].own.name, hooks);
}

void shared_fields_free(shared_fields *s)
{
    for (int i = 0; i < s->count; i++)
        free(s->class_names[i]);
    free(s->class_names);
    free(s->fields);
}

void mix_source_free_fields(mix_source *source)
{
    for (int i = 0; source->fields && i < source->dataset.field_count; i++) {
        free(source->fields[i].labels);
        buffer_free(&source->fields[i].scratch);
    }
    free(source->fields);
    free(source->cells);
}

int mix_source_field(const mix_source *source, int shared)
{
    int own = source->dataset.field_count - 1;
    while (own >= 0 && source->fields[own].shared != shared)
        own--;
    return own;
}

/* ---- Filling ---- */

/* Points the source's cell at the mix's, or at scratch memory if `shared` is NULL. */
static stoker_status lend_cell(mixed_field *f, cell *own, cell *shared, stoker_error *err)
{
    f->scratch.size = 0;
    cell_init(own, &f->own, &f->scratch);
    if (shared && own->store) {
        own->store = shared->store;
        own->start = shared->start;
        own->reader = shared->reader;
        own->enough = shared->enough;
    } else if (shared) {
        TRY(cell_reserve(shared, f->own.shape, err));
        own->data = shared->data;
    } else if (!own->store) {
        if (!buffer_reserve(&f->scratch, own->bytes))
            return FAIL_MEMORY(err);
        own->data = f->scratch.data;
    }
    return STOKER_OK;
}

static void take_back_cell(const mixed_field *f, const cell *own, cell *shared)
{
    const stoker_field *field = shared->field;
    if (own->store) {
        *shared = *own;
        shared->field = field;
    }
    int64_t *labels = shared->data;
    for (size_t i = 0; f->labels && i < shared->bytes / sizeof *labels; i++)
        if (labels[i] >= 0 && labels[i] < f->own.class_count)
            labels[i] = f->labels[labels[i]];
}

stoker_status mix_source_fill(mix_source *source, void *cursor, int64_t index,
                              stoker_sample *sample, stoker_error *err)
{
    const stoker_dataset *d = &source->dataset;
    cell *shared = sample->cells;
    int shared_count = sample->cell_count;
    for (int i = 0; i < d->field_count; i++) {
        mixed_field *f = &source->fields[i];
        TRY(lend_cell(f, &source->cells[i], f->shared < 0 ? NULL : &shared[f->shared], err));
    }
    sample->cells = source->cells;
    sample->cell_count = d->field_count;
    stoker_status status =
        d->read ? d->read(cursor, sample, err) : d->fill(d->user, index, sample, err);
    sample->cells = shared;
    sample->cell_count = shared_count;
    for (int i = 0; status == STOKER_OK && i < d->field_count; i++)
        if (source->fields[i].shared >= 0)
            take_back_cell(&source->fields[i], &source->cells[i],
                           &shared[source->fields[i].shared]);
    return status;
}
