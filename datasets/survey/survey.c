#include "datasets/survey/survey.h"

#include <stdlib.h>

#include "base/config/yaml_reader.h"
#include "datasets/survey/surveyors.h"

static stoker_status survey_sounds(survey *s, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_CONFIG,
                "%s holds sounds and no table; list the files in a CSV or JSON Lines file there",
                s->files.census->given);
}

static surveyor *const surveyors[FAMILY_COUNT] = {
    [FAMILY_COLUMNS] = survey_columns,   [FAMILY_TAR] = survey_tar,
    [FAMILY_TFRECORD] = survey_tfrecord, [FAMILY_TEXT_TABLE] = survey_text_table,
    [FAMILY_IMAGES] = survey_images,     [FAMILY_ARRAYS] = survey_arrays,
    [FAMILY_TOKENS] = survey_tokens,     [FAMILY_SOUNDS] = survey_sounds};

void propose_type_and_path(survey *s, const char *type)
{
    propose(s->out, "  type: %s\n  path: ", type);
    propose_files(s->out, &s->files);
    propose(s->out, "\n");
    if (s->held_out.count == 0)
        return;
    s->out->writes_validation = true;
    propose(s->out, "  path: ");
    propose_files(s->out, &s->held_out);
    propose(s->out, "\n");
    s->out->writes_validation = false;
}

stoker_status open_proposal(const proposal *p, const dataset_context *context, opened_proposal *out,
                            stoker_error *err)
{
    const dataset_type *type;
    stoker_dataset dataset = {sizeof dataset};
    TRY(error_copy(err, &p->failure));
    TRY(yaml_read(p->text.data, p->text.size, (value_origin){0}, &out->config, err));
    TRY(dataset_type_find(out->config, &type, err));
    TRY(type->open(out->config, context, &dataset, err));
    out->dataset = dataset;
    return STOKER_OK;
}

void opened_proposal_close(opened_proposal *opened)
{
    if (opened->dataset.close)
        opened->dataset.close(opened->dataset.user);
    value_free(opened->config);
}

static void choose_part(file_choice *files, data_part part)
{
    for (size_t i = 0; i < files->family->count; i++)
        if (census_part_of(files->census, files->family->items[i]) == part)
            files->paths[files->count++] = files->family->items[i];
}

/* Parts count only where one is named for training. */
static void choose_files(survey *s)
{
    choose_part(&s->files, PART_TRAIN);
    if (s->files.count == 0) {
        for (size_t i = 0; i < s->files.family->count; i++)
            s->files.paths[s->files.count++] = s->files.family->items[i];
        return;
    }
    choose_part(&s->held_out, PART_VALIDATION);
    if (s->held_out.count == 0)
        choose_part(&s->held_out, PART_TEST);
}

static stoker_status try_family(const census *c, file_family family, const dataset_context *context,
                                proposal *out, stoker_error *err)
{
    const text_list *all = &c->files[family];
    const char **paths = calloc(2 * all->count, sizeof *paths);
    if (!paths)
        return FAIL_MEMORY(err);
    survey s = {context, {c, all, paths}, {c, all, paths + all->count}, out};
    proposal_free(out);
    choose_files(&s);
    stoker_status status = surveyors[family](&s, err);
    free(paths);
    return status == STOKER_OK ? error_copy(err, &out->failure) : status;
}

stoker_status survey_data(const value *path, const dataset_context *context, proposal *out,
                          stoker_error *err)
{
    census c = {0};
    stoker_status status = census_take(path, &c, err);
    status = status == STOKER_OK ? STOKER_END : status;
    for (int family = 0; status == STOKER_END && family < FAMILY_COUNT; family++)
        if (c.files[family].count > 0)
            status = try_family(&c, family, context, out, err);
    if (status == STOKER_END)
        status = FAIL(err, STOKER_ERROR_CONFIG,
                      "%s holds no data that stoker knows by its name: images, tar shards, "
                      "Parquet, Arrow, TFRecord, CSV, JSON Lines, arrays or tokens",
                      c.given);
    census_free(&c);
    return status;
}
