/* What the surveyors of tables share. */
#ifndef STOKER_DATASETS_SURVEY_TABLE_PARTS_H
#define STOKER_DATASETS_SURVEY_TABLE_PARTS_H

#include "datasets/records/fields/field_set.h"
#include "datasets/survey/surveyors.h"

/* Of tables with many files, only some are opened. They go from the first to the last. */
enum { FILES_OPENED = 16 };
const char *survey_file_among(const survey *s, size_t number, size_t count);

bool names_label(span name);
bool names_label_or_id(span name); /* which stay out of a vector of features */

/* A field that is one vector of many columns. The first writes what comes before each column. */
void propose_vector_lead(proposal *out, const char *field, int64_t position);
void propose_vector_end(proposal *out, bool has_blanks);
void propose_left_out(proposal *out, int64_t columns); /* nothing for 0 */

/* Notes a field that will want steps, if its use or its name shows that. */
void propose_role_of(proposal *out, span field, field_use use);

/* Writes `where`, if there are any entries in `conditions`. */
stoker_status propose_conditions(proposal *out, const proposal *conditions, stoker_error *err);

#endif
