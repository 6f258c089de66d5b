/* The options that every dataset with images takes, and passes on to the decoder. */
#ifndef STOKER_DATASETS_RECORDS_IMAGE_OPTIONS_H
#define STOKER_DATASETS_RECORDS_IMAGE_OPTIONS_H

#include "base/config/options.h"

typedef struct image_options {
    int apply_exif;
    bool allow_truncated;
    const value *background;
} image_options;

/* Rows for the table of a struct whose member `image` is an image_options. */
// clang-format off
#define IMAGE_OPTIONS(settings) \
    {"exif", OPTION_CHOICE, offsetof(settings, image.apply_exif), "ignore", \
     "`apply` turns images as their EXIF orientation says", .words = "ignore|apply"}, \
    {"allow_truncated", OPTION_BOOL, offsetof(settings, image.allow_truncated), "false", \
     "decode what there is of a truncated image, instead of failing"}, \
    {"background", OPTION_VALUE, offsetof(settings, image.background), \
     .help = "the colour behind transparent images: `white`, `black`, a grey level from 0 " \
             "to 255, or `[red, green, blue]`; without it alpha is dropped"}
// clang-format on

/* The options as a stoker_field's flags. */
stoker_status image_field_flags(image_options options, unsigned *flags, stoker_error *err);

#endif
