/* Fields that have an entry for each object in an image. They take no part in the image's steps,
 * and read its geometry afterwards. The boxes decide which objects stay, and the others ask them.
 */
#ifndef STOKER_TRANSFORMS_OBJECTS_OBJECTS_H
#define STOKER_TRANSFORMS_OBJECTS_OBJECTS_H

#include "transforms/image/ops/geometry.h"
#include "transforms/pipeline.h"

typedef enum object_role {
    ROLE_NONE,
    ROLE_BOXES,
    ROLE_KEYPOINTS,
    ROLE_MASKS,
    ROLE_ENTRIES /* such as labels, which do not move */
} object_role;

/* What a config may say of such a field. */
typedef struct object_rules {
    double min_size; /* of a box's sides; negative to ask 1 pixel of those that were cut */
    double min_visible;
    const value *flip_pairs; /* or NULL */
    bool is_upright;
} object_rules;

typedef struct object_options {
    object_role role;
    object_rules rules;
    int value; /* the number of its input among a sample's cells */
    /* Of `const geometry *`: those of the pipelines that made the image, in order. It is copied. */
    span lineage;
    bool stays;            /* it needs the image only for its size */
    const pipeline *boxes; /* with whose objects its entries leave; or NULL */
} object_options;

const struct pipeline_type *object_pipeline_type(object_role role);

/* Whether a field's dtype and shape allow the role. `*form` says what would. */
bool object_role_fits(object_role role, const stoker_field *field, const char **form);

typedef struct box {
    float x0, y0, x1, y1;
} box;

static inline bool centre_lies_in(box b, region part)
{
    float x = (b.x0 + b.x1) / 2, y = (b.y0 + b.y1) / 2;
    return x > (float)part.left && x < (float)(part.left + part.width) && y > (float)part.top &&
           y < (float)(part.top + part.height);
}

/* For a step: where the boxes that follow its image lie after the moves so far. They are valid
 * until the step ends. */
stoker_status boxes_in_view(struct sample_context *context, const geometry *so_far,
                            const box **boxes, size_t *count, stoker_error *err);

#endif
