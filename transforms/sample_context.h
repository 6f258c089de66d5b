/* What a pipeline may see of the sample in hand beyond its own input: the boxes that steer a crop,
 * and the other samples of a mosaic. All pipelines of a loader share one. */
#ifndef STOKER_TRANSFORMS_SAMPLE_CONTEXT_H
#define STOKER_TRANSFORMS_SAMPLE_CONTEXT_H

#include "base/sample.h"

enum { PARTNERS = 3, SOURCES = 1 + PARTNERS };

typedef struct sample_context {
    const stoker_sample *sources[SOURCES]; /* the sample itself, and then its partners */
    /* Makes the partners valid for this sample. NULL where there are none to be had. */
    stoker_status (*read_partners)(void *user, stoker_error *err);
    void *user;
    int in_hand;      /* the source whose value is in use, and so is to blame for a failure */
    buffer box_lists; /* of `pipeline *`: those that move boxes */
} sample_context;

/* The number of one of the sample's own cells. */
static inline int context_value_of(const sample_context *context, const cell *own)
{
    return (int)(own - context->sources[0]->cells);
}

static inline const cell *context_take(sample_context *context, int source, int value_number)
{
    context->in_hand = source;
    return &context->sources[source]->cells[value_number];
}

#endif
