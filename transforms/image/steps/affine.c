/* Turns, shears and shifts. All keep the image's size. */
#include <math.h>

#include "transforms/image/steps/common.h"

/* These keep a map's factors within what warp takes. */
enum { MAX_SHEAR_DEGREES = 80, MAX_SLOPE = 100, MAX_SCALE = 100 };

#define WARP_OPTIONS INTERPOLATION_OPTION("nearest"), FILL_OPTION("0"), P_OPTION("1")

static stoker_status warp_by(const image_step *step, workpiece *work, affine_map map, rng *random,
                             stoker_error *err)
{
    return move_warp(work, map, choose_filter(step, random), step->fill, err);
}

/* ---- By a given amount ----------------------------------------------------------------------- */

static const option rotate_options[] = {
    {"angle", OPTION_REAL, IN_STEP(amount), .required = true, .help = "in degrees, anticlockwise",
     .min = -360, .max = 360},
    WARP_OPTIONS,
    {0},
};

static stoker_status apply_rotate(const image_step *step, workpiece *work, rng *random,
                                  stoker_error *err)
{
    return warp_by(step, work, map_of_rotation(step->amount, view_size(&work->view)), random, err);
}

static const option shear_options[] = {
    {"x", OPTION_REAL, IN_STEP(x), "0", "how many pixels each row moves left of the one above",
     .min = -MAX_SLOPE, .max = MAX_SLOPE},
    {"y", OPTION_REAL, IN_STEP(y), "0", "how many each column moves up from the one to its left",
     .min = -MAX_SLOPE, .max = MAX_SLOPE},
    WARP_OPTIONS,
    {0},
};

static stoker_status apply_shear(const image_step *step, workpiece *work, rng *random,
                                 stoker_error *err)
{
    return warp_by(step, work, map_of_shear(step->x, step->y), random, err);
}

static const option translate_options[] = {
    {"x", OPTION_REAL, IN_STEP(x), "0", "pixels to the right", .min = -MAX_IMAGE_SIDE,
     .max = MAX_IMAGE_SIDE},
    {"y", OPTION_REAL, IN_STEP(y), "0", "pixels down", .min = -MAX_IMAGE_SIDE,
     .max = MAX_IMAGE_SIDE},
    WARP_OPTIONS,
    {0},
};

static stoker_status apply_translate(const image_step *step, workpiece *work, rng *random,
                                     stoker_error *err)
{
    return warp_by(step, work, map_of_shift(step->x, step->y), random, err);
}

/* ---- By random amounts ----------------------------------------------------------------------- */

// clang-format off
#define DEGREES_OPTION(sense) \
    {"degrees", OPTION_VALUE, UNREAD(degrees), .required = true, \
     .help = "the most that it turns either way; or [least, most], " sense}
// clang-format on

static const option random_rotation_options[] = {
    DEGREES_OPTION("anticlockwise"), WARP_OPTIONS, {0}};

static stoker_status configure_degrees(image_step *step, const step_options *options,
                                       stoker_error *err)
{
    TRY(read_spread(options->degrees, 0, -360, 360, &step->degrees, err));
    return configure_fill(step, options, err);
}

static stoker_status apply_random_rotation(const image_step *step, workpiece *work, rng *random,
                                           stoker_error *err)
{
    affine_map map = map_of_rotation(random_in(random, step->degrees), view_size(&work->view));
    return warp_by(step, work, map, random, err);
}

static const option random_affine_options[] = {
    DEGREES_OPTION("clockwise"),
    {"translate", OPTION_VALUE, UNREAD(translate), "[0, 0]",
     "the most that it moves either way, as shares of [width, height]"},
    {"scale", OPTION_VALUE, UNREAD(scale), "[1, 1]", "the least and the most enlargement"},
    {"shear", OPTION_VALUE, UNREAD(shear), "0",
     "in degrees along x, written as `degrees` is; or [least x, most x, least y, most y]"},
    WARP_OPTIONS,
    {0},
};

static stoker_status read_shear(image_step *step, const value *v, stoker_error *err)
{
    if (value_list_count(v) != 4)
        return read_spread(v, 0, -MAX_SHEAR_DEGREES, MAX_SHEAR_DEGREES, &step->shear_x, err);
    double *ends[] = {&step->shear_x.low, &step->shear_x.high, &step->shear_y.low,
                      &step->shear_y.high};
    for (size_t i = 0; i < 4; i++)
        TRY(value_to_real(value_list_at(v, i), -MAX_SHEAR_DEGREES, MAX_SHEAR_DEGREES, ends[i],
                          err));
    if (step->shear_x.low > step->shear_x.high || step->shear_y.low > step->shear_y.high)
        return FAIL_AT(v, err, "the smaller number goes first");
    return STOKER_OK;
}

static stoker_status configure_random_affine(image_step *step, const step_options *options,
                                             stoker_error *err)
{
    const value *shares = options->translate;
    if (shares && value_list_count(shares) != 2)
        return FAIL_AT(shares, err, "expected [share of the width, share of the height]");
    if (shares) {
        TRY(value_to_real(value_list_at(shares, 0), 0, 1, &step->x, err));
        TRY(value_to_real(value_list_at(shares, 1), 0, 1, &step->y, err));
    }
    step->scale = (interval){1, 1};
    TRY(read_interval(options->scale, 1.0 / MAX_SCALE, MAX_SCALE, &step->scale, err));
    TRY(read_shear(step, options->shear, err));
    return configure_degrees(step, options, err);
}

static double random_shift(rng *random, double share, int64_t length)
{
    double most = share * (double)length;
    return rint(random_in(random, (interval){-most, most}));
}

static stoker_status apply_random_affine(const image_step *step, workpiece *work, rng *random,
                                         stoker_error *err)
{
    extent size = view_size(&work->view);
    affine_move move;
    move.angle = random_in(random, step->degrees);
    move.scale = random_in(random, step->scale);
    move.shear_x = random_in(random, step->shear_x);
    move.shear_y = random_in(random, step->shear_y);
    move.shift_x = random_shift(random, step->x, size.width);
    move.shift_y = random_shift(random, step->y, size.height);
    return warp_by(step, work, map_of_move(move, size), random, err);
}

const image_step_type affine_steps[] = {
    {{"rotate", "Turns an image about its middle.", rotate_options}, apply_rotate, configure_fill},
    {{"shear", "Slants an image. Its top left corner stays.", shear_options, .needs_keys = true},
     apply_shear,
     configure_fill},
    {{"translate", "Moves an image within its frame.", translate_options, .needs_keys = true},
     apply_translate,
     configure_fill},
    {{"random_rotation", "Turns an image about its middle, by a random angle.",
      random_rotation_options, .is_random = true},
     apply_random_rotation,
     configure_degrees},
    {{"random_affine",
      "Shears, turns and scales an image about its middle, and moves it, all by "
      "random amounts.",
      random_affine_options, .is_random = true},
     apply_random_affine,
     configure_random_affine},
    {{0}},
};
