/* A config in the making, as YAML with comments. Writing to it cannot fail until it is finished. */
#ifndef STOKER_DATASETS_SURVEY_PROPOSAL_H
#define STOKER_DATASETS_SURVEY_PROPOSAL_H

#include "base/text/text.h"
#include "storage/paths/braces.h"

/* The fields that will want steps. */
typedef enum field_role {
    ROLE_IMAGE,
    ROLE_GREY_IMAGE,
    ROLE_ANNOTATED_IMAGE, /* that boxes follow */
    ROLE_PLACES,          /* in an image, such as boxes */
    ROLE_SOUND,
    ROLE_VIDEO,
    ROLE_TEXT,
    ROLE_DOCUMENTS,
    ROLE_COUNT
} field_role;

/* A zeroed one is empty. */
typedef struct proposal {
    buffer text;       /* the keys of `dataset`, indented by 2 */
    buffer validation; /* those that differ for the held-out part, indented by 4; or empty */
    text_list fields[ROLE_COUNT];
    bool writes_validation; /* which of the two the calls below add to */
    stoker_error failure;   /* the first */
} proposal;

/* In `format`, %s takes a string as it stands, %q a span as a YAML scalar, and %d an int64_t. */
void propose(proposal *p, const char *format, ...);

void propose_role(proposal *p, field_role role, span field);

/* Empties it for another try. */
void proposal_free(proposal *p);

#endif
