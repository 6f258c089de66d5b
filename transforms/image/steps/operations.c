#include "transforms/image/steps/operations.h"

#include <math.h>

affine_map operation_map(operation op, double amount, extent size)
{
    if (op == ROTATE)
        return map_of_rotation(amount, size);
    double x = op == SHEAR_X || op == SHIFT_X ? amount : 0, y = amount - x;
    return op == SHEAR_X || op == SHEAR_Y ? map_of_shear(x, y) : map_of_shift(x, y);
}

stoker_status operation_perform(const image_step *step, workpiece *work, operation op,
                                double amount, rng *random, stoker_error *err)
{
    static adjustment *const adjustments[OPERATIONS] = {
        [BRIGHTNESS] = adjust_brightness,
        [SATURATION] = adjust_saturation,
        [CONTRAST] = adjust_contrast,
        [SHARPNESS] = adjust_sharpness,
        [POSTERIZE] = posterize,
        [SOLARIZE] = solarize,
        [AUTOCONTRAST] = autocontrast,
        [EQUALIZE] = equalize,
        [INVERT] = invert,
        [SOLARIZE_ADD] = solarize_add,
    };
    if (adjustments[op])
        return adjustments[op](work, amount, err);
    return move_warp(work, operation_map(op, amount, view_size(&work->view)),
                     choose_filter(step, random), step->fill, err);
}

double random_sign(rng *random)
{
    return rng_below(random, 2) ? -1 : 1;
}

strengths usual_strengths(extent size)
{
    const double share = 150.0 / 331;
    return (strengths){0.3, share * (double)size.width, share * (double)size.height, 30, 0.9, 4};
}

/* In single precision, and counted from the nearer end, as torch.linspace is: shifts and thresholds
 * are then rounded to whole numbers, so the last bit can matter. */
static double at_bin(double first, double last, double bin, int64_t bins)
{
    float step = ((float)last - (float)first) / (float)(bins - 1);
    if (2 * bin < (double)(bins - 1))
        return fmaf(step, (float)bin, (float)first);
    return fmaf(-step, (float)((double)(bins - 1) - bin), (float)last);
}

double binned_amount(operation op, strengths most, double bin, int64_t bins, double sign)
{
    switch (op) {
    case SHEAR_X:
    case SHEAR_Y:
        return sign * at_bin(0, most.shear, bin, bins);
    case SHIFT_X:
    case SHIFT_Y:
        return sign * floor(at_bin(0, op == SHIFT_X ? most.shift_x : most.shift_y, bin, bins));
    case ROTATE:
        return sign * at_bin(0, most.degrees, bin, bins);
    case POSTERIZE:
        return rint(8 - bin * most.bits_lost / (double)(bins - 1));
    case SOLARIZE:
        return 255 * at_bin(1, 0, bin, bins);
    default:
        return 1 + sign * at_bin(0, most.enhancement, bin, bins);
    }
}
