/* Moving one box or one point, with torchvision's arithmetic. */
#ifndef STOKER_TRANSFORMS_OBJECTS_MOTION_H
#define STOKER_TRANSFORMS_OBJECTS_MOTION_H

#include "transforms/objects/object_pipeline.h"

typedef struct moving_box {
    box at;
    float visible; /* the share of its area that no edge has cut off */
    bool was_cut, is_gone;
} moving_box;

/* Crops and warps clamp it to the picture. */
moving_box box_travel(box start, const journey *j);

typedef struct moving_point {
    float x, y;
    bool is_gone;
} moving_point;

/* It goes on moving outside the picture. */
moving_point point_travel(float x, float y, const journey *j);

/* Whether left and right have changed places. */
bool journey_mirrors(const journey *j);

#endif
