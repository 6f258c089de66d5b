/* The steps that pick their operations at random: TrivialAugment and two kinds of RandAugment. */
#include <math.h>

#include "base/sizes.h"
#include "transforms/image/steps/operations.h"

static double noisy_magnitude(const image_step *step, double limit, rng *random)
{
    float noise[2];
    random_normals(random, noise);
    return fmin(fmax(step->policy.magnitude + step->policy.deviation * noise[0], 0), limit);
}

/* ---- torchvision's --------------------------------------------------------------------------- */

static stoker_status perform_any(const image_step *step, workpiece *work, strengths most,
                                 double bin, rng *random, stoker_error *err)
{
    operation op = (operation)random_up_to(random, SHARED_OPERATIONS);
    if (op == SHARED_OPERATIONS)
        return STOKER_OK;
    double amount = binned_amount(op, most, bin, step->policy.bins, random_sign(random));
    return operation_perform(step, work, op, amount, random, err);
}

// clang-format off
#define BINS_OPTION \
    {"num_magnitude_bins", OPTION_INT, IN_STEP(policy.bins), "31", \
     "how many magnitudes there are, from none to the strongest", .min = 2, .max = 1000}
#define OPS_OPTION(name) \
    {name, OPTION_INT, IN_STEP(policy.ops), "2", "how many operations are drawn", .max = 100}
#define DEVIATION_OPTION \
    {"magnitude_std", OPTION_REAL, IN_STEP(policy.deviation), "0", \
     "the standard deviation of noise on the magnitude, drawn for each operation", .max = 100}
// clang-format on

static const option trivial_augment_options[] = {
    BINS_OPTION, INTERPOLATION_OPTION("nearest"), FILL_OPTION("0"), P_OPTION("1"), {0},
};

static stoker_status apply_trivial_augment(const image_step *step, workpiece *work, rng *random,
                                           stoker_error *err)
{
    const strengths wide = {0.99, 32, 32, 135, 0.99, 6};
    double bin = (double)random_up_to(random, step->policy.bins - 1);
    return perform_any(step, work, wide, bin, random, err);
}

static const option rand_augment_options[] = {
    OPS_OPTION("num_ops"),
    {"magnitude", OPTION_REAL, IN_STEP(policy.magnitude), "9", "which bin, counted from 0"},
    BINS_OPTION,
    DEVIATION_OPTION,
    INTERPOLATION_OPTION("nearest"),
    FILL_OPTION("0"),
    P_OPTION("1"),
    {0},
};

static stoker_status configure_rand_augment(image_step *step, const step_options *options,
                                            stoker_error *err)
{
    if (step->policy.magnitude > (double)(step->policy.bins - 1))
        return FAIL_AT(options->item, err, "magnitude must be less than num_magnitude_bins");
    return configure_fill(step, options, err);
}

static stoker_status apply_rand_augment(const image_step *step, workpiece *work, rng *random,
                                        stoker_error *err)
{
    strengths most = usual_strengths(view_size(&work->view));
    for (int64_t i = 0; i < step->policy.ops; i++) {
        double bin = noisy_magnitude(step, (double)(step->policy.bins - 1), random);
        TRY(perform_any(step, work, most, bin, random, err));
    }
    return STOKER_OK;
}

/* ---- timm's ---------------------------------------------------------------------------------- */

static const option timm_rand_augment_options[] = {
    {"magnitude", OPTION_REAL, IN_STEP(policy.magnitude), "10",
     "`m` in timm's notation; 10 is the full strength", .max = 100},
    OPS_OPTION("num_layers"),
    DEVIATION_OPTION,
    {"magnitude_max", OPTION_REAL, IN_STEP(policy.limit), "10",
     "`mmax`: the limit on the magnitude with its noise", .max = 100},
    {"increasing", OPTION_BOOL, IN_STEP(policy.increasing), "false",
     "`inc1`: make every operation grow stronger with the magnitude"},
    {"prob", OPTION_REAL, IN_STEP(policy.chance), "0.5",
     "`p`: the probability that a drawn operation is applied", .max = 1},
    INTERPOLATION_OPTION("random"),
    FILL_OPTION("128"),
    {0},
};

static stoker_status configure_timm(image_step *step, const step_options *options,
                                    stoker_error *err)
{
    for (int c = 0; c < RGB; c++)
        step->fill[c] = 128;
    return configure_fill(step, options, err);
}

/* `level` is 1 at the full strength. */
static double timm_amount(operation op, double level, bool increasing, extent size, double sign)
{
    double bits = floor(4 * level), threshold = fmin(floor(256 * level), 256);
    switch (op) {
    case SHEAR_X:
    case SHEAR_Y:
        return sign * level * 0.3;
    case SHIFT_X:
    case SHIFT_Y:
        return sign * level * 0.45 * (double)(op == SHIFT_X ? size.width : size.height);
    case ROTATE:
        return sign * level * 30;
    case POSTERIZE:
        return increasing ? fmax(4 - bits, 0) : fmin(bits, 8);
    case SOLARIZE:
        return increasing ? 256 - threshold : threshold;
    case SOLARIZE_ADD:
        return fmin(floor(110 * level), 128);
    default:
        return increasing ? fmax(1 + sign * level * 0.9, 0.1) : level * 1.8 + 0.1;
    }
}

static stoker_status apply_timm(const image_step *step, workpiece *work, rng *random,
                                stoker_error *err)
{
    for (int64_t i = 0; i < step->policy.ops; i++) {
        if (rng_unit(random) >= step->policy.chance)
            continue;
        operation op = (operation)rng_below(random, OPERATIONS);
        double level = noisy_magnitude(step, step->policy.limit, random) / 10;
        double amount = timm_amount(op, level, step->policy.increasing, view_size(&work->view),
                                    random_sign(random));
        TRY(operation_perform(step, work, op, amount, random, err));
    }
    return STOKER_OK;
}

const image_step_type policy_steps[] = {
    {{"trivial_augment",
      "torchvision's TrivialAugmentWide: one of 14 operations, at a random magnitude.",
      trivial_augment_options, .is_random = true},
     apply_trivial_augment,
     configure_fill},
    {{"rand_augment", "torchvision's RandAugment: a few of 14 operations, at one magnitude.",
      rand_augment_options, .needs_keys = true, .is_random = true},
     apply_rand_augment,
     configure_rand_augment},
    {{"timm_rand_augment", "timm's RandAugment, which has 15 operations and magnitudes of its own.",
      timm_rand_augment_options, .is_random = true},
     apply_timm,
     configure_timm},
    {{0}},
};
