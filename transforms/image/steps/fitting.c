/* The step that fills a frame with an image: the least resize that covers it, and then a crop. */
#include "base/sizes.h"
#include "transforms/image/steps/common.h"

enum { CROP_CENTER, CROP_RANDOM };

static const option fit_options[] = {
    SIZE_OPTION,
    {"crop", OPTION_CHOICE, IN_STEP(direction), "center",
     "which part stays of the side that is too long: the `center`, or a `random` one",
     .words = "center|random"},
    RESIZE_FILTER_OPTION("bilinear"),
    {0},
};

/* The free side is rounded to the nearest pixel. */
static extent covering(extent size, extent frame)
{
    if (size.width * frame.height >= frame.width * size.height)
        return (extent){(2 * size.width * frame.height + size.height) / (2 * size.height),
                        frame.height};
    return (extent){frame.width, (2 * size.height * frame.width + size.width) / (2 * size.width)};
}

static int64_t start_of_crop(const image_step *step, int64_t play, rng *random)
{
    return step->direction == CROP_RANDOM ? random_up_to(random, play) : play / 2;
}

static stoker_status apply_fit(const image_step *step, workpiece *work, rng *random,
                               stoker_error *err)
{
    extent frame = step->size, size = covering(view_size(&work->view), frame);
    TRY(extent_check(size, err));
    TRY(move_resize(work, size, choose_filter(step, random), err));
    int64_t top = start_of_crop(step, size.height - frame.height, random);
    int64_t left = start_of_crop(step, size.width - frame.width, random);
    return move_crop(work, (region){left, top, frame.width, frame.height}, PAD_CONSTANT, step->fill,
                     err);
}

const image_step_type fitting_steps[] = {
    {{"fit",
      "Resizes an image, keeping its aspect, until it just covers `size`, and crops what sticks "
      "out.",
      fit_options},
     apply_fit,
     configure_size,
     predict_own_size},
    {{0}},
};
