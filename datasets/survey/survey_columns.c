/* Tables that describe themselves. Their fields need no entry, unless reading shows otherwise:
 * bytes may be images or sounds, and a column with nulls needs a default. */
#include <stdlib.h>

#include "base/sample.h"
#include "datasets/records/content_use.h"
#include "datasets/survey/surveyors.h"
#include "datasets/table/table_folder.h"

enum { ROWS_READ = 2000, BYTES_READ = 8 << 20 };

/* ---- Reading one field of the first file ---- */

typedef struct field_trial {
    const survey *survey;
    const char *file;
    const stoker_field *field;
    field_use use;        /* if it is to be given; else AS_UNSET */
    const char *fallback; /* or NULL */
} field_trial;

static void propose_entry(proposal *out, const field_trial *t)
{
    propose(out, "%q: {", text_of(t->field->name));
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
    propose(&alone, "{type: table, path: %q, fields: {", text_of(t->file));
    propose_entry(&alone, t);
    propose(&alone, "}}");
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

/* Adds the field's line to `fields`, and sets `*is_needed` if it says more than the file does. */
static stoker_status examine_field(field_trial *t, proposal *fields, bool *is_needed,
                                   stoker_error *err)
{
    stoker_status status = try_field(t, err);
    if (status == STOKER_ERROR_DATA) {
        t->fallback = fallback_for(t->field);
        status = try_field(t, err);
    }
    if (status != STOKER_OK && status != STOKER_ERROR_DATA && status != STOKER_ERROR_CONFIG)
        return status;
    *is_needed |= t->fallback || t->use != AS_UNSET || status != STOKER_OK;
    propose(fields, status == STOKER_OK ? "    " : "    # ");
    propose_entry(fields, t);
    propose(fields, status != STOKER_OK ? "  # some rows of this cannot be read\n"
                    : t->fallback       ? "  # for its nulls\n"
                                        : "\n");
    return STOKER_OK;
}

/* ---- All fields ---- */

static void note_role(proposal *out, const stoker_field *f, field_use use)
{
    if (f->kind == STOKER_KIND_ENCODED_IMAGE || use == AS_IMAGE)
        propose_role(out, ROLE_IMAGE, text_of(f->name));
    else if (f->kind == STOKER_KIND_ENCODED_AUDIO || use == AS_AUDIO)
        propose_role(out, ROLE_SOUND, text_of(f->name));
    else if (f->kind == STOKER_KIND_TEXT && text_is_among(text_of(f->name), "text content code"))
        propose_role(out, ROLE_TEXT, text_of(f->name));
}

static stoker_status propose_fields(survey *s, const char *file, const stoker_dataset *d,
                                    stoker_error *err)
{
    enum { MOST_SHOWN = 12 };
    proposal fields = {0};
    bool is_needed = false;
    stoker_status status = STOKER_OK;
    for (int i = 0; status == STOKER_OK && i < d->field_count; i++) {
        field_trial t = {s, file, &d->fields[i], AS_UNSET};
        if (d->fill)
            status = examine_field(&t, &fields, &is_needed, err);
        note_role(s->out, t.field, t.use);
    }
    if (status == STOKER_OK && (status = error_copy(err, &fields.failure)) == STOKER_OK &&
        is_needed)
        propose(s->out, "  fields:\n%s", (const char *)fields.text.data);
    for (int i = 0; !is_needed && i < min_i64(d->field_count, MOST_SHOWN); i++)
        propose(s->out, "%s%q",
                i ? ", " : "  # Every column is a field. To read only some:\n  # fields: [",
                text_of(d->fields[i].name));
    propose(s->out, is_needed ? "" : "]\n");
    proposal_free(&fields);
    return status;
}

static stoker_status look_at_first_file(survey *s, const char *file, bool as_stream,
                                        stoker_error *err)
{
    proposal alone = {0};
    opened_proposal opened = {0};
    propose(&alone, "{type: table, path: %q%s}", text_of(file), as_stream ? ", stream: true" : "");
    stoker_status status = open_proposal(&alone, s->context, &opened, err);
    if (status == STOKER_OK)
        status = propose_fields(s, file, &opened.dataset, err);
    opened_proposal_close(&opened);
    proposal_free(&alone);
    return status;
}

stoker_status survey_tfrecord(survey *s, stoker_error *err)
{
    propose_type_and_path(s, "table");
    return look_at_first_file(s, s->files.paths[0], true, err);
}

/* ---- Folders, whose splits the dataset finds by itself ---- */

static stoker_status list_split(const char *folder, const char *split, shard_list *out,
                                stoker_error *err)
{
    value *path = value_new(VALUE_TEXT, folder, (value_origin){0});
    value *name = value_new(VALUE_TEXT, split ? split : "", (value_origin){0});
    stoker_status status =
        path && name
            ? table_files_resolve(path, (folder_choice){split ? name : NULL}, NULL, out, err)
            : FAIL_MEMORY(err);
    value_free(path);
    value_free(name);
    return status;
}

static void propose_held_out_split(survey *s, const char *first_file)
{
    static const char *const names[] = {"validation", "valid", "val", "dev", "test"};
    for (size_t i = 0; i < COUNT_OF(names) && s->out->validation.size == 0; i++) {
        shard_list files = {0};
        stoker_error unused;
        s->out->writes_validation = true;
        if (list_split(s->files.census->given, names[i], &files, &unused) == STOKER_OK &&
            strcmp(shard_name(&files, 0), first_file) != 0)
            propose(s->out, "  split: %s\n", names[i]);
        s->out->writes_validation = false;
        shard_list_free(&files);
    }
}

stoker_status survey_columns(survey *s, stoker_error *err)
{
    const census *c = s->files.census;
    if (!c->is_folder) {
        propose_type_and_path(s, "table");
        return look_at_first_file(s, s->files.paths[0], false, err);
    }
    shard_list files = {0};
    propose(s->out, "  type: table\n  path: %q\n", text_of(c->given));
    stoker_status status = list_split(c->given, NULL, &files, err);
    if (status == STOKER_OK) {
        propose_held_out_split(s, shard_name(&files, 0));
        status = look_at_first_file(s, shard_name(&files, 0), false, err);
    }
    shard_list_free(&files);
    return status;
}
