/* The operations that policies such as RandAugment choose from, and their magnitudes. */
#ifndef STOKER_TRANSFORMS_IMAGE_STEPS_OPERATIONS_H
#define STOKER_TRANSFORMS_IMAGE_STEPS_OPERATIONS_H

#include "transforms/image/steps/common.h"

// clang-format off
typedef enum operation {
    /* All policies have these. The first nine take an amount of either sign. */
    SHEAR_X, SHEAR_Y, SHIFT_X, SHIFT_Y, ROTATE, BRIGHTNESS, SATURATION, CONTRAST, SHARPNESS,
    POSTERIZE, SOLARIZE, AUTOCONTRAST, EQUALIZE,
    SHARED_OPERATIONS,
    /* timm has two more, and AutoAugment the first of them. */
    INVERT = SHARED_OPERATIONS, SOLARIZE_ADD,
    OPERATIONS
} operation;
// clang-format on

static inline bool operation_warps(operation op)
{
    return op <= ROTATE;
}

/* For one that warps. */
affine_map operation_map(operation op, double amount, extent size);

/* Warps take the step's interpolation and fill. */
stoker_status operation_perform(const image_step *step, workpiece *work, operation op,
                                double amount, rng *random, stoker_error *err);

double random_sign(rng *random);

/* The amounts at the last bin. At the first, nothing changes. */
typedef struct strengths {
    double shear, shift_x, shift_y, degrees, enhancement, bits_lost;
} strengths;

/* Those of torchvision's AutoAugment and RandAugment. */
strengths usual_strengths(extent size);

/* An operation's amount at one of torchvision's bins, which are counted from 0. */
double binned_amount(operation op, strengths most, double bin, int64_t bins, double sign);

#endif
