/* Planning a mask or a second image, which repeats the moves of the image that it follows. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_FOLLOWING_H
#define STOKER_LOADER_SCHEMA_STAGES_FOLLOWING_H

#include "loader/schema/stages/chains.h"
#include "loader/schema/stages/transform_entries.h"

typedef struct followed {
    const pipeline *pipeline;
    const struct geometry *geometry;
    bool only_decodes; /* for several views */
} followed;

typedef struct follower {
    const char *name, *leader;
    const value *where; /* for messages */
    bool is_mask;
    const stoker_hooks *hooks; /* for warnings; or NULL */
    bool needs_no_steps;       /* an image that no pipeline has touched will do */
    bool needs_only_size;      /* of the image as it was read, so no step can be in its way */
} follower;

/* Appends a `followed` for each image pipeline that led to a value, in the order in which they run.
 * It fails if there is none, or if a step on the way may move pixels without a record. */
stoker_status following_find(const stages *s, int value_number, follower who, buffer *found,
                             stoker_error *err);

/* Makes the chain follow all of those pipelines but the last, and leaves that one in `options`, for
 * the entry's own steps. */
stoker_status following_begin(stages *s, chain *c, const transform_entry *e, int leaders_value,
                              const buffer *own, pipeline_options *options, bool warns,
                              stoker_error *err);

/* Gives the chain the numbers of its leader's framing. */
stoker_status following_add_framing(stages *s, chain *c, const transform_entry *e,
                                    int leaders_value, stoker_error *err);

#endif
