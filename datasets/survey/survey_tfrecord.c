/* TFRecord: each feature becomes a field, with what it needs if some records lack it. */
#include <stdio.h>
#include <stdlib.h>

#include "datasets/records/content_use.h"
#include "datasets/survey/wide_table.h"

typedef struct feature_plan {
    feature_census census;
    wide_table wide;
    text_list names; /* of the features that are fields, sorted as the dataset sorts them */
    proposal conditions;
} feature_plan;

static field_use use_of(const feature_facts *f)
{
    if (f->type == FEATURE_BYTES)
        return f->content;
    return f->fewest != 1 || f->most != 1 ? AS_ARRAY : f->type == FEATURE_INTS ? AS_INT : AS_FLOAT;
}

static bool is_list(const feature_facts *f)
{
    return f->type == FEATURE_BYTES ? f->content == AS_TEXT && f->most > 1 : use_of(f) == AS_ARRAY;
}

/* NULL where nothing can stand in for a value. */
static const char *default_for(const feature_facts *f)
{
    field_use use = use_of(f);
    return is_list(f)        ? "[]"
           : use == AS_TEXT  ? "\"\""
           : use == AS_INT   ? "-1"
           : use == AS_FLOAT ? "nan"
                             : NULL;
}

static bool is_in_the_way(const text_list *names, span name)
{
    for (size_t i = 0; i < names->count; i++)
        if (name_needs_change(name, text_of(names->items[i])))
            return true;
    return false;
}

/* Several texts are read as JSON, and of several files only the first. */
static void propose_source(proposal *out, span name, const feature_facts *f, bool is_renamed)
{
    const char *ending = f->type != FEATURE_BYTES || f->most < 2 ? "" : is_list(f) ? ".*" : ".0";
    char from[PATH_MAX];
    snprintf(from, sizeof from, "%.*s%s", (int)name.size, (const char *)name.data, ending);
    if (is_renamed)
        propose_changed_name(out, name);
    else
        propose(out, "%q", name);
    propose(out, is_renamed || ending[0] ? ": {from: %q, " : ": {", text_of(from));
}

static void propose_feature(feature_plan *p, span name, proposal *out)
{
    const feature_census *c = &p->census;
    const feature_facts *f = feature_census_at(c, text_set_find(&c->names, name));
    field_use use = use_of(f);
    bool has_gaps = f->records < c->records || (f->fewest == 0 && !is_list(f));
    const char *fallback = has_gaps ? default_for(f) : NULL;
    bool drops = has_gaps && !fallback, is_rare = drops && 2 * f->filled_records < c->records;
    bool is_renamed = is_in_the_way(&p->names, name);

    propose(out, is_rare || !f->type ? "    # " : "    ");
    propose_source(out, name, f, is_renamed);
    propose(out, "as: %q", field_use_word(use));
    if (use == AS_ARRAY && is_list(f) && (has_gaps || f->fewest != f->most))
        propose(out, ", dtype: %s, shape: [-1]", f->type == FEATURE_INTS ? "int64" : "float32");
    propose(out, fallback ? ", default: %s}" : "}", fallback);
    propose(out, is_rare || !f->type ? "  # most records lack it\n"
                 : fallback          ? "  # for the records that lack it\n"
                                     : "\n");
    if (is_rare || !f->type)
        return;
    char first[PATH_MAX];
    snprintf(first, sizeof first, "%.*s%s", (int)name.size, (const char *)name.data,
             f->most > 1 ? ".0" : "");
    if (drops)
        propose(&p->conditions, "    %q: {not: null}\n", text_of(first));
    if (!is_renamed)
        propose_role_of(out, name, use);
}

static stoker_status list_fields(feature_plan *p, stoker_error *err)
{
    TRY(wide_table_of_features(&p->wide, &p->census, err));
    const text_set *names = wide_table_is_needed(&p->wide) ? &p->wide.others : &p->census.names;
    for (int64_t i = 0; i < text_set_count(names); i++) {
        span name = text_set_at(names, i);
        char text[PATH_MAX];
        snprintf(text, sizeof text, "%.*s", (int)name.size, (const char *)name.data);
        if (name.size > 0 && text_equals(text_of(text), name)) /* else no config can name it */
            TRY(text_list_append(&p->names, text, err));
    }
    if (p->names.count > 0)
        qsort(p->names.items, p->names.count, sizeof *p->names.items, compare_texts);
    return STOKER_OK;
}

static stoker_status propose_features(feature_plan *p, survey *s, stoker_error *err)
{
    size_t count = s->files.count < FILES_OPENED ? s->files.count : FILES_OPENED;
    for (size_t i = 0; i < count; i++)
        TRY(feature_census_add(&p->census, survey_file_among(s, i, count), err));
    if (text_set_count(&p->census.names) == 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s: has no features", s->files.paths[0]);
    TRY(list_fields(p, err));
    propose_type_and_path(s, "table");
    propose(s->out, "  fields:  # guessed from %d records\n", p->census.records);
    for (size_t i = 0; i < p->names.count; i++)
        propose_feature(p, text_of(p->names.items[i]), s->out);
    if (wide_table_is_needed(&p->wide))
        wide_table_propose_rest(&p->wide, s->out);
    return propose_conditions(s->out, &p->conditions, err);
}

stoker_status survey_tfrecord(survey *s, stoker_error *err)
{
    feature_plan p = {0};
    stoker_status status = propose_features(&p, s, err);
    feature_census_free(&p.census);
    wide_table_free(&p.wide);
    text_list_free(&p.names);
    proposal_free(&p.conditions);
    return status;
}
