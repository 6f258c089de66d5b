/* The steps of an image's recipe, with torchvision's meanings and distributions. */
#ifndef STOKER_TRANSFORMS_IMAGE_STEPS_IMAGE_STEP_H
#define STOKER_TRANSFORMS_IMAGE_STEPS_IMAGE_STEP_H

#include "base/random.h"
#include "transforms/image/ops/adjust.h"
#include "transforms/image/ops/geometry.h"
#include "transforms/pipeline.h"

typedef struct image_step_type image_step_type;

typedef struct interval {
    double low, high;
} interval;

/* The words of `interpolation` after `nearest`. */
enum { RANDOM_INTERPOLATION = NEAREST + 1, LANCZOS_INTERPOLATION };

enum { JITTERS = 4 };

/* Each type of step uses a few of these members. */
typedef struct image_step {
    const image_step_type *type;
    double probability;      /* that it is applied at all */
    int channels;            /* of the image that it is given, and once configured of its result */
    bool on_values;          /* it comes after the 8-bit pixels have become floats */
    bool leaves_size_random; /* although it may have a `size` */

    extent size;
    unsigned sized_by; /* the size_terms that give `size`, which is unknown until they are set */
    struct {
        struct scheduled_size *sizes; /* by rising epochs; the recipe frees them */
        size_t count;
        bool of_shorter_side;
    } schedule;
    int64_t shorter_side, min_size, max_size; /* of a resize that keeps the aspect; else 0 */
    interval scale, ratio;
    struct {
        int64_t left, top, right, bottom;
    } padding;
    int padding_mode, direction;
    bool pad_if_needed;
    uint8_t fill[RGB];
    int interpolation; /* as written; choose_filter reads it */

    double amount, x, y;
    interval degrees, shear_x, shear_y, sigma, jitter[JITTERS];

    struct {
        int64_t ops, bins, chains;
        double magnitude, deviation, limit, chance;
        bool increasing, enhances;
        int learned_on;
    } policy;

    struct {
        double overlaps[16];
        size_t count;
        int64_t trials;
    } iou;
    int64_t until_epoch; /* of a mosaic; or 0 */

    struct image_recipe *choices; /* of one_of; the recipe frees them */
    size_t choice_count;

    bool noise; /* erases with noise, and not with `values` */
    float values[RGB];
} image_step;

/* What a step's table of options fills: the step itself, and what `configure` has yet to read. */
typedef struct step_options {
    image_step step;
    const value *item;
    const value *size, *scale, *ratio, *padding, *fill, *degrees, *translate, *shear, *sigma;
    const value *jitter[JITTERS], *choices, *weights, *overlaps;
    int64_t count;
} step_options;

#define IN_STEP(member) offsetof(step_options, step.member)
#define UNREAD(member) offsetof(step_options, member)

/* An image of any output type and layout, with no gaps. */
typedef struct raster {
    void *data;
    extent size;
    int channels;
    stoker_dtype dtype;
    bool planar;
} raster;

struct image_step_type {
    step_syntax syntax; /* first, so that a pointer to it is one to the type */
    /* Pixels change their places only by the moves of geometry.h, so that a mask can follow. */
    stoker_status (*apply)(const image_step *step, workpiece *work, rng *random, stoker_error *err);

    /* These are optional. */
    stoker_status (*configure)(image_step *step, const step_options *options, stoker_error *err);
    /* Turns an image's size into the result's, with STOKER_VARIABLE for a side that is unknown or
     * random. Fails for an image that the step cannot take. */
    stoker_status (*predict)(const image_step *step, extent *size, stoker_error *err);
    adjustment *adjust; /* for an `apply` that several types share */
    /* In place of `apply`, after normalize or a float output. Other steps may not stand there. */
    void (*apply_to_values)(const image_step *step, raster image, rng *random);
    bool blends_places; /* a pixel comes from several places, so nothing can follow it */
};

/* Each list ends with a type that has no name. */
extern const image_step_type resizing_steps[], cropping_steps[], affine_steps[], colour_steps[],
    fitting_steps[], policy_steps[], auto_augment_steps[], aug_mix_steps[], one_of_steps[],
    erasing_steps[], detection_steps[], mosaic_steps[], distortion_steps[];

static inline bool is_known(extent size)
{
    return size.width != STOKER_VARIABLE && size.height != STOKER_VARIABLE;
}

#endif
