/* Which features the records at the start of some TFRecord files have. No footer tells that. */
#ifndef STOKER_DATASETS_SURVEY_FEATURE_CENSUS_H
#define STOKER_DATASETS_SURVEY_FEATURE_CENSUS_H

#include "datasets/records/fields/field_set.h"
#include "datasets/records/index/text_set.h"
#include "datasets/tfrecord/example.h"

typedef struct feature_facts {
    feature_type type;
    field_use content;      /* of its byte strings */
    int64_t records;        /* that have it */
    int64_t filled_records; /* in which it has a value */
    int64_t last_record;
    int64_t fewest, most; /* values, in the records that have it */
} feature_facts;

/* A zeroed one is empty. */
typedef struct feature_census {
    text_set names;
    buffer facts; /* of feature_facts, one for each name */
    int64_t records;
} feature_census;

/* Damage is left to show when the records are read, unless nothing comes before it. */
stoker_status feature_census_add(feature_census *c, const char *path, stoker_error *err);
void feature_census_free(feature_census *c);

static inline feature_facts *feature_census_at(const feature_census *c, int64_t number)
{
    return (feature_facts *)c->facts.data + number;
}

#endif
