/* Crops, padding and flips, which move whole pixels. */
#include <inttypes.h>
#include <math.h>

#include "base/sizes.h"
#include "transforms/image/steps/common.h"

static stoker_status keep(const image_step *step, workpiece *work, int64_t left, int64_t top,
                          extent size, stoker_error *err)
{
    return move_crop(work, (region){left, top, size.width, size.height},
                     (padding_mode)step->padding_mode, step->fill, err);
}

/* ---- center_crop ----------------------------------------------------------------------------- */

static const option center_crop_options[] = {SIZE_OPTION, {0}};

/* torchvision rounds a half to even when it crops, and down when it pads. */
static int64_t centred_start(int64_t length, int64_t kept)
{
    return length >= kept ? llrint((double)(length - kept) / 2) : -((kept - length) / 2);
}

static stoker_status apply_center_crop(const image_step *step, workpiece *work, rng *random,
                                       stoker_error *err)
{
    (void)random;
    extent size = view_size(&work->view), kept = step->size;
    return keep(step, work, centred_start(size.width, kept.width),
                centred_start(size.height, kept.height), kept, err);
}

/* ---- pad ------------------------------------------------------------------------------------- */

#define SIDES "on all sides, [left and right, top and bottom], or [left, top, right, bottom]"
// clang-format off
#define PADDING_MODE_OPTION \
    {"padding_mode", OPTION_CHOICE, IN_STEP(padding_mode), "constant", \
     "`constant` for `fill`; `edge` repeats the last pixel; `reflect` mirrors the image without " \
     "that pixel, and `symmetric` with it", .words = "constant|edge|reflect|symmetric"}
// clang-format on

static const option pad_options[] = {
    {"padding", OPTION_VALUE, UNREAD(padding), .required = true, .help = "pixels added: " SIDES},
    FILL_OPTION("0"),
    PADDING_MODE_OPTION,
    {0},
};

static stoker_status configure_pad(image_step *step, const step_options *options, stoker_error *err)
{
    const value *v = options->padding;
    int64_t *sides[] = {&step->padding.left, &step->padding.top, &step->padding.right,
                        &step->padding.bottom};
    size_t count = value_list_count(v);
    if (v && count != 1 && count != 2 && count != 4)
        return FAIL_AT(v, err, "expected a number, or a list of 2 or 4");
    for (size_t i = 0; v && i < COUNT_OF(sides); i++)
        TRY(value_to_int(value_list_at(v, i % count), 0, MAX_IMAGE_SIDE, sides[i], err));
    return configure_fill(step, options, err);
}

static extent padded(const image_step *step, extent size)
{
    if (size.width != STOKER_VARIABLE)
        size.width += step->padding.left + step->padding.right;
    if (size.height != STOKER_VARIABLE)
        size.height += step->padding.top + step->padding.bottom;
    return size;
}

static stoker_status predict_pad(const image_step *step, extent *size, stoker_error *err)
{
    (void)err;
    *size = padded(step, *size);
    return STOKER_OK;
}

static stoker_status apply_pad(const image_step *step, workpiece *work, rng *random,
                               stoker_error *err)
{
    (void)random;
    return keep(step, work, -step->padding.left, -step->padding.top,
                padded(step, view_size(&work->view)), err);
}

/* ---- random_crop ----------------------------------------------------------------------------- */

static const option random_crop_options[] = {
    SIZE_OPTION,
    {"padding", OPTION_VALUE, UNREAD(padding), "0", "pixels added first: " SIDES},
    {"pad_if_needed", OPTION_BOOL, IN_STEP(pad_if_needed), "false",
     "pad an image that is smaller than `size`, which is otherwise an error"},
    FILL_OPTION("0"),
    PADDING_MODE_OPTION,
    {0},
};

static stoker_status configure_random_crop(image_step *step, const step_options *options,
                                           stoker_error *err)
{
    TRY(configure_size(step, options, err));
    return configure_pad(step, options, err);
}

/* How far a crop can move in the padded image; negative where it does not fit. */
static extent crop_play(const image_step *step, extent size)
{
    size = padded(step, size);
    return (extent){size.width - step->size.width, size.height - step->size.height};
}

static stoker_status check_fit(const image_step *step, extent size, stoker_error *err)
{
    extent play = crop_play(step, size);
    if (!is_known(size) || step->pad_if_needed || (play.width >= 0 && play.height >= 0))
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "an image of height %" PRId64 " and width %" PRId64
                " is too small for a random_crop of [%" PRId64 ", %" PRId64
                "]; set pad_if_needed: true, or resize it first",
                size.height, size.width, step->size.height, step->size.width);
}

static stoker_status predict_random_crop(const image_step *step, extent *size, stoker_error *err)
{
    TRY(check_fit(step, *size, err));
    return predict_own_size(step, size, err);
}

/* Where the crop does not fit, torchvision adds all that is missing on both sides. */
static int64_t random_start(int64_t play, rng *random)
{
    return min_i64(play, 0) + random_up_to(random, max_i64(play, -play));
}

static stoker_status apply_random_crop(const image_step *step, workpiece *work, rng *random,
                                       stoker_error *err)
{
    /* After random_resize, the size is known only now. */
    TRY(check_fit(step, view_size(&work->view), err));
    extent play = crop_play(step, view_size(&work->view));
    int64_t top = random_start(play.height, random) - step->padding.top;
    int64_t left = random_start(play.width, random) - step->padding.left;
    return keep(step, work, left, top, step->size, err);
}

/* ---- random_flip ----------------------------------------------------------------------------- */

enum { HORIZONTAL, VERTICAL };

static const option random_flip_options[] = {
    P_OPTION("0.5"),
    {"direction", OPTION_CHOICE, IN_STEP(direction), "horizontal",
     "`horizontal` swaps left and right, and `vertical` top and bottom",
     .words = "horizontal|vertical"},
    {0},
};

static stoker_status apply_flip(const image_step *step, workpiece *work, rng *random,
                                stoker_error *err)
{
    (void)random;
    return move_flip(work, step->direction == VERTICAL, err);
}

const image_step_type cropping_steps[] = {
    {{"center_crop", "Keeps the middle of an image. A smaller one is padded with black.",
      center_crop_options},
     apply_center_crop,
     configure_size,
     predict_own_size},
    {{"random_crop", "Keeps a part of an image, at a random place.", random_crop_options,
      .is_random = true},
     apply_random_crop,
     configure_random_crop,
     predict_random_crop},
    {{"pad", "Adds a border to an image.", pad_options}, apply_pad, configure_pad, predict_pad},
    {{"random_flip", "Mirrors an image, or leaves it.", random_flip_options, .is_random = true},
     apply_flip},
    {{0}},
};
