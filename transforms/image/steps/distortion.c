/* The changes of colour in SSD's recipe. */
#include "transforms/image/steps/common.h"

enum { BRIGHTNESS, CONTRAST, SATURATION, HUE };

static const option distortion_options[] = {
    {"brightness", OPTION_VALUE, UNREAD(jitter[BRIGHTNESS]), "0.125",
     "how far its factor may be from 1; or the factor's [least, most]"},
    {"contrast", OPTION_VALUE, UNREAD(jitter[CONTRAST]), "0.5", "likewise"},
    {"saturation", OPTION_VALUE, UNREAD(jitter[SATURATION]), "0.5", "likewise"},
    {"hue", OPTION_VALUE, UNREAD(jitter[HUE]), "0.05",
     "the most of a turn either way, up to 0.5; or [least, most]"},
    {"p", OPTION_REAL, IN_STEP(amount), "0.5", "the probability of each of the five changes",
     .max = 1},
    {0},
};

static stoker_status configure_distortion(image_step *step, const step_options *options,
                                          stoker_error *err)
{
    step->jitter[BRIGHTNESS] = (interval){0.875, 1.125};
    step->jitter[CONTRAST] = step->jitter[SATURATION] = (interval){0.5, 1.5};
    step->jitter[HUE] = (interval){-0.05, 0.05};
    for (int i = 0; i < HUE; i++)
        TRY(read_spread(options->jitter[i], 1, 0, MAX_FACTOR, &step->jitter[i], err));
    return read_spread(options->jitter[HUE], 0, -0.5, 0.5, &step->jitter[HUE], err);
}

static stoker_status apply_distortion(const image_step *step, workpiece *work, rng *random,
                                      stoker_error *err)
{
    static adjustment *const adjustments[JITTERS] = {adjust_brightness, adjust_contrast,
                                                     adjust_saturation, adjust_hue};
    static const int orders[2][JITTERS] = {{BRIGHTNESS, CONTRAST, SATURATION, HUE},
                                           {BRIGHTNESS, SATURATION, HUE, CONTRAST}};
    const int *order = orders[rng_below(random, 2)];
    for (int i = 0; i < JITTERS; i++)
        if (rng_unit(random) < step->amount)
            TRY(adjustments[order[i]](work, random_in(random, step->jitter[order[i]]), err));
    if (rng_unit(random) >= step->amount)
        return STOKER_OK;
    return permute_channels(work, (int)rng_below(random, CHANNEL_ORDERS), err);
}

const image_step_type distortion_steps[] = {
    {{"photometric_distort",
      "Changes brightness, contrast, saturation and hue by random amounts and shuffles the "
      "channels, each with a probability of its own.",
      distortion_options, .needs_keys = true, .is_random = true},
     apply_distortion,
     configure_distortion},
    {{0}},
};
