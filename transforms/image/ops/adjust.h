/* Changes of colour, with the arithmetic of torchvision on Pillow images. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_ADJUST_H
#define STOKER_TRANSFORMS_IMAGE_OPS_ADJUST_H

#include "transforms/image/ops/workpiece.h"

typedef stoker_status adjustment(workpiece *work, double amount, stoker_error *err);

/* The amount is a factor from 0 to MAX_FACTOR, and 1 changes nothing. */
adjustment adjust_brightness, adjust_contrast, adjust_saturation, adjust_sharpness;
enum { MAX_FACTOR = 1000 };

adjustment adjust_hue;                     /* by a share of a turn, from -0.5 to 0.5 */
adjustment posterize;                      /* keeps this many bits */
adjustment solarize;                       /* inverts the levels from this one up */
adjustment solarize_add;                   /* adds this to the levels below 128 */
adjustment autocontrast, equalize, invert; /* these ignore the amount */

enum { CHANNEL_ORDERS = 6 };
stoker_status permute_channels(workpiece *work, int order,
                               stoker_error *err); /* 0 changes nothing */

stoker_status make_grey(workpiece *work, int channels, stoker_error *err);

#endif
