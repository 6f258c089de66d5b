/* Leaving a part of a resize to the decoder, as `reduced_decoding` allows. The steps never see the
 * smaller image, so their random choices, and all that follows them, are as without it. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_REDUCING_H
#define STOKER_TRANSFORMS_IMAGE_OPS_REDUCING_H

#include "transforms/image/resize/resample.h"

/* As `resample`, from the smallest scale of the input that neither axis has to be enlarged from.
 * Where the input may not be reduced, it tallies the time that could have been cut. */
stoker_status resample_reducing(resampler *r, const image_input *input, axis_map x, axis_map y,
                                resample_target target, stoker_error *err);

#endif
