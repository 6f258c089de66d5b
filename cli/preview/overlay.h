/* What a preview draws over an image: masks, boxes with their classes, and keypoints. */
#ifndef STOKER_CLI_PREVIEW_OVERLAY_H
#define STOKER_CLI_PREVIEW_OVERLAY_H

#include "cli/preview/canvas.h"

/* Each tensor may be NULL. */
typedef struct overlay {
    const stoker_batch *batch;
    const stoker_tensor *class_ids, *masks, *boxes, *labels, *keypoints;
    const char *const *names; /* of the labels */
    int64_t name_count;
} overlay;

/* Finds the fields that follow an image. */
overlay overlay_find(const stoker_loader *loader, const stoker_config *config,
                     const stoker_batch *batch, const stoker_tensor *image);

/* `number` tells which of the row's copies or frames the canvas shows. */
void overlay_draw(const overlay *o, int64_t row, int64_t number, const canvas *c);

/* Prints ", 3 objects: cat, cat, dog", or nothing if there is no field of boxes. */
void overlay_print(const overlay *o, int64_t row);

/* What is written for a key of a field's entry under `transforms`; or NULL. */
const char *transform_option(const stoker_config *config, const char *field, const char *key);

/* Whether a field is a mask of class ids that follows some image. */
bool follows_as_mask(const stoker_config *config, const stoker_tensor *t);

#endif
