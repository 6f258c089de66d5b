/* One surveyor for each family of files. */
#ifndef STOKER_DATASETS_SURVEY_SURVEYORS_H
#define STOKER_DATASETS_SURVEY_SURVEYORS_H

#include "base/error.h"
#include "datasets/dataset_type.h"
#include "datasets/survey/census.h"

typedef struct survey {
    const dataset_context *context;
    file_choice files;    /* to train on; at least one */
    file_choice held_out; /* perhaps none */
    proposal *out;
    bool has_path; /* `type` and `path` are written */
} survey;

/* Each writes the keys of `dataset`, or gives STOKER_END if another family is the likelier one. */
typedef stoker_status surveyor(survey *s, stoker_error *err);
surveyor survey_columns, survey_tar, survey_tfrecord, survey_text_table, survey_images,
    survey_arrays, survey_tokens;

/* For a folder that the dataset can be given as it is. */
surveyor survey_table_folder;
bool folder_has_configs(const survey *s); /* in its README, as on Hugging Face's hub */

/* As a surveyor, for a COCO file or a data.yaml among the census's documents. */
stoker_status survey_annotations(const census *c, proposal *out, stoker_error *err);
/* Writes nothing, and gives false, unless some of these images have YOLO's label files. */
bool propose_yolo_folder(survey *s, span folder, const file_choice *images);

/* Writes `type` and `path`, and the held-out part's `path`. */
void propose_type_and_path(survey *s, const char *type);

bool names_places(span name); /* in an image, such as boxes */

/* Whether a field cannot have this name beside one of the other, as "a.b" cannot beside "a". */
bool name_needs_change(span name, span other);
void propose_changed_name(proposal *out, span name);

typedef struct opened_proposal {
    value *config;
    stoker_dataset dataset;
} opened_proposal;

/* Opens the dataset of a proposal's text. `out` arrives zeroed; close it after a failure too. */
stoker_status open_proposal(const proposal *p, const dataset_context *context, opened_proposal *out,
                            stoker_error *err);
void opened_proposal_close(opened_proposal *opened);

#endif
