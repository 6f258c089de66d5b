/* Looking at data that no config describes yet, and proposing the `dataset` that reads it. */
#ifndef STOKER_DATASETS_SURVEY_SURVEY_H
#define STOKER_DATASETS_SURVEY_SURVEY_H

#include "datasets/dataset_type.h"
#include "datasets/survey/proposal.h"

/* `path` is a file, a folder or a pattern, in any store. It reads only the start of a few files.
 * `out` arrives zeroed; free it after a failure too. */
stoker_status survey_data(const value *path, const dataset_context *context, proposal *out,
                          stoker_error *err);

#endif
