/* The steps that change pixels and leave them in their places. */
#include "transforms/image/ops/blur.h"
#include "transforms/image/steps/common.h"

/* ---- One adjustment by a given amount -------------------------------------------------------- */

// clang-format off
#define AMOUNT_OPTIONS(name, meaning, least, most) \
    ((const option[]){ \
        {name, OPTION_REAL, IN_STEP(amount), .required = true, .help = (meaning), .min = (least), \
         .max = (most)}, \
        P_OPTION("1"), \
        {0}})
// clang-format on
#define FACTOR_OPTIONS(name, at_zero)                                                              \
    AMOUNT_OPTIONS(name, "1 changes nothing, and 0 gives " at_zero, 0, MAX_FACTOR)

static const option only_p[] = {P_OPTION("1"), {0}};

static const option posterize_options[] = {
    {"bits", OPTION_INT, UNREAD(count), .required = true, .help = "from 0 to 8", .max = 8},
    P_OPTION("1"),
    {0},
};

static stoker_status configure_posterize(image_step *step, const step_options *options,
                                         stoker_error *err)
{
    (void)err;
    step->amount = (double)options->count;
    return STOKER_OK;
}

/* Recipes that solarize floats say 0.5, which here would invert nearly every level. */
static stoker_status configure_solarize(image_step *step, const step_options *options,
                                        stoker_error *err)
{
    if (step->amount > 0 && step->amount < 1)
        return FAIL_AT(options->item, err,
                       "levels are from 0 to 255 here; multiply the threshold by 255");
    return STOKER_OK;
}

static stoker_status apply_adjustment(const image_step *step, workpiece *work, rng *random,
                                      stoker_error *err)
{
    (void)random;
    return step->type->adjust(work, step->amount, err);
}

/* ---- grayscale ------------------------------------------------------------------------------- */

static const option grayscale_options[] = {
    {"num_output_channels", OPTION_INT, UNREAD(count), "1", "1, or 3 equal ones", .min = 1,
     .max = RGB},
    {0},
};

static const option random_grayscale_options[] = {P_OPTION("0.1"), {0}};

static stoker_status configure_grayscale(image_step *step, const step_options *options,
                                         stoker_error *err)
{
    if (options->count == 2)
        return FAIL_AT(options->item, err, "num_output_channels must be 1 or 3");
    step->channels = (int)options->count;
    return STOKER_OK;
}

static stoker_status apply_grayscale(const image_step *step, workpiece *work, rng *random,
                                     stoker_error *err)
{
    (void)random;
    return make_grey(work, step->channels, err);
}

/* ---- color_jitter ---------------------------------------------------------------------------- */

static const struct {
    adjustment *adjust;
    double neutral, min, max;
} jitters[JITTERS] = {
    {adjust_brightness, 1, 0, MAX_FACTOR},
    {adjust_contrast, 1, 0, MAX_FACTOR},
    {adjust_saturation, 1, 0, MAX_FACTOR},
    {adjust_hue, 0, -0.5, 0.5},
};

static const option color_jitter_options[] = {
    {"brightness", OPTION_VALUE, UNREAD(jitter[0]), "0",
     "how far its factor may be from 1; or the factor's [least, most]"},
    {"contrast", OPTION_VALUE, UNREAD(jitter[1]), "0", "likewise"},
    {"saturation", OPTION_VALUE, UNREAD(jitter[2]), "0", "likewise"},
    {"hue", OPTION_VALUE, UNREAD(jitter[3]), "0",
     "the most of a turn either way, up to 0.5; or [least, most]"},
    P_OPTION("1"),
    {0},
};

static stoker_status configure_color_jitter(image_step *step, const step_options *options,
                                            stoker_error *err)
{
    for (int i = 0; i < JITTERS; i++) {
        step->jitter[i] = (interval){jitters[i].neutral, jitters[i].neutral};
        TRY(read_spread(options->jitter[i], jitters[i].neutral, jitters[i].min, jitters[i].max,
                        &step->jitter[i], err));
    }
    return STOKER_OK;
}

static stoker_status apply_color_jitter(const image_step *step, workpiece *work, rng *random,
                                        stoker_error *err)
{
    int waiting[JITTERS] = {0, 1, 2, 3};
    for (int last = JITTERS - 1; last >= 0; last--) {
        int64_t pick = random_up_to(random, last);
        int i = waiting[pick];
        waiting[pick] = waiting[last];
        double amount = random_in(random, step->jitter[i]);
        if (amount != jitters[i].neutral)
            TRY(jitters[i].adjust(work, amount, err));
    }
    return STOKER_OK;
}

/* ---- gaussian_blur --------------------------------------------------------------------------- */

static const option gaussian_blur_options[] = {
    {"kernel_size", OPTION_VALUE, UNREAD(size), .required = true,
     .help = "an odd number of pixels, or [width, height]"},
    {"sigma", OPTION_VALUE, UNREAD(sigma), "[0.1, 2]",
     "the standard deviation in pixels, or its [least, most]"},
    P_OPTION("1"),
    {0},
};

static stoker_status read_kernel_side(const value *v, int64_t *side, stoker_error *err)
{
    TRY(value_to_int(v, 1, MAX_BLUR_KERNEL, side, err));
    return *side % 2 ? STOKER_OK : FAIL_AT(v, err, "expected an odd number");
}

static stoker_status configure_gaussian_blur(image_step *step, const step_options *options,
                                             stoker_error *err)
{
    size_t count = value_list_count(options->size);
    if (count != 1 && count != 2)
        return FAIL_AT(options->size, err, "expected a number, or [width, height]");
    TRY(read_kernel_side(value_list_at(options->size, 0), &step->size.width, err));
    TRY(read_kernel_side(value_list_at(options->size, count - 1), &step->size.height, err));

    const interval allowed = {0.001, 1000};
    step->sigma = (interval){0.1, 2};
    if (value_list_count(options->sigma) != 1)
        return read_interval(options->sigma, allowed.low, allowed.high, &step->sigma, err);
    TRY(value_to_real(value_list_at(options->sigma, 0), allowed.low, allowed.high, &step->sigma.low,
                      err));
    step->sigma.high = step->sigma.low;
    return STOKER_OK;
}

static stoker_status apply_gaussian_blur(const image_step *step, workpiece *work, rng *random,
                                         stoker_error *err)
{
    return gaussian_blur(work, step->size, random_in(random, step->sigma), err);
}

const image_step_type colour_steps[] = {
    {{"color_jitter",
      "Changes brightness, contrast, saturation and hue by random amounts, in a random order.",
      color_jitter_options, .needs_keys = true, .is_random = true},
     apply_color_jitter,
     configure_color_jitter},
    {{"grayscale", "Turns an image grey.", grayscale_options},
     apply_grayscale,
     configure_grayscale},
    {{"random_grayscale", "Turns an image grey, or leaves it. It keeps its number of channels.",
      random_grayscale_options, .is_random = true},
     apply_grayscale},
    {{"gaussian_blur", "Blurs an image.", gaussian_blur_options, .is_random = true},
     apply_gaussian_blur,
     configure_gaussian_blur},
    {{"adjust_brightness", "Multiplies every level.", FACTOR_OPTIONS("brightness_factor", "black")},
     apply_adjustment,
     .adjust = adjust_brightness},
    {{"adjust_contrast", "Scales each level's distance from the image's mean grey.",
      FACTOR_OPTIONS("contrast_factor", "one flat grey")},
     apply_adjustment,
     .adjust = adjust_contrast},
    {{"adjust_saturation", "Scales each pixel's distance from its own grey.",
      FACTOR_OPTIONS("saturation_factor", "a grey image")},
     apply_adjustment,
     .adjust = adjust_saturation},
    {{"adjust_hue", "Turns every colour around the colour wheel.",
      AMOUNT_OPTIONS("hue_factor", "the share of a turn, from -0.5 to 0.5", -0.5, 0.5)},
     apply_adjustment,
     .adjust = adjust_hue},
    {{"adjust_sharpness", "Scales each pixel's distance from a smoothed copy.",
      FACTOR_OPTIONS("sharpness_factor", "that copy")},
     apply_adjustment,
     .adjust = adjust_sharpness},
    {{"posterize", "Keeps the highest bits of every level.", posterize_options},
     apply_adjustment,
     configure_posterize,
     .adjust = posterize},
    {{"solarize", "Inverts the bright levels.",
      AMOUNT_OPTIONS("threshold", "the lowest level that is inverted", 0, 256)},
     apply_adjustment,
     configure_solarize,
     .adjust = solarize},
    {{"solarize_add", "Raises the levels below 128.", AMOUNT_OPTIONS("add", "by how many", 0, 255)},
     apply_adjustment,
     .adjust = solarize_add},
    {{"autocontrast", "Stretches each channel to reach from 0 to 255.", only_p},
     apply_adjustment,
     .adjust = autocontrast},
    {{"equalize", "Flattens each channel's histogram.", only_p},
     apply_adjustment,
     .adjust = equalize},
    {{"invert", "Gives an image's negative.", only_p}, apply_adjustment, .adjust = invert},
    {{0}},
};
