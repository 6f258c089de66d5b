#include "datasets/survey/survey.h"

#include <stdio.h>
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
    [FAMILY_TOKENS] = survey_tokens,     [FAMILY_SOUNDS] = survey_sounds,
    [FAMILY_VIDEOS] = survey_images};

void propose_type_and_path(survey *s, const char *type)
{
    if (s->has_path)
        return;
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

bool names_places(span name)
{
    return text_ends_with(name, "bbox") || text_ends_with(name, "boxes") ||
           text_ends_with(name, "keypoints");
}

bool name_needs_change(span name, span other)
{
    if (name.size <= other.size || !text_equals((span){name.data, other.size}, other))
        return false;
    span rest = text_from(name, other.size);
    return rest.data[0] == '.' || text_is_among(rest, "_offsets _shapes");
}

void propose_changed_name(proposal *out, span name)
{
    char changed[PATH_MAX];
    snprintf(changed, sizeof changed, "%.*s_", SHOWN(name));
    for (char *dot; (dot = strchr(changed, '.'));)
        *dot = '_';
    propose(out, "%q", text_of(changed));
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

/* A surveyor that could not look at something may have concluded anything, even that the data is
 * not of its kind. */
static stoker_status unless_it_failed(const proposal *p, stoker_status status, stoker_error *err)
{
    return p->failure.status == STOKER_OK ? status : error_copy(err, &p->failure);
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
    bool is_repository =
        (family == FAMILY_TEXT_TABLE || family == FAMILY_TFRECORD) && folder_has_configs(&s);
    stoker_status status = is_repository || (family == FAMILY_COLUMNS && c->is_folder)
                               ? survey_table_folder(&s, err)
                               : surveyors[family](&s, err);
    free(paths);
    return unless_it_failed(out, status, err);
}

/* A file that ends in .json is seldom data, so the census passes over those. */
static stoker_status try_json_files(const census *c, const dataset_context *context, proposal *out,
                                    stoker_error *err)
{
    proposal_free(out);
    stoker_status status = survey_table_folder(&(survey){context, {c}, .out = out}, err);
    bool holds_none = status == STOKER_ERROR_CONFIG || status == STOKER_ERROR_ARGUMENT;
    return unless_it_failed(out, holds_none ? STOKER_END : status, err);
}

/* Cropping each on its own would part an image from its mask or its boxes. */
static void spare_related_images(proposal *out)
{
    text_list *images = &out->fields[ROLE_IMAGE], *greys = &out->fields[ROLE_GREY_IMAGE];
    size_t count = images->count + greys->count;
    if (count == 0 || count + out->fields[ROLE_PLACES].count == 1)
        return;
    propose(
        out,
        "  # The images get no steps, since other fields may have to stay in line with them.\n");
    if (out->fields[ROLE_PLACES].count > 0)
        propose(out,
                "  # Fields that are read `as: boxes`, with their `format`, or `as: keypoints` "
                "follow those steps.\n");
    text_list_free(images);
    text_list_free(greys);
    *images = *greys = (text_list){0};
}

stoker_status survey_data(const value *path, const dataset_context *context, proposal *out,
                          stoker_error *err)
{
    census c = {0};
    stoker_status status = census_take(path, &c, err);
    if (status == STOKER_OK)
        status = unless_it_failed(out, survey_annotations(&c, out, err), err);
    for (int family = 0; status == STOKER_END && family < FAMILY_COUNT; family++)
        if (c.files[family].count > 0)
            status = try_family(&c, family, context, out, err);
    if (status == STOKER_END && c.is_folder)
        status = try_json_files(&c, context, out, err);
    if (status == STOKER_END)
        status = FAIL(err, STOKER_ERROR_CONFIG,
                      "%s holds no data that stoker knows by its name: images, videos, tar shards, "
                      "Parquet, Arrow, TFRecord, CSV, JSON Lines, arrays or tokens",
                      c.given);
    spare_related_images(out);
    census_free(&c);
    return status;
}
