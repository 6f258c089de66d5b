#include <math.h>

#include "base/sizes.h"
#include "transforms/image/steps/common.h"

enum { CROP_ATTEMPTS = 10 };

static stoker_status resize_to(const image_step *step, workpiece *work, extent size, rng *random,
                               stoker_error *err)
{
    return move_resize(work, size, choose_filter(step, random), err);
}

/* A `limit` of 0 leaves the longer side free. */
static extent with_shorter_side(extent size, int64_t shorter, int64_t limit)
{
    int64_t longer = shorter * max_i64(size.width, size.height) / min_i64(size.width, size.height);
    if (limit && longer > limit) {
        shorter = max_i64(limit * shorter / longer, 1);
        longer = limit;
    }
    return size.width <= size.height ? (extent){shorter, longer} : (extent){longer, shorter};
}

/* ---- resize ---------------------------------------------------------------------------------- */

static const option resize_options[] = {
    {"size", OPTION_VALUE, UNREAD(size), .required = true,
     .help = "the length of the shorter side, keeping the aspect; [height, width]; " OTHER_SIZES},
    {"max_size", OPTION_INT, IN_STEP(max_size), .min = 1, .max = MAX_IMAGE_SIDE,
     .help = "a limit on the longer side, which can leave the shorter one below `size`"},
    RESIZE_FILTER_OPTION("bilinear"),
    {0},
};

static extent resized(const image_step *step, extent size)
{
    if (!step->shorter_side)
        return step->size;
    if (!is_known(size))
        return (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    return with_shorter_side(size, step->shorter_side, step->max_size);
}

static stoker_status predict_resize(const image_step *step, extent *size, stoker_error *err)
{
    (void)err;
    *size = resized(step, *size);
    return STOKER_OK;
}

static stoker_status apply_resize(const image_step *step, workpiece *work, rng *random,
                                  stoker_error *err)
{
    return resize_to(step, work, resized(step, view_size(&work->view)), random, err);
}

/* ---- random_resize --------------------------------------------------------------------------- */

static const option random_resize_options[] = {
    {"min_size", OPTION_INT, IN_STEP(min_size), .required = true, .min = 1, .max = MAX_IMAGE_SIDE,
     .help = "the least length of the shorter side"},
    {"max_size", OPTION_INT, IN_STEP(max_size), .required = true, .min = 1, .max = MAX_IMAGE_SIDE,
     .help = "one more than its greatest length"},
    RESIZE_FILTER_OPTION("bilinear"),
    {0},
};

static stoker_status configure_random_resize(image_step *step, const step_options *options,
                                             stoker_error *err)
{
    if (step->max_size <= step->min_size)
        return FAIL_AT(options->item, err, "max_size must be greater than min_size");
    step->size = (extent){STOKER_VARIABLE, STOKER_VARIABLE};
    return STOKER_OK;
}

static stoker_status apply_random_resize(const image_step *step, workpiece *work, rng *random,
                                         stoker_error *err)
{
    int64_t shorter = step->min_size + random_up_to(random, step->max_size - step->min_size - 1);
    extent size = with_shorter_side(view_size(&work->view), shorter, 0);
    TRY(extent_check(size, err));
    return resize_to(step, work, size, random, err);
}

/* ---- random_resized_crop --------------------------------------------------------------------- */

static const option random_resized_crop_options[] = {
    SIZE_OPTION,
    {"scale", OPTION_VALUE, UNREAD(scale), "[0.08, 1]",
     "the least and the most of the image's area to keep"},
    {"ratio", OPTION_VALUE, UNREAD(ratio), "[0.75, 1.333]",
     "the least and the most width to height of that part"},
    RESIZE_FILTER_OPTION("bilinear"),
    {0},
};

static stoker_status configure_random_resized_crop(image_step *step, const step_options *options,
                                                   stoker_error *err)
{
    step->scale = (interval){0.08, 1};
    step->ratio = (interval){3.0 / 4, 4.0 / 3};
    TRY(configure_size(step, options, err));
    TRY(read_interval(options->scale, 0, 100, &step->scale, err));
    return read_interval(options->ratio, 0.001, 1000, &step->ratio, err);
}

/* The largest part in the middle whose aspect is allowed. */
static region fallback_crop(const image_step *step, extent size)
{
    extent kept = size;
    double aspect = (double)size.width / (double)size.height;
    if (aspect < step->ratio.low)
        kept.height = max_i64(llrint((double)size.width / step->ratio.low), 1);
    else if (aspect > step->ratio.high)
        kept.width = max_i64(llrint((double)size.height * step->ratio.high), 1);
    return (region){(size.width - kept.width) / 2, (size.height - kept.height) / 2, kept.width,
                    kept.height};
}

static region choose_crop(const image_step *step, extent size, rng *random)
{
    double whole = (double)size.width * (double)size.height;
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        double area = whole * random_in(random, step->scale);
        double aspect = random_aspect(random, step->ratio);
        int64_t width = llrint(sqrt(area * aspect)), height = llrint(sqrt(area / aspect));
        if (width > 0 && width <= size.width && height > 0 && height <= size.height) {
            int64_t top = random_up_to(random, size.height - height);
            return (region){random_up_to(random, size.width - width), top, width, height};
        }
    }
    return fallback_crop(step, size);
}

static stoker_status apply_random_resized_crop(const image_step *step, workpiece *work, rng *random,
                                               stoker_error *err)
{
    region part = choose_crop(step, view_size(&work->view), random);
    TRY(move_crop(work, part, PAD_CONSTANT, step->fill, err));
    return resize_to(step, work, step->size, random, err);
}

const image_step_type resizing_steps[] = {
    {{"resize", "Resizes an image, with antialiasing.", resize_options},
     apply_resize,
     configure_size_or_side,
     predict_resize},
    {{"random_resize", "Resizes an image so that its shorter side has a random length.",
      random_resize_options, .is_random = true},
     apply_random_resize,
     configure_random_resize,
     predict_own_size},
    {{"random_resized_crop",
      "Keeps a part of an image with a random area, aspect and place, and resizes it.",
      random_resized_crop_options, .is_random = true},
     apply_random_resized_crop,
     configure_random_resized_crop,
     predict_own_size},
    {{0}},
};
