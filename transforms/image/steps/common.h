/* The options and the random choices that several steps share. */
#ifndef STOKER_TRANSFORMS_IMAGE_STEPS_COMMON_H
#define STOKER_TRANSFORMS_IMAGE_STEPS_COMMON_H

#include "transforms/image/steps/sizes.h"

// clang-format off
#define P_OPTION(fallback) \
    {"p", OPTION_REAL, IN_STEP(probability), fallback, "the probability of applying it", .max = 1}
#define FILL_OPTION(fallback) \
    {"fill", OPTION_VALUE, UNREAD(fill), fallback, \
     "the level outside the image, from 0 to 255; or [r, g, b]"}
#define INTERPOLATION_OPTION(fallback) \
    {"interpolation", OPTION_CHOICE, IN_STEP(interpolation), fallback, \
     "`bilinear`, `bicubic`, `nearest`, or `random` for one of the first two", \
     .words = "bilinear|bicubic|nearest|random"}
/* For a step that only resizes. */
#define RESIZE_FILTER_OPTION(fallback) \
    {"interpolation", OPTION_CHOICE, IN_STEP(interpolation), fallback, \
     "`bilinear`, `bicubic`, `lanczos`, `nearest`, or `random` for one of the first two", \
     .words = "bilinear|bicubic|nearest|random|lanczos"}
// clang-format on

stoker_status configure_fill(image_step *step, const step_options *options, stoker_error *err);
/* For a step that lays images on a grey canvas, whose FILL_OPTION is "114". */
stoker_status configure_canvas(image_step *step, const step_options *options, stoker_error *err);

/* The largest size of the same aspect, to the nearest pixel, that lies within the frame. */
extent fitted_within(extent size, extent frame);

/* Reads one number for all channels, or one for each, into `out[0..RGB)`. */
stoker_status read_per_channel(const value *v, int channels, double min, double max, double *out,
                               stoker_error *err);

/* These leave `out` alone if `v` is NULL. The first takes [least, most]. The second also takes one
 * number, for that far on both sides of `middle`, but no lower than `min`. */
stoker_status read_interval(const value *v, double min, double max, interval *out,
                            stoker_error *err);
stoker_status read_spread(const value *v, double middle, double min, double max, interval *out,
                          stoker_error *err);

double random_in(rng *random, interval range);
/* Uniform in the logarithm, so that a shape is as likely upright as lying. */
double random_aspect(rng *random, interval range);
/* From 0 to `most`, inclusive. */
int64_t random_up_to(rng *random, int64_t most);

/* Two independent draws of mean 0 and deviation 1. */
void random_normals(rng *random, float out[2]);

interpolation choose_filter(const image_step *step, rng *random);

#endif
