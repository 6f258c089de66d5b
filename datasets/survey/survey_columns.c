/* Tables that describe themselves. Their fields need no entry, unless reading shows otherwise:
 * bytes may be images or sounds, and a column with nulls needs a default. */
#include <stdlib.h>

#include "base/kind.h"
#include "base/sample.h"
#include "datasets/columns/column_dataset.h"
#include "datasets/records/content_use.h"
#include "datasets/survey/wide_table.h"

enum { ROWS_READ = 2000, BYTES_READ = 8 << 20, MANY_FIELDS = 32 };

/* Begins a dataset's map, with so many of the files. */
static void propose_table(proposal *out, const survey *s, size_t count)
{
    count = count < s->files.count ? count : s->files.count;
    propose(out, "{type: table, path: [");
    for (size_t i = 0; i < count; i++)
        propose(out, i ? ", %q" : "%q", text_of(survey_file_among(s, i, count)));
    propose(out, "]");
}

/* ---- Reading one field ---- */

typedef struct field_trial {
    const survey *survey;
    size_t file_count;
    const stoker_field *field;
    field_use use;        /* if it is to be given; else AS_UNSET */
    const char *fallback; /* or NULL */
    bool drops_nulls, is_renamed;
} field_trial;

static void propose_entry(proposal *out, const field_trial *t)
{
    span name = text_of(t->field->name);
    if (t->is_renamed)
        propose_changed_name(out, name);
    propose(out, t->is_renamed ? ": {from: %q" : "%q: {", name);
    propose(out, t->is_renamed && (t->use != AS_UNSET || t->fallback) ? ", " : "");
    if (t->use != AS_UNSET)
        propose(out, "as: %q%s", field_use_word(t->use), t->fallback ? ", " : "");
    propose(out, t->fallback ? "default: %s}" : "}", t->fallback);
}

static stoker_status read_rows(const stoker_dataset *d, field_trial *t, buffer *memory,
                               stoker_error *err)
{
    static const stoker_worker_info caller = {0, 1, 0, -1};
    cell c;
    stoker_sample sample = {&c, 1, .worker = &caller};
    stoker_field field = field_completed(d->fields[0]);
    cell_init(&c, &field, memory);
    if (!c.store && !buffer_reserve(memory, c.bytes))
        return FAIL_MEMORY(err);
    c.data = memory->data;
    size_t bytes = 0;
    for (int64_t i = 0; i < min_i64(d->length, ROWS_READ) && bytes < BYTES_READ; i++) {
        memory->size = 0;
        if (c.store)
            cell_begin(&c);
        TRY(d->fill(d->user, i, &sample, err));
        field_use use = bytes == 0 && d->fields->kind == STOKER_KIND_BYTES
                            ? use_of_content((span){c.data, c.bytes})
                            : AS_BYTES;
        t->use = use == AS_IMAGE || use == AS_AUDIO ? use : t->use;
        bytes += c.bytes;
    }
    return STOKER_OK;
}

static stoker_status try_field(field_trial *t, stoker_error *err)
{
    proposal alone = {0};
    opened_proposal opened = {0};
    buffer memory = {0};
    propose_table(&alone, t->survey, t->file_count);
    propose(&alone, ", fields: {");
    propose_entry(&alone, t);
    propose(&alone, t->drops_nulls ? "}, where: {%q: {not: null}}}" : "}}",
            text_of(t->field->name));
    stoker_status status = open_proposal(&alone, t->survey->context, &opened, err);
    if (status == STOKER_OK && opened.dataset.field_count == 1)
        status = read_rows(&opened.dataset, t, &memory, err);
    opened_proposal_close(&opened);
    proposal_free(&alone);
    buffer_free(&memory);
    return status;
}

static const char *fallback_for(const stoker_field *f)
{
    if (f->kind != STOKER_KIND_ARRAY)
        return "\"\"";
    return f->ndim > 0                         ? "[]"
           : dtype_is_signed_integer(f->dtype) ? "-1"
           : dtype_is_integer(f->dtype)        ? "0"
           : f->dtype == STOKER_BOOL           ? "false"
                                               : "nan";
}

static bool is_unreadable(stoker_status status)
{
    return status == STOKER_ERROR_DATA || status == STOKER_ERROR_CONFIG;
}

/* Leaves in `t` the first way of reading the field that works. */
static stoker_status find_remedy(field_trial *t, stoker_error *err)
{
    stoker_status status = try_field(t, err);
    bool has_lists = t->field->kind == STOKER_KIND_ARRAY && t->field->ndim > 0;
    if (is_unreadable(status) && !t->fallback) {
        t->fallback = fallback_for(t->field);
        status = try_field(t, err);
    }
    if (is_unreadable(status)) {
        t->fallback = NULL;
        t->drops_nulls = true;
        status = try_field(t, err);
    }
    if (is_unreadable(status) && has_lists) { /* the nulls lie inside them */
        t->fallback = "0";
        t->drops_nulls = false;
        status = try_field(t, err);
    }
    return status;
}

/* ---- All fields ---- */

static void note_role(proposal *out, const stoker_field *f, field_use use)
{
    if (f->kind == STOKER_KIND_ENCODED_IMAGE && f->flags & FIELD_IS_GREY)
        propose_role(out, ROLE_GREY_IMAGE, text_of(f->name));
    else
        propose_role_of(out, text_of(f->name),
                        f->kind == STOKER_KIND_ENCODED_IMAGE   ? AS_IMAGE
                        : f->kind == STOKER_KIND_ENCODED_AUDIO ? AS_AUDIO
                        : f->kind == STOKER_KIND_ENCODED_VIDEO ? AS_VIDEO
                        : f->kind == STOKER_KIND_TEXT          ? AS_TEXT
                                                               : use);
}

typedef struct field_list {
    survey *survey;
    wide_table wide; /* counts only if it is needed */
    opened_proposal opened;
    bool files_differ;
    proposal fields, conditions;
    bool is_needed; /* it says more than the files do */
} field_list;

static field_trial trial_for(const field_list *l, int number)
{
    const stoker_dataset *d = &l->opened.dataset;
    const stoker_field *f = &d->fields[number];
    bool has_nulls = column_dataset_has_nulls(d->user, number);
    field_trial t = {l->survey, l->files_differ || has_nulls ? FILES_OPENED : 1, f, AS_UNSET,
                     has_nulls ? fallback_for(f) : NULL};
    for (int i = 0; i < d->field_count; i++)
        t.is_renamed |= name_needs_change(text_of(f->name), text_of(d->fields[i].name));
    return t;
}

static stoker_status add_field(field_list *l, int number, stoker_error *err)
{
    field_trial t = trial_for(l, number);
    /* Each trial reads the footers again, and those tell enough of a plain number. */
    bool is_known = t.field->kind == STOKER_KIND_ARRAY && t.field->ndim == 0 && !l->files_differ &&
                    l->opened.dataset.field_count > MANY_FIELDS;
    stoker_status status = !is_known ? find_remedy(&t, err) : STOKER_OK;
    if (status != STOKER_OK && !is_unreadable(status))
        return status;
    l->is_needed |= t.fallback || t.use != AS_UNSET || t.is_renamed || status != STOKER_OK;
    propose(&l->fields, status == STOKER_OK ? "    " : "    # ");
    propose_entry(&l->fields, &t);
    propose(&l->fields, status != STOKER_OK ? "  # some rows of this cannot be read\n"
                        : t.fallback        ? "  # for its nulls\n"
                                            : "\n");
    if (status == STOKER_OK && t.drops_nulls)
        propose(&l->conditions, "    %q: {not: null}\n", text_of(t.field->name));
    if (status == STOKER_OK && !t.is_renamed)
        note_role(l->survey->out, t.field, t.use);
    return STOKER_OK;
}

static stoker_status propose_list(field_list *l, stoker_error *err)
{
    enum { MOST_SHOWN = 12 };
    proposal *out = l->survey->out;
    const stoker_dataset *d = &l->opened.dataset;
    l->is_needed = wide_table_is_needed(&l->wide);
    for (int i = 0; i < d->field_count; i++)
        TRY(add_field(l, i, err));
    if (wide_table_is_needed(&l->wide))
        wide_table_propose_rest(&l->wide, &l->fields);
    TRY(error_copy(err, &l->fields.failure));
    if (l->is_needed)
        propose(out, "  fields:\n%s", (const char *)l->fields.text.data);
    for (int i = 0; !l->is_needed && i < min_i64(d->field_count, MOST_SHOWN); i++)
        propose(out, "%s%q",
                i ? ", " : "  # Every column is a field. To read only some:\n  # fields: [",
                text_of(d->fields[i].name));
    propose(out, l->is_needed ? "" : "]\n");
    return propose_conditions(out, &l->conditions, err);
}

static void field_list_free(field_list *l)
{
    wide_table_free(&l->wide);
    opened_proposal_close(&l->opened);
    proposal_free(&l->fields);
    proposal_free(&l->conditions);
}

/* Opens every column that is to be a field of its own, if there is any. */
static stoker_status open_files_of(field_list *l, size_t count, stoker_error *err)
{
    opened_proposal_close(&l->opened);
    l->opened = (opened_proposal){0};
    bool is_wide = wide_table_is_needed(&l->wide);
    if (is_wide && text_set_count(&l->wide.others) == 0)
        return STOKER_OK;
    proposal alone = {0};
    propose_table(&alone, l->survey, count);
    propose(&alone, is_wide ? ", fields: " : "");
    if (is_wide)
        wide_table_propose_others(&l->wide, &alone);
    propose(&alone, "}");
    stoker_status status = open_proposal(&alone, l->survey->context, &l->opened, err);
    proposal_free(&alone);
    return status;
}

static stoker_status look_at_columns(field_list *l, stoker_error *err)
{
    TRY(wide_table_of_file(&l->wide, l->survey->files.paths[0], err));
    stoker_status status = open_files_of(l, FILES_OPENED, err);
    l->files_differ = status == STOKER_ERROR_CONFIG;
    TRY(l->files_differ ? open_files_of(l, 1, err) : status);
    return propose_list(l, err);
}

stoker_status survey_columns(survey *s, stoker_error *err)
{
    field_list l = {s};
    propose_type_and_path(s, "table");
    stoker_status status = look_at_columns(&l, err);
    field_list_free(&l);
    return status;
}
